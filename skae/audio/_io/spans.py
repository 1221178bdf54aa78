"""Many stretches of one source, each as one channel at one rate, from one pass over it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

import numpy as np
import soxr

from skae._utils.typing import Array
from skae.audio._io.clips import Clip
from skae.audio._io.errors import SilenceError, UnusableError
from skae.audio._io.sources import check_length, check_within, open_clip
from skae.audio._io.stream import Block, Stream

#: By number of channels, which can change within a file: 1 or -1 for each channel.
Polarity = Mapping[int, Array]
#: Channels cancel if turning some of them over multiplies the power of their mean by this much.
#: Two equally loud ones then correlate below -0.6, which two microphones in a room do not.
_CANCELLATION = 4


def read_spans(
    source: Clip | Stream, spans: Sequence[tuple[float, float]], rate: int
) -> Iterator[tuple[int, Array | UnusableError]]:
    """Each span's position with its samples or its fault, as decoding reaches the span's end.

    The source is decoded once, and only the spans under way are held. If channels turn out to
    cancel, it is gone through once more for all the spans in which they do. A stream must allow it.
    """
    again = {}
    for at, mix in _fill(source, {at: _Mixdown(*x, rate, {}) for at, x in enumerate(spans)}):
        if polarity := mix.reversed_channels():
            again[at] = _Mixdown(*spans[at], rate, polarity)
        else:
            yield at, mix.result()
        del mix  # it may be hours long
    yield from ((at, mix.result()) for at, mix in _fill(source, again))


class _Mixdown:
    """Averages and resamples a span a block at a time, so that only the result is held."""

    def __init__(self, start: float, end: float, rate: int, polarity: Polarity) -> None:
        self.start, self.end, self._polarity = start, end, polarity
        self.fault: UnusableError | None = None
        self._rate = self._source_rate = rate
        self._resampler: soxr.ResampleStream | None = None
        self._samples = bytearray()  # grows in place, where joining a list needs twice the room
        self._seconds, self._lowest, self._highest = 0.0, np.inf, -np.inf
        self._scatter: dict[int, Array] = {}

    def add(self, block: Block) -> None:
        """Append what falls in the span."""
        edges = (np.array([self.start, self.end]) - block.start) * block.rate
        samples = block.samples[slice(*edges.round().clip(0, len(block.samples)).astype(int))]
        n_frames, n_channels = samples.shape
        if not n_frames:
            return
        if not np.isfinite(samples).all():
            raise UnusableError("it has NaN or infinite samples")
        self._seconds += n_frames / block.rate
        check_length(self._seconds)
        if block.rate != self._source_rate:
            self._flush()
            self._source_rate = block.rate
            if block.rate != self._rate:
                self._resampler = soxr.ResampleStream(block.rate, self._rate, 1)
        if n_channels > 1:
            channels = np.array(samples[::5].T, float, order="C")  # a fifth of them is enough
            channels -= channels.mean(axis=1, keepdims=True)
            self._scatter[n_channels] = self._scatter.get(n_channels, 0) + channels @ channels.T
        weights = np.full(n_channels, 1 / n_channels, np.float32)
        mono = samples.dot(weights * self._polarity.get(n_channels, 1))  # @ is slow on one column
        self._lowest, self._highest = min(mono.min(), self._lowest), max(mono.max(), self._highest)
        mono = self._resampler.resample_chunk(mono) if self._resampler else mono
        self._samples += mono.data

    def reversed_channels(self) -> Polarity:
        """The polarity to mix again with, if some channels are wired the other way round."""
        found = {}
        for n_channels, scatter in self._scatter.items():
            with_loudest = scatter[scatter.diagonal().argmax()]
            signs = np.where(with_loudest < 0, -1, 1).astype(np.float32)
            if signs @ scatter @ signs > _CANCELLATION * max(scatter.sum(), 0):
                found[n_channels] = signs * signs[0]
        return {} if self.fault else found

    def result(self) -> Array | UnusableError:
        self._flush()
        if self.fault or not self._samples:
            return self.fault or UnusableError("it has no samples")
        if self._lowest == self._highest:
            return SilenceError("it is digital silence")
        return np.frombuffer(self._samples, np.float32)

    def _flush(self) -> None:
        if self._resampler:
            rest = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
            self._samples += rest.tobytes()
            self._resampler = None


def _fill(source: Clip | Stream, mixes: dict[int, _Mixdown]) -> Iterator[tuple[int, _Mixdown]]:
    """One pass, which hands each block to the `mixes`, and takes out those that are done."""
    if not mixes:
        return
    waiting = sorted(mixes, key=lambda at: (mixes[at].start, mixes[at].end), reverse=True)
    active, reached, fault = [], 0.0, None
    try:
        with nullcontext(source) if isinstance(source, Stream) else open_clip(source) as stream:
            for block in stream.blocks(mixes[waiting[-1]].start):
                reached = block.end
                while waiting and mixes[waiting[-1]].start < reached:
                    active.append(waiting.pop())
                for at in active:
                    try:
                        check_length(min(mixes[at].end, stream.seconds or 0) - mixes[at].start)
                        mixes[at].add(block)
                    except UnusableError as error:
                        mixes[at].fault = error.with_traceback(None)  # which holds the samples
                    if mixes[at].fault or mixes[at].end <= reached:
                        yield at, mixes.pop(at)
                active = [at for at in active if at in mixes]
                if not mixes:
                    return
            reached = reached or stream.seconds or 0.0
    except UnusableError as error:
        fault = error
    for at in list(mixes):
        try:
            check_within(mixes[at].start, mixes[at].end, reached)
        except UnusableError as error:
            mixes[at].fault = error
        mixes[at].fault = fault or mixes[at].fault
        yield at, mixes.pop(at)
