"""Guiding a network by a linear model, where the rows cannot support anything freer.

With more columns than rows a network can fit any labels, which class means and a shared
covariance cannot. So its first layer is held to the linear model's directions and a few principal
ones, and it is also trained on drawn rows that the linear model labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from skae._network.layers import Layer, forward
from skae._solver.guidance.held_out import Contest, Trial, cluster_folds
from skae._solver.guidance.linear import Discriminant
from skae._solver.guidance.rivals import bumps, small_network
from skae._solver.guidance.self_training import SelfTaught
from skae._solver.guidance.task import Task
from skae._solver.rows import Rows, map_blocks
from skae._solver.subspace import Subspace, principal_axes
from skae._utils.typing import Array

#: Unless the user says, drawn rows weigh as much as this many real ones, and at least this share.
_WORTH, _SHARE = 50_000, 0.95
#: With fewer rows than this for each column, a guide is presumed to help.
_ROWS_PER_COLUMN = 10
#: With more, it has to prove that; and past these numbers of rows and values it is not tried.
_MOST_ROWS, _MOST_VALUES = 10_000, 1 << 20
#: A rival must lower the error by this share, and by that of so many rows, which luck could do.
_LEAST_MARGIN, _LUCKY_ROWS = 0.04, 5
#: So many rows are drawn for each output, within these bounds.
_DRAWN_PER_OUTPUT, _N_DRAWN = 50, (500, 2000)
_N_REAL, _MOST_UNLABELLED = 150, 2000
#: The share of the drawn rows' variance that is Gaussian.
_NOISE = 0.5
#: Principal axes that the checks look at, and that the network sees.
_N_AXES, _N_SEEN_AXES = 32, 8
#: The deviation of a principal coordinate, where that of a score is 1.
_AXIS_DEVIATION = 0.15


@dataclass(frozen=True)
class Guide:
    """Where to train, and on which rows in those coordinates. Drawn ones weigh `share`."""

    subspace: Subspace
    rows: Rows
    share: float
    #: The drawn rows' outputs lie this many times too far from `offset`.
    emphasis: float = 1.0
    offset: Array | float = 0.0

    def finish(self, layers: Sequence[Layer]) -> list[Layer]:
        """The network for whole rows and true targets, from one that was trained on `rows`."""
        first, *others, last = layers
        bias = self.offset + (last.bias - self.offset) / self.emphasis
        last = Layer(last.weights / self.emphasis, bias, last.activation)
        return [self.subspace.extend(first), *others, last]


def find_guide(
    task: Task, share: float | None, encoders: Sequence[Layer], seed: int
) -> Guide | None:
    """Fit the best of the task's linear models to its scaled rows, and draw rows for it to label.

    Unless `share` is given, there is no guide where a network is likely to do better alone, by
    drawing curves or by starting from the codes of `encoders`.
    """
    rows, rng = task.rows, np.random.default_rng(seed)
    is_wide = task.n_rows < _ROWS_PER_COLUMN * rows.width
    is_small = len(rows) <= min(_MOST_ROWS, _MOST_VALUES // rows.width)
    if not (rows.fits_in_memory and (share or is_wide or is_small)):
        return None
    assert rows.targets is not None
    targets = task.error.as_matrix(rows.targets, task.n_outputs, smoothed=False).astype(np.float32)
    inputs, weights = rows.prepared(np.float64).X, rows.weights / rows.weights.sum()
    if not (unit := np.ptp(inputs, axis=0).max() / 4):
        return None
    center = weights @ inputs
    X = map_blocks(lambda block: (block - center) / unit, inputs, np.float32)
    axes, variances = principal_axes(X * np.sqrt(weights, dtype=np.float32)[:, None], _N_AXES)
    coordinates = X @ axes
    folds = cluster_folds(coordinates, targets, 4 if is_wide else 3, rng)
    contest = Contest(targets, weights, task.importance, folds)

    trial = min((contest.try_out(model, X) for model in task.linear_models), key=contest.error)
    if share is None:
        if is_wide:
            points = coordinates / (variances + 1e-3 * variances[0]) ** 0.25
            rivals = [contest.try_out(trial.model, bumps(points, rng))]
        else:
            network = partial(small_network, trial.model, task.error)
            rivals = [contest.try_out(trial.model, X, network)]
        if encoders:
            codes = forward(encoders, inputs)[-1].astype(np.float32)
            rivals.append(contest.try_out(trial.model, codes))
        if not _stands(contest, trial, min(rivals, key=contest.error), is_presumed=is_wide):
            return None
    if task.unlabelled is not None:
        unlabelled = (task.unlabelled.sample(_MOST_UNLABELLED)[0] - center) / unit
        trial = _self_taught(contest, trial, X, unlabelled.astype(np.float32))

    linear, spread = trial.model.fit(X, targets, weights), trial.scores.std() or 1
    axes, variances = axes[:, :_N_SEEN_AXES], variances[:_N_SEEN_AXES]
    gain = _AXIS_DEVIATION / np.sqrt(variances.mean())
    directions = np.hstack([linear.weights / spread, gain * axes], dtype=float) / unit
    # Real rows come with their held-out scores, since their fitted ones are too good.
    real = np.hstack([(trial.scores - linear.bias) / spread, gain * coordinates[:, :_N_SEEN_AXES]])
    n_drawn = int(np.clip(_DRAWN_PER_OUTPUT * task.n_outputs, *_N_DRAWN))
    drawn = _draw_like(real, task.importance / task.importance.sum(), n_drawn, rng)
    # Shuffled, the principal coordinates cannot stand in for the scores.
    rng.shuffle(drawn[:, task.n_outputs :])
    scores = drawn[:, : task.n_outputs] * spread + linear.bias
    share = share or max(_SHARE, _WORTH / (_WORTH + task.n_rows))
    # Targets that barely vary teach too faintly, unless real rows have a say in the outcome.
    may_emphasise = share >= _SHARE and task.validation is None
    deviation = float(np.std(trial.link.gain * scores))
    emphasis = 1 / np.clip(deviation, 0.1, 1) if may_emphasise else 1.0
    joined = _join(task, real, drawn, trial.link(scores, emphasis), share)
    return Guide(Subspace(center, directions), joined, share, emphasis, trial.link.offset)


def _stands(contest: Contest, trial: Trial, rival: Trial, *, is_presumed: bool) -> bool:
    """Whether the linear model keeps its place: by not clearly losing, or by clearly winning."""
    lead = contest.lead(rival, trial)
    if is_presumed:
        margin = max(_LEAST_MARGIN, _LUCKY_ROWS / len(contest.targets))
        return lead <= 0.75 or contest.error(rival) >= (1 - margin) * contest.error(trial)
    return lead <= -1


def _self_taught(contest: Contest, trial: Trial, X: Array, unlabelled: Array) -> Trial:
    """The trial of a model that also learns from `unlabelled` rows, if that is to be preferred."""
    if not isinstance(trial.model, Discriminant):
        return trial
    student = SelfTaught(trial.model.priors, unlabelled)
    taught = contest.try_out(student, X)
    # Guesses about rows of another kind can mislead, so those have to prove their worth.
    needed = -1.5 if student.resembles(X, contest.weights) else 1
    return taught if contest.lead(taught, trial) > needed else trial


def _draw_like(rows: Array, weights: Array, size: int, rng: np.random.Generator) -> Array:
    """New rows with the mean and the covariance of these: real rows, in Gaussian noise."""
    mean, covariance = weights @ rows, np.cov(rows.T, aweights=weights, bias=True)
    noise = rng.multivariate_normal(0 * mean, covariance, size, check_valid="ignore", method="eigh")
    chosen = rng.choice(rows, size, p=weights) - mean
    return mean + np.sqrt(1 - _NOISE) * chosen + np.sqrt(_NOISE) * noise


def _join(task: Task, real: Array, drawn: Array, targets: Array, share: float) -> Rows:
    """As many real rows as their share is worth, followed by the drawn ones."""
    rows = Rows(real, None, task.importance / task.importance.sum(), task.rows.targets)
    rows = rows.thinned(round(_N_REAL * max(1, (1 - share) / (1 - _SHARE))))
    assert rows.targets is not None
    return Rows(
        np.vstack([rows.read(slice(None)), drawn]),
        None,
        np.concatenate([(1 - share) * rows.weights, np.full(len(drawn), share / len(drawn))]),
        np.vstack([task.error.as_matrix(rows.targets, task.n_outputs), targets]),
    )
