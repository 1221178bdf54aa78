"""`evaluate` scores the very model that it is given, whatever that is made of."""

import inspect
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators, get_tags

from skae import (
    AdaptiveRidge,
    ShrunkDiscriminant,
    SparseAutoencoder,
    StackedAutoencoderClassifier,
    StackedAutoencoderRegressor,
    TwoStageClassifier,
    make_speech_model,
)
from skae.audio import LogMelPatch
from skae.evaluation import evaluate, speaker_folds

SPEAKERS = np.repeat(np.arange(4), 18)
Y = (np.arange(72) % 3 == 0).astype(int)
X = np.random.default_rng(0).uniform(size=(72, 3)) + 0.3 * Y[:, None]
RATINGS = X.sum(axis=1) + np.random.default_rng(1).normal(size=72) / 3
FOLDS = speaker_folds(Y, SPEAKERS, 2)
CLASSIFIERS = dict(all_estimators("classifier"))
#: Small, and with what has no default.
SETTINGS = {
    "random_state": 0,
    "n_estimators": 3,
    "Cs": 2,
    "param_grid": {"C": [0.01, 100]},
    "param_distributions": {"C": [0.01, 100]},
    "n_features_to_select": 2,
    "threshold": 0.3,
    "thresholds": 5,
    "min_samples": 5,
}


def run(model, rows=X, y=Y, **options):
    return evaluate(model, rows, y, speakers=SPEAKERS, cv=FOLDS, n_permutations=20, **options)


def listed():
    """Each classifier, and each estimator that is made of others, if it takes one target."""
    for name, kind in all_estimators():
        takes = inspect.signature(kind).parameters
        is_meta = {"estimator", "estimators", "regressor"} & set(takes)
        if not (is_meta or name in CLASSIFIERS) or name.endswith("Chain"):
            continue
        base = Ridge() if name.endswith("Regressor") else LogisticRegression()
        given = SETTINGS | {"estimator": base, "regressor": base, "final_estimator": base}
        given["estimators"] = [
            ("one", base),
            ("other", clone(base).set_params(fit_intercept=False)),
        ]
        if kind is FrozenEstimator:
            base.fit(X[::-1] ** 2, Y[::-1])
        if name.startswith(("MLP", "Hist")):
            given["max_iter"] = 5
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model = kind(**{key: value for key, value in given.items() if key in takes})
        if get_tags(model).target_tags.single_output:
            is_step = not (is_classifier(model) or is_regressor(model))
            yield pytest.param(model, is_step, id=name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "is_step"), list(listed()))
def test_the_predictions_are_those_of_cross_val_predict(model, is_step):
    y = RATINGS if is_regressor(model) else Y

    def whole(model):
        return make_pipeline(model, GaussianNB()) if is_step else model

    found = run(whole(model), y=y).predictions
    for train, test in FOLDS:
        own = clone(model)
        if "cv" in own.get_params(deep=False):
            own.set_params(cv=speaker_folds(y[train], SPEAKERS[train], own.cv or 3))
        # Only the first of these two folds is compared: the inner folds are made for it.
        folds = [(train, test), (np.resize(test, len(train)), train)]
        expected = cross_val_predict(whole(own), X, y, cv=folds)
        assert_allclose(found["predicted"][test], expected[test])
        assert ("p_1" in found) == hasattr(whole(own), "predict_proba")
        if "p_1" in found:
            expected = cross_val_predict(whole(own), X, y, cv=folds, method="predict_proba")
            assert_allclose(found["p_1"][test], expected[test, 1])


class Deaf(GaussianNB):
    """Its first column is the speaker, and it fails on one that it has heard."""

    def fit(self, X, y):
        self.heard_ = set(X[:, 0])
        return super().fit(X, y)

    def predict_proba(self, X):
        assert not self.heard_ & set(X[:, 0])
        return super().predict_proba(X)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(Deaf()),
        StackingClassifier([("deaf", Deaf())]),
        TunedThresholdClassifierCV(Deaf(), thresholds=5),
        TunedThresholdClassifierCV(Deaf(), thresholds=5, cv=0.25, refit=False),
    ],
    ids=["calibrated", "stacked", "threshold", "one split"],
)
def test_inner_folds_share_no_speaker(model):
    rows = np.c_[SPEAKERS, X]
    with pytest.raises(AssertionError):
        clone(model).set_params(cv=0.25 if model.cv else 3).fit(rows, Y)
    assert len(run(model, rows).predictions) == len(Y)


def test_a_pipeline_keeps_its_memory(tmp_path):
    inner = make_pipeline(StandardScaler(), "passthrough", LogisticRegression())
    model = make_pipeline(PCA(2), inner, memory=str(tmp_path))
    run(model)
    result = run(model)
    assert len(list(tmp_path.rglob("output.pkl"))) == len(FOLDS)
    expected, test = cross_val_predict(model, X, Y, cv=FOLDS), FOLDS[0][1]
    assert_array_equal(result.predictions["predicted"], expected)
    assert_array_equal(result.model.predict(X[test]), expected[test])


def test_categories_reach_two_stages_inside_another_estimator():
    groups, model = np.arange(72) % 2, TwoStageClassifier(GaussianNB(), GaussianNB())
    found = run(FixedThresholdClassifier(model), categories=groups).predictions
    expected = cross_val_predict(
        model, X, Y, cv=FOLDS, params={"categories": groups}, method="predict_proba"
    )
    assert_allclose(found["p_1"], expected[:, 1])


def test_prefit_stays_prefit():
    frozen = FrozenEstimator(LogisticRegression().fit(X**2, Y))
    model = TunedThresholdClassifierCV(frozen, cv="prefit", refit=False)
    result = run(model)
    assert_array_equal(result.predictions["predicted"], cross_val_predict(model, X, Y, cv=FOLDS))
    assert "leak" in [finding.kind for finding in result.findings]


def test_a_threshold_holds_for_speakers_too():
    y, model = SPEAKERS % 2, FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    decided = evaluate(model, X + 0.2 * y[:, None], y, speakers=SPEAKERS, cv=2).per_speaker
    assert decided.predictions["p_1"].min() < 0.5
    assert (decided.sensitivity, decided.specificity) == (1, 0)


@pytest.mark.parametrize("wrap", [lambda x: GridSearchCV(x, {}), CalibratedClassifierCV])
def test_a_leak_is_found_inside_another_estimator(wrap):
    known = SparseAutoencoder(2, random_state=0).fit(StandardScaler().fit_transform(X))
    model = wrap(make_pipeline(StandardScaler(), FrozenEstimator(known), GaussianNB()))
    assert any("72 of the 72" in finding.message for finding in run(model).findings)


@pytest.mark.parametrize("scale", [False, True])
def test_a_wrapped_model_of_recordings_has_baselines(corpus, scale):
    part = corpus.select(np.isin(corpus.speakers, ["A01", "A02", "A03", "A04"]))
    features = LogMelPatch(n_frames=2)
    model = make_speech_model(features, GaussianNB(), denoise=False, scale_speakers=scale)
    plain, wrapped = (
        evaluate(x, part.paths, part.labels, speakers=part.speakers, cv=2, importance=True)
        for x in (model, CalibratedClassifierCV(model))
    )
    assert wrapped.baselines["uar"].equals(plain.baselines["uar"])
    assert wrapped.importance is None


@pytest.mark.parametrize("class_weight", ["balanced", None])
def test_each_part_is_scored_as_if_fitted_alone(class_weight):
    model = StackedAutoencoderClassifier(4, class_weight=class_weight, random_state=0)
    found = run(model).baselines["uar"]
    for name, alone in {
        "network alone": clone(model).set_params(guidance=0),
        "linear part alone": ShrunkDiscriminant(class_weight=class_weight),
        "LDA": ShrunkDiscriminant(),
    }.items():
        expected = balanced_accuracy_score(Y, cross_val_predict(alone, X, Y, cv=FOLDS))
        assert found[name] == pytest.approx(expected)
    assert "network alone" not in run(model.set_params(guidance=0)).baselines.index


def test_the_ridge_of_a_regressor_is_the_baseline_and_is_fitted_once(monkeypatch):
    expected, fit, fits = run(AdaptiveRidge(), y=RATINGS), AdaptiveRidge.fit, []
    monkeypatch.setattr(AdaptiveRidge, "fit", lambda *args: fits.append(1) or fit(*args))
    found = run(StackedAutoencoderRegressor(4), y=RATINGS).baselines["ccc"]
    assert found["linear part alone"] == found["ridge regression"] == pytest.approx(expected.ccc)
    assert expected.baselines.loc["ridge regression", "ccc"] == pytest.approx(expected.ccc, 1e-4)
    assert len(fits) == len(FOLDS)


def test_the_parts_of_two_stages():
    groups = np.arange(72) % 2
    network, linear = (
        run(TwoStageClassifier(stage, make_pipeline(StandardScaler(), stage)), categories=groups)
        for stage in (StackedAutoencoderClassifier(4, random_state=0), ShrunkDiscriminant())
    )
    assert network.baselines.loc["linear part alone", "uar"] == linear.uar
    assert network.category.baselines.loc["linear part alone", "uar"] == linear.category.uar
    assert [x[:2] for x in network.networks] == [("category", None), ("label", 0), ("label", 1)]
