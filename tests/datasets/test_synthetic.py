import pandas as pd

from skae.datasets import load_corpus, make_speech_corpus


def test_has_the_studys_shape(corpus):
    counts = pd.crosstab(corpus.categories, corpus.labels)
    assert counts.to_dict("index") == {
        group: {"angry": 24, "happy": 24, "neutral": 24, "sad": 22} for group in "AB"
    }
    assert load_corpus(corpus.sheet).table.equals(corpus.table)


def test_is_seeded(corpus, tmp_path):
    again, other = (make_speech_corpus(tmp_path / str(x), random_state=x) for x in (0, 1))
    assert (
        again.paths[-1].read_bytes()
        == corpus.paths[-1].read_bytes()
        != other.paths[-1].read_bytes()
    )
