"""Whatever a call needs of a recording, it decodes the recording once."""

from collections import Counter

import pytest

from skae.audio import _extract
from skae.audio._io import spans
from skae.study import evaluate_corpus, label_files, train_on_corpus

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def decoded(monkeypatch):
    counts = Counter()

    def read(source, *rest):
        counts[source] += 1
        return spans.read_spans(source, *rest)

    monkeypatch.setattr(_extract, "read_spans", read)
    return counts


@pytest.fixture
def small(corpus):
    return corpus.select(corpus.table.groupby(["speaker", "label"]).head(1).index[::2])


def test_evaluating(small, decoded):
    result = evaluate_corpus(small, folds=2, cache=False)
    assert result.tables.group_differences is not None
    assert "n_declined" in result.evaluation.method
    assert decoded == dict.fromkeys(small.paths, 1)


def test_training_and_then_labelling(small, decoded):
    model = train_on_corpus(small, cache=False).model
    assert decoded == dict.fromkeys(small.paths, 1)
    label_files(model, small.paths, cache=False)
    assert decoded == dict.fromkeys(small.paths, 2)


def test_testing_a_saved_model_without_the_cache_leaves_nothing_there(small, empty_cache, tmp_path):
    train_on_corpus(small, out=tmp_path / "model.skae", cache=False)
    evaluate_corpus(small, tmp_path / "model.skae", cache=False)
    assert not empty_cache.exists()
