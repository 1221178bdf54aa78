"""Which rows `unlabelled` gives, and when their speakers count as known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from skae import evaluation
from skae.audio import load_audio
from skae.datasets import Corpus, load_corpus
from skae.study import ModelOptions, evaluate_corpus, train_on_corpus
from skae.study._more_speech import check_speakers

LIGHT = ModelOptions(features="log-mel", denoise=False, settings={"hidden_layer_sizes": 4})


@pytest.fixture
def clips(corpus, tmp_path, monkeypatch):
    """Two speakers' labelled clips, and an unlabelled visit of the first with three utterances."""
    monkeypatch.chdir(tmp_path)
    for folder in ("clips", "more"):
        Path(folder).mkdir()
    for at in (0, 6, 8, 14):
        name = f"{corpus.speakers[at]}_{corpus.labels[at]}.wav"
        Path("clips", name).write_bytes(corpus.paths[at].read_bytes())
    visit = np.concatenate([np.pad(load_audio(path), 16_000) for path in corpus.paths[1:4]])
    soundfile.write("more/A01_visit.wav", visit, 16_000)
    return load_corpus("clips", pattern="{speaker}_{label}")


@pytest.fixture
def given(monkeypatch):
    """What a call passes to `evaluate`."""

    def call(*arguments, **options):
        def stop(*_, **passed):
            raise StopIteration(passed)

        monkeypatch.setattr(evaluation, "evaluate", stop)
        with pytest.raises(StopIteration) as stopped:
            evaluate_corpus(*arguments, LIGHT, **options)
        return stopped.value.value

    return call


def test_a_long_recording_is_learned_from_turn_by_turn(clips):
    rows = train_on_corpus(clips, LIGHT, unlabelled="more").corpus.table[4:]
    assert rows["speaker"].tolist() == ["A01"] * 3
    assert (rows["end"] - rows["start"]).between(1, 2.5).all()


def test_turns_that_have_labels_are_not_used_again(clips):
    table = pd.DataFrame({"start": [1.0, 5.0], "end": [3.0, 6.0], "label": ["a", "b"]})
    marked = Corpus(table.assign(path=Path("more/A01_visit.wav")))
    [added] = train_on_corpus(marked, LIGHT, unlabelled="more").corpus.paths[2:]
    assert added.start > 7


def test_evaluate_must_know_who_speaks(clips, given):
    assert given(clips, unlabelled="more")["unlabelled_speakers"] == ["A01"] * 3
    Path("more/A01_visit.wav").rename("more/x-a1.wav")
    with pytest.raises(ValueError, match=r"who speaks in x-a1\.wav is not known"):
        evaluate_corpus(clips, unlabelled="more")
    found = given(clips, unlabelled="more", unlabelled_pattern="x-{speaker}")
    assert found["unlabelled_speakers"] == ["A01"] * 3
    assert len(given(clips, unlabelled="more", other_speakers=True)["X_unlabelled"]) == 3
    Path("more.csv").write_text("path,speaker\nmore/x-a1.wav,A02\n")
    assert given(clips, unlabelled="more.csv")["unlabelled_speakers"] == ["A02"] * 3


def test_a_name_that_does_not_fit_leaves_the_others_their_speakers(clips, given, caplog):
    soundfile.write("more/stranger.wav", np.zeros(160_000), 16_000)
    found = given(clips, unlabelled="more", other_speakers=True)
    assert found["unlabelled_speakers"] == ["A01"] * 3
    assert "2 of its 2 recordings are over twice as long" in caplog.text
    assert "no speech was found in stranger.wav" in caplog.text


def test_the_corpus_lends_its_encoding(clips, given):
    Path("more.csv").write_text("path,speaker\nmore/A01_visit.wav,Zoë\n", "cp1252")
    corpus = load_corpus("clips", pattern="{speaker}_{label}", encoding="cp1252")
    assert set(given(corpus, unlabelled="more.csv")["unlabelled_speakers"]) == {"Zoë"}


def test_an_id_that_both_corpora_use_is_the_tested_one(clips, given):
    found = given(clips, test=clips.select([0, 1]), unlabelled="more")
    assert set(found["unlabelled_speakers"]) == {found["speakers"][-1]} == {"A01 (test)"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("anna_2", "Anna"), ("P01b", "p1"), ("07", "child_7"), ("S3-v2", "sub-S03")],
)
def test_an_id_that_holds_a_known_one_is_asked_about(theirs, ours):
    def people(*ids):
        return Corpus(pd.DataFrame({"path": Path("x.wav"), "speaker": ids}))

    check_speakers(people(ours, "annabel", "P11"), [people(ours)])
    with pytest.raises(ValueError, match=f"is '{theirs}' the corpus's '{ours}'"):
        check_speakers(people(theirs), [people(ours)])
