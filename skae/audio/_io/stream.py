"""What every decoder gives: an open recording, to be read a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array

BLOCK_FRAMES = 1 << 17


class Block(NamedTuple):
    """Float32 samples of shape (frames, channels), which begin `start` seconds into a recording.

    The rate and the number of channels change where two files were joined.
    """

    samples: Array
    rate: int
    start: float
    #: Whether the samples are zeros that stand where nothing was recorded.
    is_gap: bool = False

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate


@dataclass(frozen=True)
class Stream:
    """An open recording, of which either `blocks` or `length` may be called once."""

    rate: int
    codec: str
    #: From the header, which may be guessing.
    seconds: float | None
    #: All blocks to the end, from one that begins no later than the given second.
    blocks: Callable[[float], Iterator[Block]]
    #: The length in seconds, found without decoding.
    length: Callable[[], float]
    is_compressed: bool = False


def as_floats(samples: Array) -> Array:
    """Samples of any type as a new float32 array, with full scale at 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    full_scale = 2.0 ** (8 * samples.itemsize - 1)
    centred = samples - full_scale if samples.dtype.kind == "u" else samples
    return centred.astype(np.float32) / full_scale
