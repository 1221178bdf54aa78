"""UAR on unheard speakers, in per cent, with the features of `make_speech_model()`.

    python examples/benchmarks/speech.py [TABLE ...] [CORPUS ...]

levels       three kinds of features, with intervals and peers
ingredients  the defaults, less one thing at a time
few-labels   6 labels a class, with and without the training speakers' other clips
speakers     SpeakerScaler, by what it sees of a test speaker
stages       sex, then emotion, against one flat model

By default, the first three tables on all corpora. Tables of one run share their features.
"""

import sys
import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from data import CORPORA, speech
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skae import (
    ShrunkDiscriminant,
    SpeakerScaler,
    StackedAutoencoder,
    TwoStageClassifier,
    make_speech_model,
)
from skae import StackedAutoencoderClassifier as Classifier
from skae.audio import Measurements, SpeechEmbedding
from skae.evaluation import evaluate

INGREDIENTS = {
    "the defaults": {},
    "the network alone": {"guidance": 0},
    "no pretraining": {"max_iter": 0},
    "no sparsity penalty": {"sparsity_weight": 0},
    "sparsity_proportion=0.05": {"sparsity_proportion": 0.05},
    "no fine-tuning": {"fine_tune_iter": 0},
}
N_LABELS, N_DRAWS = 6, 3


@dataclass(frozen=True)
class Fold:
    """All clips of a corpus, as described by features that were fitted on `train` alone."""

    X: np.ndarray
    y: np.ndarray
    speakers: np.ndarray
    table: pd.DataFrame
    train: np.ndarray
    test: np.ndarray

    @property
    def seed(self):
        """Each fold has its own, so a score is a mean over several seeds."""
        return int(self.test[0])

    def predict(self, model, method="predict", **options):
        model.fit(self.X[self.train], self.y[self.train], **options)
        return getattr(model, method)(self.X[self.test])

    def standardised(self):
        return replace(self, X=StandardScaler().fit(self.X[self.train]).transform(self.X))

    def scale_speakers(self):
        table = np.column_stack([self.X, self.speakers])
        scaler = SpeakerScaler().fit(table[self.train], self.y[self.train])
        return replace(self, X=scaler.transform(table))


@cache
def folds(name, embedding=False):
    corpus, fold = speech(name)
    features = make_speech_model(SpeechEmbedding() if embedding else None)["features"]
    speakers, found = np.unique(corpus.speakers, return_inverse=True)[1], []
    with Measurements():
        for train, test in PredefinedSplit(fold).split():
            X = features.fit(corpus.select(train).paths).transform(corpus.paths)
            found.append(Fold(X, corpus.labels, speakers, corpus.table, train, test))
    return found


def pooled(work, parts):
    """What `work` predicts for each fold's test clips, by name, in the order of the corpus."""
    found = Parallel(n_jobs=-1, max_nbytes=None)(delayed(quietly)(work, part) for part in parts)
    order = np.argsort(np.concatenate([part.test for part in parts]))
    return {name: np.concatenate([x[name] for x in found])[order] for name in found[0]}


def quietly(work, fold):
    with warnings.catch_warnings(action="ignore"):  # that a peer has not converged
        return work(fold)


def uar(y, predicted):
    """Several columns of predictions give their mean score."""
    columns = predicted.reshape(len(y), -1).T
    return 100 * np.mean([balanced_accuracy_score(y, column) for column in columns])


def show(title, scores):
    table = pd.DataFrame(scores)
    print(f"\n{title}\n{table.assign(mean=table.mean(axis=1)).round(1)}", flush=True)


def tabulate(title, work, names):
    scores = {}
    for name in names:
        predicted = pooled(work, folds(name))
        scores[name] = {label: uar(folds(name)[0].y, x) for label, x in predicted.items()}
    show(title, scores)


def against_peers(fold):
    def tuned(peer, values, fold):
        """On speaker-disjoint folds of the training part."""
        search = GridSearchCV(peer, {"C": values}, scoring="balanced_accuracy", cv=GroupKFold(2))
        return fold.predict(search, groups=fold.speakers[fold.train])

    standard = fold.standardised()
    kernel = replace(fold, X=rbf_kernel(standard.X, standard.X[fold.train]))
    logistic = LogisticRegression(class_weight="balanced", max_iter=300)
    return {
        "skae": fold.predict(Classifier(random_state=fold.seed), "predict_proba"),
        "ShrunkDiscriminant": fold.predict(ShrunkDiscriminant(calibrate=False)),
        "logistic regression, tuned": tuned(logistic, [0.003, 0.03, 0.3], standard),
        "SVM, tuned": tuned(SVC(kernel="precomputed", class_weight="balanced"), [1, 10], kernel),
        "MLPClassifier": standard.predict(MLPClassifier((100, 50), random_state=fold.seed)),
    }


class Replay(ClassifierMixin, BaseEstimator):
    """Its input is probabilities that were predicted already, so that `evaluate` scores those."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X)

    def predict(self, X):
        return self.classes_[np.argmax(X, axis=1)]


def levels(names):
    kinds = {
        "acoustic features": (False, against_peers),
        "with SpeakerScaler": (False, lambda fold: against_peers(fold.scale_speakers())),
        "embeddings": (True, against_peers),
    }
    for title, (embedding, work) in kinds.items():
        scores = {}
        for name in names:
            parts = folds(name, embedding)
            predicted, y = pooled(work, parts), parts[0].y
            cv = [(part.train, part.test) for part in parts]
            ours = evaluate(Replay(), predicted.pop("skae"), y, speakers=parts[0].speakers, cv=cv)
            scores[name] = {
                "skae": 100 * ours.uar,
                "  its interval, from": 100 * ours.uar_interval[0],
                "  to": 100 * ours.uar_interval[1],
                "  its calibration error": 100 * ours.calibration_error,
                **{peer: uar(y, labels) for peer, labels in predicted.items()},
            }
        show(title, scores)


def ingredients(fold):
    return {
        label: fold.predict(Classifier(random_state=fold.seed, **options))
        for label, options in INGREDIENTS.items()
    }


def few_labels(fold):
    rng, model = np.random.default_rng(fold.seed), Classifier(random_state=fold.seed)
    stack = StackedAutoencoder(max_iter=25, bottleneck=False, random_state=fold.seed)
    stack.fit(fold.X[fold.train])
    by_class = [fold.train[fold.y[fold.train] == label] for label in np.unique(fold.y)]

    def draw():
        labelled = np.concatenate([rng.choice(rows, N_LABELS, replace=False) for rows in by_class])
        few, others = replace(fold, train=labelled), np.setdiff1d(fold.train, labelled)
        return {
            "skae, labels alone": few.predict(model),
            "with pretrained": few.predict(Classifier(pretrained=stack, random_state=fold.seed)),
            "with X_unlabelled": few.predict(model, X_unlabelled=fold.X[others]),
        }

    draws = [draw() for _ in range(N_DRAWS)]
    return {label: np.column_stack([x[label] for x in draws]) for label in draws[0]}


def speakers(fold):
    rng, rank = np.random.default_rng(fold.seed), np.empty(len(fold.y), int)
    for voice in np.unique(fold.speakers):
        rank[fold.speakers == voice] = rng.permutation(np.sum(fold.speakers == voice))
    # A speaker's test clips are dealt into sets, and the scaler sees one set at a time.
    sets = {f"{n} clips": rank // n for n in (1, 5, 20)}
    sets |= {"all": 0, "one emotion": np.unique(fold.y, return_inverse=True)[1]}

    scaler, y = SpeakerScaler(), fold.y[fold.train]
    scaled = scaler.fit_transform(np.column_stack([fold.X, fold.speakers])[fold.train], y)
    model = Classifier(random_state=fold.seed).fit(scaled, y)
    predicted = {"no scaling": fold.predict(Classifier(random_state=fold.seed))}
    for label, ids in sets.items():
        table = np.column_stack([fold.X, 1000 * fold.speakers + ids])
        predicted[label] = model.predict(scaler.transform(table[fold.test]))
    return predicted


def stages(fold):
    sex = fold.table["sex"].to_numpy(str)[fold.train]
    return {
        "one flat model": fold.predict(Classifier(random_state=fold.seed)),
        "two stages": fold.predict(TwoStageClassifier(random_state=fold.seed), categories=sex),
    }


if __name__ == "__main__":
    names = [x for x in sys.argv[1:] if x in CORPORA] or CORPORA
    tables = [x for x in sys.argv[1:] if x not in CORPORA]
    for table in tables or ("levels", "ingredients", "few-labels"):
        if table == "levels":
            levels(names)
        elif table == "stages":
            tabulate(table, stages, [x for x in names if "sex" in speech(x)[0].table])
        else:
            works = {"ingredients": ingredients, "few-labels": few_labels, "speakers": speakers}
            tabulate(table, works[table], names)
