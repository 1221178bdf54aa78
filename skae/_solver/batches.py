"""Rows to the batches that an objective reads, corrupted if the training denoises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skae._network.objectives import Batch
from skae._solver.rows import Rows
from skae._utils.parameters import check_choice, check_number
from skae._utils.threads import thread_map
from skae._utils.typing import Array

#: Few rows are corrupted in several copies, so that a network cannot learn one draw by heart.
_ENOUGH_ROWS, _MOST_COPIES, _MOST_VALUES = 4000, 16, 1 << 24


@dataclass(frozen=True)
class Noise:
    level: float = 0.0
    kind: str = "masking"
    #: What Gaussian noise of level 1 is in each column.
    units: Array | float = 1.0

    @classmethod
    def checked(cls, level: float, kind: str) -> "Noise":
        check_number("noise", level, 0)
        check_choice("noise_type", kind, ["masking", "gaussian"])
        if kind == "masking" and level >= 1:
            raise ValueError(f"noise is the share of inputs masked, so below 1; got {level}.")
        return cls(float(level), kind)

    def along(self, axes: Array, mean_squares: Array) -> "Noise":
        """Gaussian noise that varies along these axes as much as this noise of the columns does."""
        variances = np.square(self.level * self.units) * np.ones(len(axes))
        if self.kind == "masking":
            variances = mean_squares * self.level / (1 - self.level)
        return Noise(1.0, "gaussian", np.sqrt(variances @ np.square(axes)))

    def corrupt(self, block: Array, seed: tuple[int, ...]) -> Array:
        """Return rows whose expectation is `block`, which stays as it is."""
        if not self.level:
            return block
        rng = np.random.default_rng(seed)
        if self.kind == "gaussian":
            deviations = np.multiply(self.level, self.units, dtype=np.float32)
            return block + deviations * rng.standard_normal(block.shape, np.float32)
        corrupted = block * (rng.random(block.shape, np.float32) >= self.level)
        corrupted /= 1 - self.level
        return corrupted


class _OnDemand(Sequence[Batch]):
    """Makes the same batch each time that it is asked for, as a line search needs."""

    def __init__(self, rows: Rows, noise: Noise, seed: int) -> None:
        wanted = min(_ENOUGH_ROWS, _MOST_VALUES // rows.width) // len(rows)
        copies = int(np.clip(wanted, 1, _MOST_COPIES)) if noise.level else 1
        self._rows, self._noise, self._seed = rows, noise, seed
        self._slices = rows.slices() * copies
        self._total_weight = rows.weights.sum() * copies

    def __len__(self) -> int:
        return len(self._slices)

    def __getitem__(self, number: Any) -> Any:
        rows, part = self._rows, self._slices[number]
        block = rows.read(part)
        return Batch(
            self._noise.corrupt(block, seed=(self._seed, number)),
            block if rows.targets is None else rows.targets[part],
            (rows.weights[part] / self._total_weight).astype(block.dtype),
        )


def make_batches(rows: Rows, noise: Noise, seed: int = 0) -> Sequence[Batch]:
    """Batches of `rows`, whose targets are the clean inputs if they have no others."""
    batches = _OnDemand(rows, noise, seed)
    if not rows.fits_in_memory:
        return batches
    return list(thread_map(batches.__getitem__, range(len(batches))))
