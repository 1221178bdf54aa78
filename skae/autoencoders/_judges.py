"""Which of the detector's autoencoders judge a row, and so must not be trained on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skae._network.scaling import Scaler
from skae._solver.column_scales import column_ranges, fit_surprise_scalers
from skae._solver.rows import Rows, digests
from skae._utils.stored import State, stored
from skae._utils.typing import Array

#: The judges sit at equal steps round the dial.
N_JUDGES = 8
#: The hand passes about so many of them as a row moves by one standard deviation. Then neighbours
#: seldom share their judges, yet rounding moves no vote.
_SPEED = 250


@stored("Dial")
@dataclass
class Dial:
    """A row turns the hand by a random projection, and is judged by the two judges beside it.

    So its judges follow from its values, and a new row has them just as a training row has.
    """

    scaler: Scaler
    direction: Array

    @classmethod
    def draw(cls, rows: Rows, seed: int) -> Self:
        varies = np.not_equal(*column_ranges(rows))
        direction = np.random.default_rng(seed).standard_normal(rows.width) * varies
        scaler, _ = fit_surprise_scalers(rows)
        return cls(scaler, _SPEED / np.linalg.norm(direction) * direction)

    def votes(self, block: Array) -> Array:
        """Each judge's share in each row's score. It grows as the hand comes nearer."""
        return _votes(self._positions(block))

    def deal(self, rows: Rows, most_outliers: float) -> list[Rows]:
        """The rows that each judge may train on: those on which it has no vote.

        Copies and near copies share their judges, so none vouches for another. The exception is a
        crowd that outnumbers the usual one by more than the share `most_outliers` of all rows.
        """
        positions = np.concatenate(list(rows.map(lambda block, _: self._positions(block))))
        order = positions.argsort()  # which, unlike that of `rows`, is the same in any units
        totals = np.append(0, np.cumsum(rows.weights[order]))
        ends = np.searchsorted(positions[order], [positions - 1, positions + 1])
        crowds = totals[ends[1]] - totals[ends[0]]
        is_common = crowds - np.median(crowds) > most_outliers * totals[-1]
        held_out = (_votes(positions) > 0) & ~is_common[:, None]
        held_out &= ~held_out.all(axis=0)  # a judge needs a row to learn from
        return [rows.take(order[~is_held[order]]) for is_held in held_out.T]

    def _positions(self, block: Array) -> Array:
        return np.vecdot(self.scaler.transform(block), self.direction)


def _votes(positions: Array) -> Array:
    ahead = (positions[:, None] % N_JUDGES - np.arange(N_JUDGES)) % N_JUDGES
    return (1 - np.minimum(ahead, N_JUDGES - ahead)).clip(0)


@stored("KnownRows")
@dataclass
class KnownRows:
    """In format 3, a training row is judged by those that held it out, and any other by all."""

    scaler: Scaler
    row_digests: Array
    held_out: Array

    def votes(self, block: Array) -> Array:
        found = digests(self.scaler.transform(block))
        places = np.searchsorted(self.row_digests[:-1], found)
        held_out = self.held_out[places] & (self.row_digests[places] == found)[:, None]
        judges = held_out | ~held_out.any(axis=1, keepdims=True)
        return judges / judges.sum(axis=1, keepdims=True)


def upgrade_detector(state: State) -> None:
    if "scaler_" in state:
        scaler = state.pop("scaler_")
        state["folds_"] = KnownRows(scaler, state.pop("row_digests_"), state.pop("held_out_"))
        for autoencoder in state["autoencoders_"]:
            autoencoder.scaler = scaler
