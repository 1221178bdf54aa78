import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import StackedAutoencoderClassifier, fit_with_unlabelled, make_speech_model
from skae.audio import LogMelPatch

SMALL = StackedAutoencoderClassifier(8, random_state=0)


def test_it_is_the_steps_fitted_one_by_one(wine):
    X, y = wine
    labelled, others = X[::3], X[1::3]
    model = Pipeline([("nothing", "passthrough"), ("all", make_pipeline(StandardScaler(), SMALL))])
    model = fit_with_unlabelled(clone(model), labelled, y[::3], others)
    scale = StandardScaler().fit(labelled).transform
    plain = clone(SMALL).fit(scale(labelled), y[::3], X_unlabelled=scale(others))
    assert_array_equal(model.predict_proba(X), plain.predict_proba(scale(X)))


@pytest.mark.parametrize("has_speakers", [False, True])
def test_the_denoiser_and_the_classifier_both_learn_from_recordings(corpus, has_speakers):
    X = corpus.paths[:32]
    if has_speakers:
        X = pd.DataFrame({"recording": X, "speaker": corpus.speakers[:32]})
    model = make_speech_model(LogMelPatch(8, 4), SMALL, scale_speakers=has_speakers)
    fit_with_unlabelled(model, X[:16], corpus.labels[:16], X[16:])
    assert_array_equal(model[0].restoration_.weights, clone(model[0]).fit(X).restoration_.weights)
    assert model[-1].has_seen(model[:-1].transform(X[16:])).all()


def test_a_search_around_the_classifier_gets_them_too(wine):
    X, y = wine
    model = make_pipeline(StandardScaler(), GridSearchCV(SMALL, {"alpha": [0.01]}, cv=2))
    fit_with_unlabelled(model, X[::3], y[::3], X[1:40:3])
    assert model[-1].best_estimator_.has_seen(model[0].transform(X[1:40:3])).all()


@pytest.mark.parametrize(
    "model", [LogisticRegression(), GridSearchCV(make_pipeline(StandardScaler(), SMALL), {})]
)
def test_a_model_that_would_ignore_them_is_refused(wine, model):
    X, y = wine
    with pytest.raises(ValueError, match=f"{type(model).__name__}, cannot be given X_unlabelled"):
        fit_with_unlabelled(model, X, y, X)
