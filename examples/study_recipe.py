"""The study's recipe beside skae's defaults, on the same folds, with the study's figures.

    python examples/study_recipe.py [SHEET] [--epochs N]

Siddiqui, Hussain, Ali and Rehman ("Performance Evaluation of Deep Autoencoder Network for Speech
Emotion Recognition") told first a child's group, then the emotion, with MATLAB's recipe for
digits. Their corpus is private, so their numbers cannot be reproduced. Without a sheet that has
speakers and categories, this runs on a synthetic corpus of the same shape. The recipe trains
for 400 epochs; fewer give a quick look at the figures, but not the recipe's scores.
"""

import argparse
from pathlib import Path

from sklearn.base import BaseEstimator, ClassifierMixin

from skae import make_speech_model, plotting
from skae.audio import LogMelPatch
from skae.datasets import load_corpus, make_speech_corpus
from skae.evaluation import evaluate
from skae.matlab import stack, train_autoencoder, train_softmax_layer


class Recipe(ClassifierMixin, BaseEstimator):
    """784 → 100 → 50 → softmax, call for call as in MATLAB."""

    def __init__(self, epochs=400):
        self.epochs = epochs

    def fit(self, X, y):
        long, short = self.epochs, max(1, self.epochs // 4)
        shared = {"SparsityRegularization": 4, "ScaleData": False, "random_state": 0}
        self.first_ = train_autoencoder(
            X, 100, MaxEpochs=long, L2WeightRegularization=0.004, SparsityProportion=0.15, **shared
        )
        codes = self.first_.transform(X)
        self.second_ = train_autoencoder(
            codes,
            50,
            MaxEpochs=short,
            L2WeightRegularization=0.002,
            SparsityProportion=0.1,
            **shared,
        )
        self.softmax_ = train_softmax_layer(self.second_.transform(codes), y, MaxEpochs=long)
        self.stack_ = stack(self.first_, self.second_, self.softmax_).fit(X, y)
        self.classes_ = self.stack_.classes_
        return self

    def predict(self, X):
        return self.stack_.predict(X)

    def predict_proba(self, X):
        return self.stack_.predict_proba(X)


def save(name: str, display) -> None:
    out = Path("example-output", "study")
    out.mkdir(parents=True, exist_ok=True)
    display.figure_.savefig(out / f"{name}.png", dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sheet", nargs="?")
    parser.add_argument("--epochs", type=int, default=Recipe().epochs)
    options = parser.parse_args()
    corpus = load_corpus(options.sheet) if options.sheet else make_speech_corpus()
    print(f"Corpus: {options.sheet or 'synthetic'}. Epochs of the recipe: {options.epochs}.")
    recipe = Recipe(options.epochs)
    models = {
        "recipe": make_speech_model(LogMelPatch(), recipe, two_stage=True, denoise=False),
        "defaults": make_speech_model(two_stage=True),
    }
    for name, model in models.items():
        result = evaluate(
            model,
            corpus.paths,
            corpus.labels,
            speakers=corpus.speakers,
            categories=corpus.categories,
            cv=3,
        )
        for stage, scores in (("group", result.category), ("emotion", result)):
            print(f"{name}, {stage}: {scores}")
            truth, table = scores.predictions["label"], scores.predictions
            confusion = plotting.ConfusionDisplay.from_predictions(truth, table["predicted"])
            errors = plotting.ErrorHistogramDisplay.from_predictions(
                truth, table.filter(regex="^p_"), classes=scores.classes
            )
            save(f"{name}-{stage}-confusion", confusion)
            save(f"{name}-{stage}-errors", errors)

    recipe.fit(LogMelPatch().fit_transform(corpus.paths), corpus.categories)
    for part in ("first", "second", "softmax", "stack"):
        save(f"network-{part}", plotting.NetworkDisplay.from_estimator(getattr(recipe, f"{part}_")))
    save(
        "weights",
        plotting.WeightsDisplay(recipe.first_.components_, (28, 28), origin="lower").plot(),
    )
    save("loss", plotting.LossDisplay.from_estimator(recipe.stack_))


if __name__ == "__main__":
    main()
