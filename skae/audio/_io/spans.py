"""Many stretches of one source, from one pass over it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.clips import Clip
from skae.audio._io.errors import UnusableError
from skae.audio._io.mixdown import Mixdown, Polarity
from skae.audio._io.sources import check_length, check_span, check_within, open_clip
from skae.audio._io.stream import Stream

_AS_WIRED: Polarity = {}


def read_spans(
    source: Clip | Stream, spans: Sequence[tuple[float, float]], rate: int
) -> Iterator[tuple[int, Array | UnusableError]]:
    """Each span's position with its samples or its fault, as decoding reaches the span's end.

    The source is decoded once, and only the spans under way are held. If channels turn out to
    cancel, it is gone through once more for all the spans in which they do. A stream must allow it.
    """
    again = {}
    for at, result in _mix(source, spans, rate, dict.fromkeys(range(len(spans)), _AS_WIRED)):
        if isinstance(result, Mixdown) and (polarity := result.reversed_channels()):
            again[at] = polarity
        else:
            yield at, _finish(result)
        del result  # it may be hours long
    for at, result in _mix(source, spans, rate, again) if again else ():
        yield at, _finish(result)


def _finish(result: Mixdown | UnusableError) -> Array | UnusableError:
    try:
        return result.signal() if isinstance(result, Mixdown) else result
    except UnusableError as error:
        return error


def _mix(
    source: Clip | Stream,
    spans: Sequence[tuple[float, float]],
    rate: int,
    wanted: Mapping[int, Polarity],
) -> Iterator[tuple[int, Mixdown | UnusableError]]:
    """One pass over the source, which hands each block to the wanted spans that it falls in."""
    waiting = sorted(wanted, key=spans.__getitem__, reverse=True)
    active: dict[int, Mixdown] = {}
    reached = 0.0
    try:
        with nullcontext(source) if isinstance(source, Stream) else open_clip(source) as stream:
            for block in stream.blocks(spans[waiting[-1]][0]):
                samples, reached = block.samples, block.end
                while waiting and spans[waiting[-1]][0] < reached:
                    at = waiting.pop()
                    active[at] = Mixdown(rate, wanted[at])
                for at in list(active):
                    edges = (np.array(spans[at]) - block.start) * block.rate
                    first, last = edges.round().clip(0, len(samples)).astype(int)
                    try:
                        check_span(*spans[at], stream)
                        if first < last:
                            active[at].add(samples[first:last], block.rate)
                        check_length(active[at].seconds)
                    except UnusableError as error:
                        del active[at]
                        yield at, error
                        continue
                    if spans[at][1] <= reached:
                        yield at, active.pop(at)
                if not (active or waiting):
                    return
            reached = reached or stream.seconds or 0.0
    except UnusableError as error:
        yield from ((at, error) for at in [*active, *waiting])
        return
    for at in [*active, *waiting]:
        try:
            check_within(*spans[at], reached)
        except UnusableError as error:
            yield at, error
        else:
            yield at, active.pop(at, Mixdown(rate, _AS_WIRED))
