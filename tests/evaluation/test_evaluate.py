import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import SpeakerScaler, TwoStageClassifier, make_speech_model
from skae.evaluation import evaluate

SPEAKERS = np.repeat(np.arange(12), 12)
Y = np.array(["a", "b", "b", "c"])[np.arange(144) % 4]
GROUPS = np.array(["x", "y"])[SPEAKERS % 2]
X = (
    np.random.default_rng(0).normal(size=(144, 4))
    + 1.5 * np.c_[Y == "a", Y == "b", Y == "c", SPEAKERS % 2]
)


class Spy(ClassifierMixin, BaseEstimator):
    """Its one column is the speaker, and it fails on one that it has heard."""

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        self.heard_, self.classes_ = set(X[:, 0]), np.unique(y)
        return self

    def predict(self, X):
        assert not self.heard_ & set(X[:, 0])
        return np.resize(self.classes_, len(X))


def test_scores_are_scikit_learns():
    result = evaluate(LogisticRegression(), X, Y, speakers=SPEAKERS, cv=LeaveOneGroupOut())
    expected = cross_val_predict(LogisticRegression(), X, Y, groups=SPEAKERS, cv=LeaveOneGroupOut())
    assert_array_equal(result.predictions["predicted"], expected)
    assert result.uar == pytest.approx(metrics.balanced_accuracy_score(Y, expected))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(Y, expected))
    assert result.recall_per_class.tolist() == pytest.approx(
        metrics.recall_score(Y, expected, average=None)
    )
    assert result.recall_per_speaker[0] == pytest.approx(
        metrics.balanced_accuracy_score(Y[:12], expected[:12])
    )
    assert result.uar_interval[0] < result.uar < result.uar_interval[1]
    majority = result.baselines.loc["majority"]
    assert majority["uar"] == pytest.approx(1 / 3)
    assert 0 < majority["low"] < result.uar - 1 / 3 < majority["high"]
    assert json.loads(json.dumps(result.to_dict()))["p_value"] == 0.001
    assert (result.verdict, result.findings) == ("above chance", [])


@pytest.mark.parametrize("inner", [None, 4, KFold(3, shuffle=True)], ids=str)
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: make_pipeline("passthrough", x)])
def test_neither_folds_nor_tuning_share_a_speaker(inner, wrap):
    search = GridSearchCV(Spy(), {"knob": [0, 1]}, cv=inner, error_score="raise")
    result = evaluate(wrap(search), SPEAKERS[:, None], Y, speakers=SPEAKERS, cv=4)
    assert (result.predictions.groupby("speaker")["fold"].nunique() == 1).all()


def test_folds_balance_a_label_that_is_constant_per_speaker():
    table = evaluate(LogisticRegression(), X, GROUPS, speakers=SPEAKERS, cv=3).predictions
    assert (table.groupby(["fold", "label"]).size() == 24).all()


def test_splitting_by_clip_takes_a_choice_that_the_result_carries():
    voices, model = np.c_[np.cos(SPEAKERS), np.sin(SPEAKERS)], KNeighborsClassifier(1)
    with pytest.raises(ValueError, match=r"pass speakers.*split_by_clip=True"):
        evaluate(model, voices, GROUPS)
    result = evaluate(model, voices, GROUPS, split_by_clip=True)
    assert (result.uar, result.split_by_clip) == (1, True)
    assert result.verdict == "above chance, with doubts"
    assert result.recall_per_speaker.empty


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Spy(), {"cv": np.arange(144) % 3}, "in both the training and the test"),
        (Spy(), {"cv": 13}, "between 2 and 12"),
        (Spy(), {"speakers": np.zeros(144)}, "only one speaker"),
        (Spy(), {"speakers": [None, *SPEAKERS[1:]]}, "speaker of row 0 is missing"),
        (Spy(), {"speakers": SPEAKERS[1:]}, "one speaker for each of the 144"),
        (TwoStageClassifier(), {}, "needs categories"),
        (TwoStageClassifier(GridSearchCV(Spy(), {})), {"categories": GROUPS}, "search inside"),
        (make_pipeline(SpeakerScaler(), TwoStageClassifier()), {"categories": GROUPS}, "erases"),
        (make_pipeline(SpeakerScaler(), Spy()), {"speakers": np.arange(144) % 4}, "erases"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(model, X, Y, **{"speakers": SPEAKERS} | options)


def test_both_stages_are_scored_through_a_pipeline_and_a_search():
    stages = TwoStageClassifier(LogisticRegression(), LogisticRegression())
    model = GridSearchCV(
        make_pipeline(StandardScaler(), stages), {"twostageclassifier__routing": ["soft", "hard"]}
    )
    result = evaluate(model, X, Y, speakers=SPEAKERS, categories=GROUPS, cv=3)
    assert_array_equal(result.category.predictions["label"], GROUPS)
    assert result.category.verdict == result.verdict == "above chance"


def test_speaker_scaling_is_declared_and_spares_the_category(corpus):
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    plain, scaled = (
        evaluate(
            make_speech_model(classifier=linear, two_stage=True, scale_speakers=scale),
            *(corpus.paths, corpus.labels),
            speakers=corpus.speakers,
            categories=corpus.categories,
            cv=3,
        )
        for scale in (False, True)
    )
    assert (plain.speaker_scaled, scaled.speaker_scaled) == (False, True)
    assert [x.kind for x in scaled.findings] == ["speaker-scaling"]
    assert scaled.category.uar == plain.category.uar


def test_the_quick_p_value_agrees_with_refitting():
    weak = np.random.default_rng(3).normal(size=(144, 8)) + 0.12 * (Y == "b")[:, None]
    model = LogisticRegression(class_weight="balanced")
    quick, exact = (
        evaluate(model, weak, Y, speakers=SPEAKERS, cv=3, n_permutations=300, refit_permutations=x)
        for x in (False, True)
    )
    assert 0.02 < exact.p_value < 0.98
    assert quick.p_value == pytest.approx(exact.p_value, abs=0.07)
