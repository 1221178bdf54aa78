"""L-BFGS without bounds, in the precision of its start.

SciPy's works in double precision and is built for bounds. On a wide layer, its own work takes as
long as the loss and its gradient do.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array

#: Gives the loss at a point, and its gradient in a new array.
Loss = Callable[[Array], tuple[float, Array]]

#: Steps to remember. After preconditioning, more gain little.
_MEMORY = 4
#: Wolfe's conditions. A step gains this share of what the slope promised, at least, and leaves
#: at most this share of the slope. On a parabola, the two allow as much overshoot as shortfall.
_LEAST_GAIN, _MOST_SLOPE = 0.05, 0.9
_MOST_TRIALS = 20
#: A step that was too short grows so many times.
_GROWTH = 5


class _Step(NamedTuple):
    move: Array
    #: The gradient's change along the move, and the dot product of the two.
    change: Array
    curvature: float


class _Trial(NamedTuple):
    length: float
    loss: float
    slope: float


def descend(function: Loss, point: Array) -> Iterator[Array]:
    """Yield the start and then each better point, until rounding hides the way down.

    Each point is the last at which `function` was called.
    """
    loss, gradient = function(point)
    memory: deque[_Step] = deque(maxlen=_MEMORY)
    while True:
        yield point
        found = _search_line(function, point, loss, gradient, _direction(gradient, memory))
        if found is None:
            return
        move, change = found[0] - point, found[2] - gradient
        if (curvature := float(move @ change)) > 0 and change @ change > 0:
            memory.append(_Step(move, change, curvature))
        point, loss, gradient = found


def _direction(gradient: Array, memory: Sequence[_Step]) -> Array:
    """The two-loop recursion. With nothing remembered, it is straight downhill, of length 1."""
    direction, shares = -gradient, []
    if not memory:
        return direction / (np.linalg.norm(direction) or 1)
    for move, change, curvature in reversed(memory):
        shares.append(float(move @ direction) / curvature)
        direction -= shares[-1] * change
    latest = memory[-1]
    direction *= latest.curvature / float(latest.change @ latest.change)
    for (move, change, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += (share - float(change @ direction) / curvature) * move
    return direction


def _search_line(
    function: Loss, start: Array, loss: float, gradient: Array, direction: Array
) -> tuple[Array, float, Array] | None:
    """A point that meets Wolfe's weak conditions, which suit a loss with kinks too.

    It comes with its loss and its gradient.
    """
    origin = short = _Trial(0.0, loss, float(gradient @ direction))
    long, length = None, 1.0
    for _ in range(_MOST_TRIALS):
        if not origin.loss + length * origin.slope < origin.loss:
            break
        point = start + length * direction
        loss, gradient = function(point)
        trial = _Trial(length, loss, float(gradient @ direction))
        if not loss < origin.loss + _LEAST_GAIN * length * origin.slope:  # or it is NaN
            long = trial
        elif trial.slope < _MOST_SLOPE * origin.slope:
            short = trial
        else:
            return point, loss, gradient
        length = _between(short, long) if long else _GROWTH * length
    return None


def _between(short: _Trial, long: _Trial) -> float:
    """Where the parabola through both losses and the first slope is lowest, but off the ends."""
    width = long.length - short.length
    promised = -short.slope * width
    shortfall = long.loss - short.loss + promised
    share = promised / (2 * shortfall) if 0 < shortfall < math.inf else 0
    return short.length + width * min(max(share, 0.1), 0.9)
