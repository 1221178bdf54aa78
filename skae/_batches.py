"""Rows to the batches that an objective reads, corrupted if the training denoises."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skae._objectives import Batch
from skae._parameters import check_choice, check_number
from skae._rows import Rows
from skae._typing import Array

#: Few rows are corrupted in several copies, so that a network cannot learn one draw by heart.
_ENOUGH_ROWS, _MOST_COPIES, _MOST_VALUES = 4000, 16, 1 << 24


@dataclass(frozen=True)
class Noise:
    level: float = 0.0
    kind: str = "masking"

    @classmethod
    def checked(cls, level: Any, kind: Any) -> "Noise":
        check_number("noise", level, 0)
        check_choice("noise_type", kind, ["masking", "gaussian"])
        if kind == "masking" and level >= 1:
            raise ValueError(f"noise is the share of inputs masked, so below 1; got {level}.")
        return cls(float(level), kind)

    def corrupt(self, block: Array, rng: np.random.Generator) -> Array:
        """Return a corrupted copy, whose expectation is `block`."""
        if self.kind == "gaussian":
            return block + self.level * rng.standard_normal(block.shape, np.float32)
        corrupted = block * (rng.random(block.shape, np.float32) >= self.level)
        corrupted /= 1 - self.level
        return corrupted


@dataclass(frozen=True)
class _Stream:
    """Yields the same batches at every reading, as a line search needs."""

    rows: Rows
    noise: Noise
    seed: int

    def __iter__(self) -> Iterator[Batch]:
        rows, rng = self.rows, np.random.default_rng(self.seed)
        wanted = min(_ENOUGH_ROWS, _MOST_VALUES // rows.width) // len(rows)
        copies = int(np.clip(wanted, 1, _MOST_COPIES)) if self.noise.level else 1
        total = rows.weights.sum() * copies
        for part, block in rows.blocks():
            targets = block if rows.targets is None else rows.targets[part]
            weights = (rows.weights[part] / total).astype(block.dtype)
            for _ in range(copies):
                inputs = self.noise.corrupt(block, rng) if self.noise.level else block
                yield Batch(inputs, targets, weights)


def make_batches(rows: Rows, noise: Noise, seed: int = 0) -> Iterable[Batch]:
    """Batches of `rows`, whose targets are the clean inputs if they have no others."""
    stream = _Stream(rows, noise, seed)
    return list(stream) if rows.fits_in_memory else stream
