"""Held-out sets, diagnoses and ratings, and what a reviewer asks about them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulation import World
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skae import SparseAutoencoder, StackedAutoencoderClassifier
from skae.evaluation import compare, evaluate, learning_curve, speaker_folds

MODEL = LogisticRegression()


def draw(labels, signal=2.5, n_speakers=16, seed=0):
    return World(labels, signal).draw(np.random.default_rng(seed), n_speakers)


def messages(result, kind):
    return " ".join(finding.message for finding in result.findings if finding.kind == kind)


def test_a_held_out_set():
    X, y, speakers = draw("emotions")
    train, test = np.flatnonzero(speakers < 8), np.flatnonzero(speakers > 9)
    expected = LogisticRegression().fit(X[train], y[train]).predict(X[test])
    result = evaluate(MODEL, X, y, speakers=speakers, cv=[(train, test)])
    assert_array_equal(result.predictions.index, test)
    assert result.uar == pytest.approx(metrics.balanced_accuracy_score(y[test], expected))
    assert (result.verdict, result.method["design"]) == ("above chance", "held-out set")
    used = np.r_[train, test]
    sides = np.where(speakers[used] < 8, "Train", "test")
    assert evaluate(MODEL, X[used], y[used], speakers=speakers[used], cv=sides).uar == result.uar


def test_labels_that_only_one_side_has():
    X, y, speakers = draw("emotions")
    y = np.where((y == 3) & (speakers >= 8), 4, y)
    result = evaluate(MODEL, X, y, speakers=speakers, cv=np.where(speakers < 8, "train", "test"))
    assert "Only the test rows have 4. Those 24 rows" in messages(result, "labels")
    assert "Only the training rows have 3" in messages(result, "labels")
    assert set(result.predictions["predicted"]) == set(result.classes) == {0, 1, 2}
    assert result.chance == 1 / 3


def test_a_trained_model_is_tested_as_it_is():
    X, y, speakers = draw("emotions")
    model = make_pipeline(StandardScaler(), StackedAutoencoderClassifier(8, random_state=0))
    model.fit(X[:96], y[:96])
    result = evaluate(FrozenEstimator(model), X[96:], y[96:], speakers=speakers[96:])
    assert_array_equal(result.predictions["predicted"], model.predict(X[96:]))
    assert (result.verdict, result.method["design"]) == ("above chance", "trained model")

    rows = np.flatnonzero((y < 3) & (speakers > 6))
    result = evaluate(FrozenEstimator(model), X[rows], y[rows], speakers=speakers[rows])
    assert_array_equal(
        result.predictions["predicted"], model.predict_proba(X[rows])[:, :3].argmax(1)
    )
    assert "trained on 9 of the 81 tested rows" in messages(result, "leak")


@pytest.mark.parametrize("step", [SelectKBest(k=5), PCA(5)], ids=str)
def test_a_frozen_step_is_a_doubt(step):
    X, y, speakers = draw("emotions")
    model = make_pipeline(FrozenEstimator(step.fit(X, y)), MODEL)
    result = evaluate(model, X, y, speakers=speakers, cv=3)
    assert f"The {type(step).__name__} came fitted" in messages(result, "leak")
    assert result.verdict == "above chance, with doubts"


@pytest.mark.parametrize("seed", [0, 1], ids=["on the test rows", "on others"])
@pytest.mark.parametrize(
    "use",
    [
        lambda x: [StackedAutoencoderClassifier(pretrained=x)],
        lambda x: [FrozenEstimator(x), MODEL],
    ],
    ids=["pretrained", "frozen"],
)
def test_a_fitted_network_says_whether_it_knows_the_test_rows(use, seed):
    X, y, speakers = draw("emotions", n_speakers=6)
    scaled = StandardScaler().fit_transform(draw("emotions", n_speakers=6, seed=seed)[0])
    model = make_pipeline(StandardScaler(), *use(SparseAutoencoder(8, random_state=0).fit(scaled)))
    found = messages(evaluate(model, X, y, speakers=speakers, cv=2), "leak")
    assert "72 of the 72" in found if seed == 0 else not found


def test_equal_rows_of_a_table_are_kept_apart():
    X, y, speakers = draw("emotions", n_speakers=6)
    X[-1] = X[3]
    result = evaluate(MODEL, X, y, speakers=speakers)
    assert "(row 3 = row 71)" in messages(result, "duplicates")


@pytest.mark.parametrize(("positive", "named"), [(None, "asd"), ("control", "control")])
def test_one_decision_a_speaker(positive, named):
    X, y, speakers = draw("diagnosis", 1.5, 24)
    y = np.array(["asd", "control"])[y]
    result = evaluate(MODEL, X, y, speakers=speakers, positive=positive)
    pooled = result.predictions.groupby("speaker")[f"p_{named}"].mean()
    has, decided = y[::12] == named, result.per_speaker
    assert decided.auc == pytest.approx(metrics.auc(*decided.curves[named]))
    assert decided.sensitivity == pytest.approx(np.mean(pooled[has] > 0.5))
    assert decided.specificity == pytest.approx(np.mean(pooled[~has] < 0.5))
    assert 0.5 < decided.auc_interval[0] < decided.auc < decided.auc_interval[1]
    assert json.loads(json.dumps(result.to_dict()))["per_speaker"]["positive"] == named


def test_speakers_are_ranked_without_probabilities_and_the_majority_is_chance():
    X, y, speakers = draw("diagnosis", 3, 10)
    result = evaluate(SVC(kernel="linear"), X, y, speakers=speakers)
    assert result.per_speaker.auc > 0.9
    assert result.calibration_error is None
    assert result.baselines.loc["majority", "uar"] == 0.5


@pytest.mark.parametrize("labels", ["ratings", "severity"])
def test_ratings(labels):
    X, y, speakers = draw(labels, 4, 30)
    result = evaluate(Ridge(), X, y, speakers=speakers)
    expected = cross_val_predict(Ridge(), X, y, cv=speaker_folds(y, speakers, 10))
    assert_allclose(result.predictions["predicted"], expected)
    agreement = 1 - np.mean((y - expected) ** 2) / np.mean((y[:, None] - expected) ** 2)
    assert result.ccc == pytest.approx(agreement)
    assert 0 < result.ccc_interval[0] < result.ccc < result.ccc_interval[1] < 1
    assert result.correlation == pytest.approx(np.corrcoef(y, expected)[0, 1])
    assert result.baselines.loc["mean", "ccc"] == 0
    assert (result.per_speaker is None) == (labels == "ratings")
    assert json.loads(json.dumps(result.to_dict()))["verdict"] == "above chance"
    with pytest.raises(AttributeError, match="scored by CCC"):
        result.uar  # noqa: B018
    with pytest.raises(ValueError, match="need a regressor"):
        evaluate(MODEL, X, y, speakers=speakers)


@pytest.mark.parametrize("signal", [0, 4])
def test_a_diagnosis_that_follows_sex(signal):
    X, y, speakers = draw("diagnosis", signal, 40)
    male = np.where(speakers < 8, 1 - y, y)
    X[:, -1] += 6 * male
    age = np.where(speakers == 0, np.nan, 20 + speakers)
    table = pd.DataFrame(
        {"sex": np.array(["F", "M"])[male], "age": age}, index=np.arange(480)[::-1]
    )
    result = evaluate(MODEL, X, y, speakers=speakers, covariates=table)
    assert result.verdict == "above chance, with doubts"
    assert [x.kind for x in result.findings] == ["covariate"]
    assert "from sex alone, with a UAR of 80.0%" in messages(result, "covariate")
    assert (result.covariates.loc["sex", "low"] > 0) == bool(signal)
    assert result.covariates.loc["age", "p_value"] > 0.05
    women, by_sex = result.predictions[male == 0], result.subgroups.set_index("value")
    expected = metrics.balanced_accuracy_score(women["label"], women["predicted"])
    assert by_sex.loc["f", ["speakers", "uar"]].tolist() == pytest.approx([20, expected])
    assert by_sex.index.tolist() == ["f", "m", "21 to 33", "34 to 46", "47 to 59", "unknown"]


def test_the_usual_columns_of_a_table_are_checked_by_default():
    X, y, speakers = draw("severity", 4, 30)
    table = pd.DataFrame(X).add_prefix("x").assign(Age=y + 10, site=speakers % 2)
    result = evaluate(Ridge(), table, y, speakers=speakers)
    assert result.covariates.index.tolist() == ["Age", "site", "all together"]
    assert "from Age alone" in messages(result, "covariate")
    assert "site" not in messages(result, "covariate")


def test_comparison():
    X, y, speakers = draw("emotions")
    good, poor = (evaluate(MODEL, rows, y, speakers=speakers, cv=4) for rows in (X, X[:, 2:]))
    assert compare(good, poor).difference == pytest.approx(good.uar - poor.uar)
    assert compare(good, poor).verdict == "the first is better"
    assert compare(poor, good).interval[1] < 0
    assert compare(good, good).verdict == "no difference shown"
    with pytest.raises(ValueError, match="the same rows"):
        compare(good, evaluate(MODEL, X[1:], y[1:], speakers=speakers[1:], cv=4))


def test_importance_when_each_fold_is_one_speaker_with_one_label():
    X, y, speakers = draw("diagnosis", 4, 10)
    table = pd.DataFrame(X).add_prefix("x")
    families = {"noise": list(table)[4:], "signal": list(table)[:4]}
    found = evaluate(MODEL, table, y, speakers=speakers, importance=families).importance
    assert found.index.tolist() == ["signal", "noise"]
    assert found.loc["signal", "low"] > 0.1 > found.loc["noise", "loss"]


def test_a_learning_curve_rises_to_the_evaluations_score():
    X, y, speakers = draw("diagnosis", 2, 40)
    curve = learning_curve(MODEL, X, y, speakers=speakers, cv=4)
    assert curve.index.tolist() == [4, 7, 11, 18, 30]
    assert curve["uar"][30] == evaluate(MODEL, X, y, speakers=speakers, cv=4).uar
    assert curve["uar"][4] < curve["uar"][30] - 0.05
