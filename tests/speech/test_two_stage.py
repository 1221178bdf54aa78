import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from skae import SpeakerScaler, TwoStageClassifier


@pytest.fixture
def crossed():
    """The label depends on column 1, in opposite ways for the two categories."""
    X = np.random.default_rng(0).normal(size=(400, 2))
    return X, np.where(X[:, 0] * X[:, 1] > 0, "up", "down"), np.where(X[:, 0] > 0, "A", "B")


def linear(**options):
    return TwoStageClassifier(LogisticRegression(), LogisticRegression(), **options)


def test_probabilities_follow_the_chain_rule(crossed):
    X, y, categories = crossed
    model = linear().fit(X, y, categories)
    first = LogisticRegression().fit(X, categories).predict_proba(X)
    second = [LogisticRegression().fit(X[categories == c], y[categories == c]) for c in "AB"]
    joint = np.stack([first[:, [i]] * m.predict_proba(X) for i, m in enumerate(second)], axis=1)
    assert_allclose(model.predict_joint_proba(X), joint)
    assert_allclose(model.predict_proba(X), joint.sum(axis=1))
    assert_allclose(model.predict_category_proba(X), first)
    hard = np.where(first[:, :1] > 0.5, *(m.predict_proba(X) for m in second))
    assert_allclose(model.set_params(routing="hard").predict_proba(X), hard)


def test_a_category_may_lack_labels(crossed):
    X, y, categories = crossed
    y = np.where(categories == "B", "middle", y)
    joint = linear().fit(X, y, categories).predict_joint_proba(X)
    assert not joint[:, 0, 1].any()
    assert not joint[:, 1, [0, 2]].any()
    assert_allclose(joint.sum(axis=(1, 2)), 1)


def test_in_a_pipeline_and_a_search_with_classifiers_that_give_no_probabilities(crossed):
    X, y, categories = crossed
    pipeline = make_pipeline(StandardScaler(), TwoStageClassifier(LinearSVC(), LinearSVC()))
    search = GridSearchCV(pipeline, {"twostageclassifier__label_estimator__C": [0.1, 10]})
    assert search.fit(X, y, twostageclassifier__categories=categories).best_score_ > 0.95


def test_a_stage_is_fitted_by_its_own_fit(crossed, tmp_path):
    stage = make_pipeline(StandardScaler(), LogisticRegression(), memory=str(tmp_path))
    TwoStageClassifier(stage, stage).fit(*crossed)
    assert len(list(tmp_path.rglob("output.pkl"))) == 3  # the pipeline has cached each scaler


def test_lost_categories_are_not_silent(crossed):
    X, y, _ = crossed
    with pytest.warns(UserWarning, match="no categories"):
        model = linear().fit(X, y)
    assert_array_equal(model.predict(X), LogisticRegression().fit(X, y).predict(X))


def test_speaker_scaling_never_reaches_the_category(crossed):
    model = TwoStageClassifier(make_pipeline(SpeakerScaler(), LogisticRegression()))
    with pytest.raises(ValueError, match="erases"):
        model.fit(*crossed)


def test_under_metadata_routing_the_categories_arrive_unasked(crossed):
    X, y, categories = crossed
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), linear())
        assert cross_val_score(pipeline, X, y, params={"categories": categories}).min() > 0.9


def test_the_default_stages_learn_from_unlabelled_rows_and_know_a_stranger(crossed):
    X, y, categories = crossed
    model = TwoStageClassifier(random_state=0)
    model.fit(X[:60], y[:60], categories[:60], X_unlabelled=X[60:90])
    assert model.category_estimator_.has_seen(X[60:90]).all()
    assert_array_equal(sum(stage.has_seen(X[60:90]) for stage in model.label_estimators_), 1)
    usual, strange = model.score_samples([[0.5, 0.5], [90, -90]])
    assert strange < model.offset_ < usual


def test_a_failed_fit_changes_nothing(crossed):
    X, y, categories = crossed
    model = linear().fit(X, y, categories)
    before = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan, np.char.upper(y), categories)
    assert_array_equal(model.predict(X), before)


class Curious(LogisticRegression):
    """Keeps its unlabelled rows, and finds familiar what is near the mean of its labelled ones."""

    def fit(self, X, y, X_unlabelled=None):
        self.unlabelled_, self.mean_, self.offset_ = X_unlabelled, X.mean(axis=0), -len(X) / 100
        return super().fit(X, y)

    def score_samples(self, X):
        return -np.linalg.norm(X - self.mean_, axis=1)


def test_unlabelled_rows_reach_the_stages_that_they_belong_to(crossed):
    X, y, categories = crossed
    extra = np.array([[-3.0, 1], [2, 5], [-1, 0]])
    model = TwoStageClassifier(Curious(), make_pipeline(StandardScaler(), Curious()))
    model.fit(X, y, categories, X_unlabelled=extra)
    assert_array_equal(model.category_estimator_.unlabelled_, extra)
    for stage, name, rows in zip(model.label_estimators_, "AB", ([1], [0, 2]), strict=True):
        scaler = StandardScaler().fit(X[categories == name])
        assert_allclose(stage[-1].unlabelled_, scaler.transform(extra[rows]))
    with pytest.raises(ValueError, match="neither stage"):
        linear().fit(X, y, categories, X_unlabelled=extra)


def test_familiarity_comes_from_the_stages_that_have_it(crossed):
    X, y, categories = crossed
    both = TwoStageClassifier(make_pipeline(Curious()), Curious()).fit(*crossed)
    assert both.offset_ == -4
    assert_allclose(both.score_samples(X), -np.linalg.norm(X - X.mean(axis=0), axis=1))

    second = TwoStageClassifier(LogisticRegression(), Curious()).fit(*crossed)
    strange = [stage.score_samples(X) < stage.offset_ for stage in second.label_estimators_]
    assert 0 < np.all(strange, axis=0).sum() < np.any(strange, axis=0).sum()
    assert_array_equal(second.score_samples(X) < second.offset_, np.all(strange, axis=0))

    neither = linear().fit(X, y, categories)
    assert not hasattr(neither, "score_samples")
    assert not hasattr(neither, "offset_")


def test_a_second_stage_shares_the_rows_whose_labels_its_category_has(crossed):
    X, y, categories = crossed
    y = np.where((categories == "A") & (X[:, 1] > 1), "top", y)
    model = linear(sharing=0.25).fit(X, y, categories)
    for stage, name, rows in zip(model.label_estimators_, "AB", (y != "", y != "top"), strict=True):
        weights = np.where(categories == name, 1, 0.25)[rows]
        assert_allclose(stage.coef_, LogisticRegression().fit(X[rows], y[rows], weights).coef_)
    with pytest.raises(ValueError, match=r"sharing must be 0.*KNeighborsClassifier"):
        TwoStageClassifier(None, KNeighborsClassifier(), sharing=0.5).fit(X, y, categories)


def test_the_default_stages_share_rows_and_still_tell_opposite_rules_apart(crossed):
    X, y, categories = crossed
    model = TwoStageClassifier(random_state=0).fit(X[:200], y[:200], categories[:200])
    assert all(stage.has_seen(X[:200]).all() for stage in model.label_estimators_)
    assert model.score(X[200:], y[200:]) > 0.93
