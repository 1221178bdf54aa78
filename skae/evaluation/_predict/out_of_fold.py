"""The folds in parallel, and their predictions pooled."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from skae._utils.progress import track
from skae._utils.typing import Array
from skae.evaluation._predict.folds import Folds
from skae.evaluation._predict.one_fold import predict_fold
from skae.evaluation._predict.task import Outcome, Predictions, Target, Task


def cross_validate(task: Task, folds: Folds, n_jobs: int | None, progress: str = "") -> Outcome:
    """The predictions of all tested rows, in the order of those rows."""
    labels = task.targets["label"].codes
    shown = next((at for at, (train, _) in enumerate(folds) if len(set(labels[train])) > 1), 0)
    done = Parallel(n_jobs if len(folds) > 1 else None, return_as="generator", max_nbytes=None)(
        delayed(predict_fold)(task, train, test, number == shown)
        for number, (train, test) in enumerate(folds)
    )
    outcomes = list(track(done, len(folds), progress, bool(progress)))
    order = np.argsort(np.concatenate([test for _, test in folds]), kind="stable")
    pooled = {
        name: _pool([x.predictions[name] for x in outcomes], target, order)
        for name, target in task.targets.items()
        if all(name in x.predictions for x in outcomes)
    }
    return Outcome(
        pooled,
        [message for x in outcomes for message in x.warnings],
        [choice for x in outcomes for choice in x.chosen],
        [steps for x in outcomes for steps in x.steps],
        outcomes[shown].model,
        outcomes[shown].rows,
    )


def _pool(folds: Sequence[Predictions], target: Target, order: Array) -> Predictions:
    def joined(pieces: Sequence[Array | None]) -> Array | None:
        known = [piece for piece in pieces if piece is not None]
        return np.concatenate(known, axis=-1)[..., order] if len(known) == len(pieces) else None

    def without(family: str, shape: tuple[int, ...]) -> Array:
        """In a fold that did not select the family, nothing changes without it."""
        pieces = [x.without.get(family, np.tile(target.encode(x.values), shape)) for x in folds]
        return np.concatenate(pieces, axis=-1)[..., order]

    baselines = {
        name: joined([x.baselines.get(name) for x in folds]) for name in folds[0].baselines
    }
    families = {name: (len(rows), 1) for x in folds for name, rows in x.without.items()}
    return Predictions(
        np.concatenate([x.values for x in folds])[order],
        joined([x.probabilities for x in folds]),
        joined([x.evidence for x in folds]),
        joined([x.shuffled for x in folds]),
        {name: values for name, values in baselines.items() if values is not None},
        {family: without(family, shape) for family, shape in families.items()},
    )
