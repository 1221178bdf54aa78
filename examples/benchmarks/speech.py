"""UAR on unheard speakers, in per cent, as a mean over three seeds.

python examples/benchmarks/speech.py levels       three kinds of features, with tuned peers
python examples/benchmarks/speech.py small        the same at 188 clips and four emotions
python examples/benchmarks/speech.py ingredients  the defaults, less one thing at a time
python examples/benchmarks/speech.py speakers     SpeakerScaler by number of clips
python examples/benchmarks/speech.py stages       sex, then emotion, against one flat model
"""

import sys
import warnings
from functools import cache

import numpy as np
from data import speech
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skae import SpeakerScaler, StackedAutoencoderClassifier, TwoStageClassifier
from skae.audio import AcousticFeatures, SpeechEmbedding
from skae.evaluation import evaluate

CORPORA, SEEDS = ("emodb", "ravdess"), (0, 1, 2)
PEERS = {
    "logistic regression": (
        LogisticRegression(class_weight="balanced", max_iter=300),
        {"C": [0.003, 0.03, 0.3]},
    ),
    "SVM": (SVC(class_weight="balanced"), {"C": [1, 10]}),
    "MLPClassifier": (MLPClassifier(tol=1e-3), {"alpha": [1e-4, 1]}),
}
INGREDIENTS = {
    "the defaults": {},
    "no pretraining": {"max_iter": 0},
    "no sparsity penalty": {"sparsity_weight": 0},
    "no fine-tuning": {"fine_tune_iter": 0},
    "no decay in fine-tuning": {"fine_tune_alpha": 0},
    "no label smoothing": {"label_smoothing": 0},
}


@cache
def load(name, features=AcousticFeatures):
    corpus, fold = speech(name)
    return features().fit_transform(corpus.paths), corpus, fold


def uar(y, predicted):
    return 100 * balanced_accuracy_score(y, predicted)


def mean_uar(make_model, X, y, fold, seeds=SEEDS, **params):
    cv = PredefinedSplit(fold)
    return np.mean(
        [uar(y, cross_val_predict(make_model(s), X, y, cv=cv, params=params)) for s in seeds]
    )


def tuned_peer(name, X, corpus, fold, scale_speakers=False):
    """Each peer is tuned on speaker-disjoint folds of each fold's training part."""
    (peer, grid), y, scores = PEERS[name], corpus.labels, []
    for seed in SEEDS if name == "MLPClassifier" else SEEDS[:1]:  # the others draw nothing
        predicted = np.empty_like(y)
        for train, test in PredefinedSplit(fold).split():
            scaler = SpeakerScaler() if scale_speakers else "passthrough"
            scaler = make_pipeline(scaler, StandardScaler()).fit(X[train])
            search = GridSearchCV(
                peer.set_params(random_state=seed),
                grid,
                scoring="balanced_accuracy",
                cv=GroupKFold(2),
            )
            seen, unseen = (scaler.transform(X[rows]).astype(np.float32) for rows in (train, test))
            with warnings.catch_warnings(action="ignore"):
                search.fit(seen, y[train], groups=corpus.speakers[train])
            predicted[test] = search.predict(unseen)
        scores.append(uar(y, predicted))
    return np.mean(scores)


def levels():
    for level in ("acoustic", "speaker-scaled", "embedding"):
        for name in CORPORA:
            X, corpus, fold = load(
                name, SpeechEmbedding if level == "embedding" else AcousticFeatures
            )
            model = StackedAutoencoderClassifier()
            if scaled := level == "speaker-scaled":
                X = np.column_stack([X, corpus.speakers.astype(float)])
                model = make_pipeline(SpeakerScaler(), model)
            options = {"speakers": corpus.speakers, "cv": fold, "n_permutations": 200}
            results = [evaluate(model, X, corpus.labels, random_state=s, **options) for s in SEEDS]
            score, low, high, error = np.mean(
                [(r.uar, *r.uar_interval, r.calibration_error) for r in results], axis=0
            )
            print(
                f"{level}, {name}: {score:.1%} ({low:.0%} to {high:.0%}), ECE {error:.3f}",
                flush=True,
            )
            for peer in PEERS:
                print(f"  {peer}: {tuned_peer(peer, X, corpus, fold, scaled):.1f}", flush=True)


def small():
    X, corpus, fold = load("ravdess")
    scores = {name: [] for name in ("skae", *PEERS)}
    counts = {"angry": 48, "happy": 48, "neutral": 48, "sad": 44}
    for draw in range(5):
        rng = np.random.default_rng(draw)
        rows = np.concatenate(
            [
                rng.choice(np.flatnonzero(corpus.labels == x), n, replace=False)
                for x, n in counts.items()
            ]
        )
        part = corpus.select(rows)
        scores["skae"].append(mean_uar(classifier, X[rows], part.labels, fold[rows]))
        for peer in PEERS:
            scores[peer].append(tuned_peer(peer, X[rows], part, fold[rows]))
    for name, values in scores.items():
        print(f"{name}: {np.mean(values):.1f} (draws from {min(values):.1f} to {max(values):.1f})")


def classifier(seed, **options):
    return StackedAutoencoderClassifier(random_state=seed, **options)


def ingredients():
    for label, options in INGREDIENTS.items():
        for name in CORPORA:
            X, corpus, fold = load(name)
            score = mean_uar(lambda seed, o=options: classifier(seed, **o), X, corpus.labels, fold)
            print(f"{label}, {name}: {score:.1f}", flush=True)


def speakers():
    for name in CORPORA:
        X, corpus, fold = load(name)
        y, speaker, scores = corpus.labels, corpus.speakers.astype(int), {}
        for seed in SEEDS:
            rng, rank = np.random.default_rng(seed), np.empty(len(y), int)
            for voice in np.unique(speaker):
                rank[speaker == voice] = rng.permutation(np.sum(speaker == voice))
            # A speaker's test clips are dealt into sets, and the scaler sees one set at a time.
            sets = {f"{n} clips": rank // n for n in (1, 5, 20)}
            sets["one emotion"] = np.unique(y, return_inverse=True)[1]
            predicted = {label: np.empty_like(y) for label in sets}
            for train, test in PredefinedSplit(fold).split():
                model = make_pipeline(SpeakerScaler(), classifier(seed))
                model.fit(np.column_stack([X, speaker])[train], y[train])
                for label, ids in sets.items():
                    table = np.column_stack([X, 1000 * speaker + ids])
                    predicted[label][test] = model.predict(table[test])
            for label, labels in predicted.items():
                scores.setdefault(label, []).append(uar(y, labels))
        print(
            name, {label: f"{np.mean(values):.1f}" for label, values in scores.items()}, flush=True
        )


def stages():
    for name in CORPORA:
        X, corpus, fold = load(name)
        sex = corpus.table["sex"].to_numpy(str)
        score = mean_uar(
            lambda s: TwoStageClassifier(random_state=s), X, corpus.labels, fold, categories=sex
        )
        print(
            f"two stages, {name}: {score:.1f}; the flat model is the first of the levels",
            flush=True,
        )


if __name__ == "__main__":
    {x.__name__: x for x in (levels, small, ingredients, speakers, stages)}[sys.argv[1]]()
