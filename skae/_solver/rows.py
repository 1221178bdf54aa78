"""Training rows, read a block at a time so that memory stays bounded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import sparse

from skae._utils.threads import one_blas_thread, thread_map
from skae._utils.typing import Array, Matrix

#: A block of this many values stays in a core's cache, yet needs rows enough for fast products.
_CACHED_VALUES, _FEWEST_ROWS, _MOST_ROWS = 1 << 19, 256, 4096
#: No block is larger than this.
_BLOCK_VALUES = 1 << 22
#: Data with up to this many values is prepared once; larger data is prepared at every reading.
_RESIDENT_VALUES = 1 << 26
#: A sample of this size is enough to tell a mean or a magnitude.
FEW_ROWS = 200
#: So many rows are enough for training that only has to find a start.
STARTING_ROWS = 5000


def block_slices(n_rows: int, width: int) -> list[slice]:
    """Equal blocks, and an even number if there are several, so that threads finish together."""
    if not n_rows:
        return [slice(0, 0)]
    most = min(max(_CACHED_VALUES // width, _FEWEST_ROWS), _MOST_ROWS, _BLOCK_VALUES // width) or 1
    step = n_rows if n_rows <= most else ceil(n_rows / (2 * ceil(n_rows / (2 * most))))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def dense(block: Matrix) -> Array:
    return block.toarray() if sparse.issparse(block) else np.asarray(block)


def map_blocks(function: Callable[[Array], Array], X: Matrix, dtype: type | None = None) -> Array:
    """Apply a function of dense rows to all of `X`."""
    if X.shape[0] == 1:  # which takes less time than sharing it out would
        return np.ascontiguousarray(function(dense(X)), dtype)
    return _gather(lambda rows: function(dense(X[rows])), block_slices(*X.shape), dtype)


@one_blas_thread()  # for the first block too, which is worked on ahead of the others
def _gather(function: Callable[[slice], Array], slices: list[slice], dtype: type | None) -> Array:
    """Stack the function's results, without ever holding them twice."""
    first = function(slices[0])
    if len(slices) == 1:
        return np.ascontiguousarray(first, dtype)
    result = np.empty((slices[-1].stop, *first.shape[1:]), dtype or first.dtype)

    def fill(rows: slice) -> None:
        result[rows] = function(rows) if rows.start else first

    list(thread_map(fill, slices))
    return result


@dataclass(frozen=True)
class Rows:
    """The rows `index` of `X`, seen through `steps`, with their weights and targets."""

    X: Matrix
    index: Array | None
    weights: Array
    targets: Array | None = None
    steps: tuple[Callable[[Array], Array], ...] = ()

    @classmethod
    def of(cls, X: Matrix, weights: Array | None = None, targets: Array | None = None) -> "Rows":
        """Drop rows of no weight and, unless `X` is large, merge equal rows and sort them.

        Rounding and random corruption then see the same data whatever the order of the rows,
        and whether a row is repeated or weighted, so they give the very same model.
        """
        weights = np.ones(X.shape[0]) if weights is None else weights
        index = np.flatnonzero(weights)
        weights = weights[index]
        if len(index) * X.shape[1] <= _RESIDENT_VALUES:
            keys = map_blocks(_fingerprints, X)[index]
            if targets is not None:
                keys += np.uint64(3) * _fingerprints(targets[index].reshape(len(index), -1))
            _, first, group = np.unique(keys, return_index=True, return_inverse=True)
            order = np.lexsort((weights, group))
            index, weights = index[first], np.bincount(group[order], weights[order])
        return cls(X, index, weights, None if targets is None else targets[index])

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        return int(self.read(slice(0, 1)).shape[1])

    @property
    def fits_in_memory(self) -> bool:
        """Whether a dense copy may be kept. Of sparse data, that is one block at most."""
        stays_sparse = sparse.issparse(self.X) and self.width >= self.X.shape[1]
        return len(self) * self.width <= (_BLOCK_VALUES if stays_sparse else _RESIDENT_VALUES)

    def read(self, rows: slice | Array) -> Array:
        block = dense(self.X[rows if self.index is None else self.index[rows]])
        for step in self.steps:
            block = step(block)
        return block

    def slices(self) -> list[slice]:
        return block_slices(len(self), max(self.X.shape[1], self.width))

    def map(self, function: Callable[[Array, Array], Array]) -> Iterator[Array]:
        """Yield a function of each block and its weights."""
        return thread_map(lambda rows: function(self.read(rows), self.weights[rows]), self.slices())

    def through(self, step: Callable[[Array], Array]) -> "Rows":
        """The same rows after one more step, which is taken at once if they fit in a block."""
        rows = replace(self, steps=(*self.steps, step))
        if len(self) * max(self.X.shape[1], rows.width) > _BLOCK_VALUES:
            return rows
        return Rows(_gather(rows.read, rows.slices(), None), None, self.weights, self.targets)

    def prepared(self, dtype: type) -> "Rows":
        """The same rows in `dtype`, with the steps applied once if the result may be kept."""
        if not self.fits_in_memory:
            return replace(self, steps=(*self.steps, lambda block: block.astype(dtype, copy=False)))
        if self.index is None and not self.steps and self.X.dtype == dtype:
            return self
        return Rows(_gather(self.read, self.slices(), dtype), None, self.weights, self.targets)

    def in_memory(self) -> Array:
        """All the rows in single precision. See `most_rows`."""
        return _gather(self.read, self.slices(), np.float32)

    def thinned(self, size: int) -> "Rows":
        """At most `size` rows to stand for all, chosen at equal steps of their summed weights."""
        if len(self) <= size:
            return self
        totals = np.cumsum(self.weights)
        step = totals[-1] / size
        hits = np.searchsorted(totals, step * (np.arange(size) + 0.5))
        chosen, counts = np.unique(hits, return_counts=True)
        return replace(self.take(chosen), weights=step * counts)

    def split(self, most: int, strata: Array | None = None) -> tuple["Rows", "Rows"]:
        """Rows to train on, and a fifth to hold out, or `most` if that is fewer.

        The held-out rows are spread evenly over the values of `strata`. The first row of each
        integer value is kept for training, so that no class is missing there.
        """
        step = max(5, ceil(len(self) / most))
        order = np.arange(len(self)) if strata is None else np.argsort(strata, kind="stable")
        is_held = np.zeros(len(self), bool)
        is_held[order[step - 1 :: step]] = True
        if strata is not None and strata.dtype.kind == "i":
            is_held[np.unique(strata, return_index=True)[1]] = False
        return self.take(np.flatnonzero(~is_held)), self.take(np.flatnonzero(is_held))

    def take(self, chosen: Array) -> "Rows":
        return replace(
            self,
            index=chosen if self.index is None else self.index[chosen],
            weights=self.weights[chosen],
            targets=None if self.targets is None else self.targets[chosen],
        )

    def sampled(self, size: int) -> "Rows":
        """Thinned to `size` rows, or to as many as one block may hold."""
        return self.thinned(min(size, max(16, _BLOCK_VALUES // self.X.shape[1])))

    def sample(self, size: int = 1000, dtype: type = np.float64) -> tuple[Array, Array]:
        """Evenly spread rows, and their weights, which sum to 1."""
        rows = self.sampled(size)
        weights = rows.weights / rows.weights.sum()
        return rows.read(slice(None)).astype(dtype, copy=False), weights.astype(dtype)


def count_rows(weights: Array) -> float:
    """How many rows these stand for. Weights are copies, unless their mean is below 1."""
    return float(max(len(weights), weights.sum()))


def most_rows(rows: Rows) -> int:
    """How many of these a method may take that needs them in memory, and a few copies of them."""
    return max(16, _RESIDENT_VALUES // 4 // rows.width)


def digests(X: Matrix) -> Array:
    """48 bits for each row, by which it can be recognised in either precision."""
    with np.errstate(over="ignore"):
        return map_blocks(lambda block: _fingerprints(block.astype(np.float32)), X) >> np.uint64(16)


def _fingerprints(block: Array) -> Array:
    """A 64-bit hash of each row's values."""
    bits = np.add(block, 0.0, dtype=np.float64, order="C").view(np.uint64)  # -0.0 becomes 0.0
    bits ^= bits >> np.uint64(32)
    return np.einsum("ij,j->i", bits, np.random.PCG64(0).random_raw(bits.shape[1]) | np.uint64(1))
