"""Simulated studies whose truth is known, for checking p-values and intervals.

They use the statistics of `evaluate` around a model that takes microseconds to fit, so that
thousands can be run.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.base import clone

from skae._utils.speakers import is_constant_per_speaker
from skae.evaluation import evaluate, speaker_folds
from skae.evaluation._per_speaker import rate_speakers
from skae.evaluation._predict.folds import pair_folds
from skae.evaluation._predict.task import Target
from skae.evaluation._statistics.inference import Null, Sample
from skae.evaluation._statistics.metrics import group_means
from skae.evaluation._statistics.ranking import rank_speakers
from skae.evaluation._statistics.ridge import ridge_class_scores, ridge_predictions
from skae.evaluation._statistics.shuffles import shuffle_classes, shuffle_ratings

N_FEATURES = 20


def _emotions(rng, n_speakers):
    return np.repeat(np.arange(n_speakers), 12), np.arange(12 * n_speakers) % 4


def _incomplete(rng, n_speakers):
    """One label has ten times the clips of another, and three in ten cells are empty."""
    counts = rng.poisson([10, 4, 2, 1], (n_speakers, 4)) * (rng.random((n_speakers, 4)) < 0.7)
    counts[np.arange(n_speakers), np.arange(n_speakers) % 4] += 1
    return np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 4)


def _diagnosis(rng, n_speakers):
    speakers = np.repeat(np.arange(n_speakers), 12)
    return speakers, speakers % 2


def _rare_diagnosis(rng, n_speakers):
    """One speaker in four has it, and speakers give 2 to 14 clips."""
    speakers = np.repeat(np.arange(n_speakers), rng.integers(2, 15, n_speakers))
    return speakers, (speakers % 4 == 0).astype(int)


def _ratings(rng, n_speakers):
    speakers = np.repeat(np.arange(n_speakers), 12)
    return speakers, 0.5 * rng.normal(size=n_speakers)[speakers] + rng.normal(size=len(speakers))


def _severity(rng, n_speakers):
    speakers = np.repeat(np.arange(n_speakers), rng.integers(2, 15, n_speakers))
    return speakers, rng.normal(size=n_speakers)[speakers]


LABELS = {
    "emotions": _emotions,
    "incomplete": _incomplete,
    "diagnosis": _diagnosis,
    "rare diagnosis": _rare_diagnosis,
    "ratings": _ratings,
    "severity": _severity,
}


@dataclass(frozen=True)
class World:
    """Speakers differ in voice, and in how plainly they show a label."""

    labels: str
    signal: float = 0.0
    #: The size of each speaker's own way with each label, which tells nothing about the others.
    quirks: float = 0.0

    def draw(self, rng, n_speakers):
        speakers, y = LABELS[self.labels](rng, n_speakers)
        shown = (y[:, None] / 2 * [1, 0, 0, 0]) if y.dtype.kind == "f" else np.eye(4)[y]
        X = 0.8 * rng.normal(size=(n_speakers, N_FEATURES))[speakers]
        X += rng.normal(size=X.shape)
        X[:, :4] += self.signal * rng.uniform(0.4, 1.6, n_speakers)[speakers, None] * shown
        quirks = self.quirks * rng.normal(size=(n_speakers, 4, N_FEATURES))
        return X + np.einsum("ik,ikj->ij", shown, quirks[speakers]), y, speakers


@cache
def _population(world):
    """4,000 clips of 3,000 new speakers; and 1,000 other speakers' clips, all of them."""
    rng = np.random.default_rng(10**9)
    X, y, _ = world.draw(rng, 3000)
    rows = rng.choice(len(y), 4000, replace=False)
    return (X[rows], y[rows]), world.draw(rng, 1000)


def fit(X, y):
    """Ridge regression or the nearest class mean, as a function that gives ratings or evidence."""
    if y.dtype.kind == "f":
        centred = X - (mean := X.mean(axis=0))
        weights = np.linalg.solve(centred.T @ centred + 10 * np.eye(len(mean)), centred.T @ y)
        return lambda new: (new - mean) @ weights + y.mean()
    means = np.array([X[y == k].mean(axis=0) if k in y else 1e6 + X[0] for k in range(4)])

    def evidence(new):
        closeness = (means @ new.T - (means**2).sum(axis=1, keepdims=True) / 2) / 4
        closeness = np.exp(closeness - closeness.max(axis=0))
        return closeness / closeness.sum(axis=0)

    return evidence


def _decide(evidence):
    return evidence if evidence.ndim == 1 else evidence.argmax(axis=0)


def _score(y, predicted):
    if y.dtype.kind == "f":
        spread = y.var() + predicted.var() + (y.mean() - predicted.mean()) ** 2
        return 2 * np.cov(y, predicted, bias=True)[0, 1] / spread
    return np.mean([np.mean(predicted[y == label] == label) for label in np.unique(y)])


def _prepare(seed, world, n_speakers, held_out):
    rng = np.random.default_rng(seed)
    X, y, speakers = world.draw(rng, n_speakers)
    target = Target(y, None if y.dtype.kind == "f" else np.unique(y))
    sample = Sample(target.metric, y, speakers, not held_out)
    if held_out:
        return rng, X, target, sample, [(world.draw(rng, 20)[:2], np.arange(len(y)), None)]
    folds = speaker_folds(y, speakers, 10, random_state=seed)
    return rng, X, target, sample, [((X[a], y[a]), b, a) for a, b in folds]


def run_study(seed, world, n_speakers, held_out=False):
    """Return the p-value, and whether the interval holds the models' score on new speakers."""
    rng, X, target, sample, folds = _prepare(seed, world, n_speakers, held_out)
    y, models = sample.truth, [fit(*training) for training, _, _ in folds]
    shuffle = shuffle_ratings if target.classes is None else shuffle_classes
    shuffles = shuffle(y, sample.speakers, 199, rng)
    evidence, shuffled = np.empty_like(models[0](X)), np.empty_like(shuffles.labels)
    for model, (_, test, train) in zip(models, folds, strict=True):
        evidence[..., test] = model(X[test])
        if not held_out:
            shuffled[:, test] = ridge_predictions(X[train], shuffles.labels[:, train], X[test])
    null = Null(shuffles.labels, None if held_out else shuffled, shuffles.smallest_p(not held_out))

    if target.classes is None and is_constant_per_speaker(y, sample.speakers):
        found = rate_speakers(sample, sample.speakers, evidence, null)[0]
        truth = _new_speakers_score(world, models)
    else:
        found, truth = sample.test(_decide(evidence), null), _new_score(world, models)
    return _outcome(found, truth if world.signal else sample.metric.chance)


def run_diagnosis(seed, world, n_speakers):
    """Return the same for the AUC over speakers, and then its error."""
    rng, X, _, sample, folds = _prepare(seed, world, n_speakers, False)
    y, folds = sample.truth, [(train, test) for _, test, train in folds]
    shuffles = shuffle_classes(y, sample.speakers, 199, rng)
    n_folds, folds = len(folds), folds + pair_folds(folds, y, sample.speakers)
    models = [fit(X[train], y[train]) for train, _ in folds]
    evidence = np.hstack([model(X[b])[:2] for model, (_, b) in zip(models, folds, strict=True)])
    shuffled = [ridge_class_scores(X[a], shuffles.labels[:, a], X[b], 2) for a, b in folds]
    rows = np.concatenate([test for _, test in folds])
    numbers = np.repeat(range(len(folds)), [len(test) for _, test in folds])
    null = Null(shuffles.labels[:, rows], np.concatenate(shuffled, -1), shuffles.smallest_p(True))
    found = rank_speakers(sample.select(rows), numbers, evidence, null).tested
    truth = np.mean([_new_auc(world, x) for x in models[:n_folds]]) if world.signal else 0.5
    return *_outcome(found, truth), found.score - truth


def _outcome(found, truth):
    low, high = found.interval
    assert (found.p_value < 0.05) == (low > found.metric.chance)
    return found.p_value, low <= truth <= high


def run_model(seed, world, n_speakers, model):
    """The same three for any classifier, through `evaluate` itself.

    The truth is what the model gets on new speakers when it is fitted on the whole study.
    """
    X, y, speakers = world.draw(np.random.default_rng(seed), n_speakers)
    result = evaluate(model, X, y, speakers=speakers, n_permutations=199, random_state=seed)
    fitted = clone(model).fit(X, y)

    def evidence(new):
        return fitted.predict_proba(new).T

    if decided := result.per_speaker:
        score, (low, high) = decided.auc, decided.auc_interval
        truth = _new_auc(world, evidence) if world.signal else 0.5
    else:
        score, (low, high) = result.uar, result.interval
        truth = _new_score(world, [evidence]) if world.signal else result.chance
    return result.p_value, low <= truth <= high, score - truth


def run_comparison(seed, world, n_speakers):
    """Compare models that share the telling features, and differ in the others.

    Return the p-value, and whether the interval holds their difference on new speakers.
    """
    _, X, _, sample, folds = _prepare(seed, world, n_speakers, False)
    y, found, truths = sample.truth, [], []
    for columns in (np.arange(12), np.r_[:4, 12:20]):
        models = [fit(X[train][:, columns], y[train]) for _, _, train in folds]
        found.append(predicted := np.empty_like(y))
        for model, (_, test, _) in zip(models, folds, strict=True):
            predicted[test] = _decide(model(X[test][:, columns]))
        truths.append(_new_score(world, models, columns))
    lead = sample.difference(*found)
    return lead.p_value, lead.interval[0] <= truths[0] - truths[1] <= lead.interval[1]


def _new_score(world, models, columns=slice(None)):
    X, y = _population(world)[0]
    predicted = [_decide(model(X[:, columns])) for model in models]
    return _score(np.tile(y, len(models)), np.concatenate(predicted))


def _new_speakers_score(world, models):
    X, y, speakers = _population(world)[1]
    predicted = group_means(np.array([model(X) for model in models]), speakers)
    return _score(np.tile(group_means(y, speakers), len(models)), predicted.ravel())


def _new_auc(world, model):
    X, y, speakers = _population(world)[1]
    pooled, labels = (np.bincount(speakers, x) / np.bincount(speakers) for x in (model(X)[1], y))
    return np.mean(pooled[labels == 1, None] > pooled[labels == 0])
