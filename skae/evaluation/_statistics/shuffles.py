"""Labels that mean nothing, in a study that is otherwise the same.

The clips of one speaker and one label are alike, so they keep a label in common. What a shuffle
destroys is only what could carry over from one speaker to the next.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from skae._utils.typing import Array
from skae.evaluation._statistics.metrics import group_means


@dataclass(frozen=True)
class Shuffles:
    #: One row a shuffle.
    labels: Array
    #: The logarithm of how many different shuffles there are.
    log_count: float
    #: How many of them only give the labels other names, which a refitted model cannot notice.
    n_renamings: int

    def smallest_p(self, refitted: bool) -> float:
        return math.exp(min(0, (math.log(self.n_renamings) if refitted else 0) - self.log_count))


def shuffle_classes(
    truth: Array, speakers: Array, count: int, rng: np.random.Generator
) -> Shuffles:
    """Speakers with equally many labels swap their sets, and hand them out in a new order.

    If each speaker has one label, that permutes the speakers. If each has all, it renames each
    speaker's labels.
    """
    n_classes = truth.max() + 1
    cells, cell_of_row = np.unique(speakers * n_classes + truth, return_inverse=True)
    owners, labels = np.divmod(cells, n_classes)
    sizes, log_count = np.bincount(owners)[owners], 0.0
    shuffled = np.empty((count, len(cells)), np.min_scalar_type(n_classes))
    for size in np.unique(sizes):
        sets = labels[sizes == size].reshape(-1, size).astype(shuffled.dtype)
        swapped = sets[_orders(len(sets), count, rng)]
        shuffled[:, sizes == size] = rng.permuted(swapped, axis=2).reshape(count, -1)
        log_count += _log_orders(map(tuple, sets.tolist())) + len(sets) * math.lgamma(size + 1)
    alike = Counter(np.bincount(labels).tolist()).values()
    return Shuffles(shuffled[:, cell_of_row], log_count, math.prod(map(math.factorial, alike)))


def shuffle_ratings(
    truth: Array, speakers: Array, count: int, rng: np.random.Generator
) -> Shuffles:
    """Speakers swap their mean ratings, and half have their ups and downs turned over."""
    truth = truth - (centre := truth.mean())
    means = group_means(truth, speakers)
    within, tiny = truth - means[speakers], 1e-9 * truth.std() or 1
    signs = rng.choice([-1, 1], (count, len(means)))
    labels = centre + means[_orders(len(means), count, rng)][:, speakers]
    labels += signs[:, speakers] * within
    n_varying = len(np.unique(speakers[np.abs(within) > tiny]))
    levels = np.sort(np.round(means / tiny))
    symmetric = np.allclose(levels + levels[::-1], levels[0] + levels[-1], atol=4)
    return Shuffles(labels, _log_orders(levels.tolist()) + n_varying * math.log(2), 1 + symmetric)


def _orders(length: int, count: int, rng: np.random.Generator) -> Array:
    return rng.permuted(np.tile(np.arange(length, dtype=np.int32), (count, 1)), axis=1)


def _log_orders(items: Iterable[Hashable]) -> float:
    """The logarithm of the number of ways to line up items of which some are equal."""
    counts = Counter(items).values()
    return math.lgamma(sum(counts) + 1) - sum(math.lgamma(count + 1) for count in counts)
