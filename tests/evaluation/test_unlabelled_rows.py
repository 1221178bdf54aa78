"""No fold learns from the unlabelled rows of a speaker that it tests."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skae.audio import Segment
from skae.evaluation import evaluate, learning_curve

FITS = []
IDS = np.repeat(np.arange(1, 7), 2)
X = np.column_stack([IDS, np.random.default_rng(0).normal(size=(12, 24))])


class Spy(DummyClassifier):
    """The first column says who really speaks."""

    def fit(self, X, y, X_unlabelled=()):
        self.heard_ = {row[0] for row in X_unlabelled}
        return super().fit(X, y)

    def predict(self, X):
        FITS.append(({row[0] for row in X}, self.heard_))
        return super().predict(X)


@pytest.fixture(autouse=True)
def _forget():
    FITS.clear()


@pytest.mark.parametrize("call", [evaluate, learning_curve])
@pytest.mark.parametrize("y", [[0, 1] * 6, IDS % 2], ids=["emotion", "diagnosis"])
def test_each_fold_gets_all_but_those_of_its_test_speakers(call, y):
    others = X[[0, 2, 4, 4, 4]] + np.r_[0, np.ones(24)]
    others[2], others[4, 0] = X[4], 9  # a copy under a new id, which has a second row; a stranger
    ids = ["sub-01", "002", "new", "new", "9"]
    call(Spy(), X, y, speakers=IDS, X_unlabelled=others, unlabelled_speakers=ids, cv=3)
    assert len(FITS) >= 3
    assert all(heard == {1, 2, 3, 9} - tested for tested, heard in FITS)


def test_a_copy_of_a_recording_and_a_part_of_its_file_are_kept_out(corpus, tmp_path):
    paths = corpus.paths[:64:8]
    others = [shutil.copy(paths[0], tmp_path), Segment(paths[2], 0, 0.5), corpus.paths[100]]
    voice = {path.name: at // 2 for at, path in enumerate(paths)}

    def measure(X):
        return np.array([[voice.get(Path(getattr(x, "path", x)).name, 9)] for x in X])

    result = evaluate(
        make_pipeline(FunctionTransformer(measure), Spy()),
        paths,
        [0, 1] * 4,
        speakers=np.arange(8) // 2,
        X_unlabelled=others,
        unlabelled_speakers=["a", "b", "c"],
    )
    assert [heard for _, heard in FITS] == [{1, 9}, {0, 9}, {0, 1, 9}, {0, 1, 9}]
    assert "learned from 2 to 3 of the 3 unlabelled rows" in repr(result)


@pytest.mark.parametrize(
    ("model", "ids", "message"),
    [
        (Spy(), None, "unlabelled_speakers must say who speaks in each of the 2 rows"),
        (Spy(), ["a", None], "speaker of row 1 is missing"),
        (GaussianNB(), ["a", "b"], "GaussianNB, cannot be given X_unlabelled"),
        (FrozenEstimator(GaussianNB().fit(X, IDS % 2)), ["a", "b"], "tested as it is"),
    ],
)
def test_what_cannot_be_kept_apart_or_used_is_refused(model, ids, message):
    with pytest.raises(ValueError, match=message):
        evaluate(model, X, IDS % 2, speakers=IDS, X_unlabelled=X[:2] + 1, unlabelled_speakers=ids)
