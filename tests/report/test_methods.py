"""The methods paragraph is true of the model that ran."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

import skae
from skae import StackedAutoencoderClassifier, StackedAutoencoderRegressor, TwoStageClassifier
from skae.evaluation import evaluate
from skae.evaluation._predict.description import describe
from skae.report._methods import write_methods

SPEAKERS = np.repeat(np.arange(4), 18)
Y = np.arange(72) % 2
X = np.random.default_rng(0).normal(size=(72, 5)) + Y[:, None]
STORED = Path(__file__).parents[1] / "persistence" / "stored" / "format-2"


def run(model, rows=X, y=Y, **options):
    result = evaluate(model, rows, y, speakers=SPEAKERS, n_permutations=20, **options)
    json.dumps(result.to_dict())
    return result


def methods_of(folds):
    """Of a study whose folds fitted these steps."""
    result = run(GaussianNB(), cv=2)
    return write_methods(replace(result, method=result.method | {"steps": folds}))


def network(sizes=(4, 3), **params):
    return StackedAutoencoderClassifier(sizes, random_state=0, **params)


@pytest.mark.parametrize(
    ("model", "said", "unsaid"),
    [
        (
            network(guidance=0.25),
            "stacked sparse autoencoder of 4 and 3|towards 0.3|without labels|fine-tuned|"
            "shrunk covariance|a share of 25%.|count equally",
            "imitate|corrupted|differed|of the 2 folds",
        ),
        (network(guidance=0, class_weight=None), "were not weighted", "linear|share of|equally"),
        (network(max_iter=0), "not pretrained|feed-forward", "sparse autoencoder|without labels"),
        (network(()), "softmax layer alone", "sparsity|pretrained|autoencoder "),
        (network(4, sparsity_weight=0), "was an autoencoder of 4", "spars|stacked"),
        (network(sparsity_weight="auto"), "weight in proportion to the inputs'", "top-k"),
        (network(activation="topk"), "largest units, a share of 0.3", "drew the hidden"),
        (network(fine_tune_alpha=0.01, max_ramps=0), "fine-tuned", "ramps|held-out part"),
        (network(fine_tune_iter=0), "no fine-tuning", "fine-tuned"),
        (network(noise=(0.1, 0.2)), "masking noise at a level of 0.1 and 0.2", "gaussian"),
        (network(class_weight={0: 1, 1: 3}), "1 for 0 and 3 for 1", "equally"),
        (StackedAutoencoderRegressor(4), "AdaptiveRidge|linear layer", "softmax|classes"),
        (
            GridSearchCV(network(), {"hidden_layer_sizes": [5], "guidance": [0]}),
            "sparse autoencoder of 5 |chose guidance and hidden_layer_sizes",
            "4 and 3|share of",
        ),
        (CalibratedClassifierCV(GaussianNB()), "CV, built on GaussianNB.", "network"),
        (
            TwoStageClassifier(network(guidance=0.5), network(guidance=0.25)),
            "share of 50%|like the first stage's, except|share of 25%",
            "differed",
        ),
    ],
)
def test_what_is_said_of_a_model(model, said, unsaid):
    text = write_methods(run(model, cv=2, categories=np.arange(72) // 2 % 2)).text
    assert [x for x in said.split("|") if x not in text] == []
    assert [x for x in unsaid.split("|") if x in text] == []


def test_folds_that_fitted_different_models():
    fits = [network(guidance=0.2), network((5, 2), guidance=0.4), network(guidance=0), GaussianNB()]
    text = methods_of([describe([model.fit(X, Y)]) for model in fits]).text
    assert "In 1 of the 4 folds, the predictions came from a GaussianNB." in text
    assert "In 3 of the 4 folds, the network" in text
    assert "(4 and 3) or (5 and 2)" in text
    assert "In 2 of the 4 folds, a linear discriminant" in text
    assert "a share of 20% to 40% (this differed between folds)." in text


def test_a_network_from_version_0_2_imitated_its_linear_model():
    model = skae.load(STORED / "classifier.skae")
    model = model[-1] if isinstance(model, Pipeline) else model
    assert model.guidance_ > 0
    rows = np.random.default_rng(0).normal(size=(72, model.n_features_in_))
    result = run(FrozenEstimator(model), rows, np.resize(model.classes_, 72))
    text = write_methods(result).text
    assert "trained to imitate a linear model" in text
    assert not any(x in text for x in ("without labels", "weighted mean", "baselines"))
    assert result.baselines.index.tolist() == ["majority"]


def test_whisper_is_cited():
    (measure, *_), other = skae.load(STORED / "embedding.skae"), GaussianNB()
    found = methods_of([describe([measure, other])])
    assert "(Whisper; Radford et al., 2023)" in found.text
    assert measure.revision_ in found.text
    assert any("weak supervision" in reference for reference in found.references)
    found = methods_of([describe([measure.set_params(model="facebook/hubert-base-ls960"), other])])
    assert "hubert" in found.text
    assert not any("Radford" in x for x in (found.text, *found.references))


def test_the_first_of_two_stages_is_scored_by_its_auc():
    result = run(TwoStageClassifier(GaussianNB(), GaussianNB()), categories=SPEAKERS % 2, cv=2)
    text = write_methods(result).text
    assert "The first stage was scored by the AUC over speakers" in text
    assert "DeLong" in text
