"""Opening a file or a signal, and the limits on what is read from it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skae.audio._io.clips import Clip, Signal, channel_of, span, whole
from skae.audio._io.decode import open_stream
from skae.audio._io.errors import UnusableError
from skae.audio._io.stream import BLOCK_FRAMES, Block, Stream, as_floats

MAX_SECONDS = 2 * 3600
#: A segment may end this long after its file does: times are rounded, and codecs drop a frame.
END_SLACK = 0.1
_MAX_CHANNELS = 32
RATES = (1_000, 768_000)


@contextmanager
def open_clip(clip: Clip) -> Iterator[Stream]:
    """Open the file or signal that holds a clip."""
    source = whole(clip)
    opened = open_stream(source) if isinstance(source, Path) else nullcontext(_as_stream(source))
    with opened as stream:
        _check_rate(stream.rate)
        yield _one_channel(stream, channel) if (channel := channel_of(clip)) else stream


def _one_channel(stream: Stream, channel: int) -> Stream:
    def blocks(start: float) -> Iterator[Block]:
        for block in stream.blocks(start):
            if (n_channels := block.samples.shape[1]) >= channel:
                yield block._replace(samples=block.samples[:, channel - 1 : channel])
            elif block.is_gap:
                yield block._replace(samples=block.samples[:, :1])
            else:
                raise UnusableError(f"it has no channel {channel}, but only {n_channels}")

    return replace(stream, blocks=blocks)


def check_header(clip: Clip) -> None:
    """Refuse what can be ruled out without reading the samples."""
    with open_clip(clip) as stream:
        check_span(*span(clip), stream)


def check_span(start: float, end: float, stream: Stream) -> None:
    check_length(min(end, stream.seconds or 0) - start)


def check_within(start: float, end: float, seconds: float) -> None:
    if 0 < start >= seconds or seconds + END_SLACK < end < math.inf:
        raise UnusableError(f"it lies past the end of the file, which lasts {seconds:.2f} s")


def check_length(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise UnusableError(
            f"it is longer than the limit of {MAX_SECONDS // 3600} hours; split it into parts"
        )


def _check_rate(rate: Any) -> None:
    if not (isinstance(rate, int | float | np.number) and RATES[0] <= rate <= RATES[1]):
        raise UnusableError(
            f"its sample rate, {rate!r}, is not between {RATES[0]} and {RATES[1]} Hz"
        )


def _as_stream(signal: Signal) -> Stream:
    _check_rate(signal.rate)
    samples = np.asarray(signal.samples)
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
        raise UnusableError("it is neither a path nor a 1-D or 2-D array of real numbers")
    if not samples.size:
        raise UnusableError("it has no samples")
    samples = samples.reshape(len(samples), -1)
    if samples.shape[0] < samples.shape[1]:
        samples = samples.T
    if samples.shape[1] > _MAX_CHANNELS:
        raise UnusableError(f"its shape, {samples.shape}, means over {_MAX_CHANNELS} channels")
    rate, seconds = signal.rate, len(samples) / signal.rate

    def blocks(_: float) -> Iterator[Block]:
        for at in range(0, len(samples), BLOCK_FRAMES):
            yield Block(as_floats(samples[at : at + BLOCK_FRAMES]), rate, at / rate)

    return Stream(rate, samples.dtype.name, seconds, blocks, lambda: seconds)
