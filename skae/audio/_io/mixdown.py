"""Blocks of any rate and number of channels to one channel at one rate."""

from collections.abc import Mapping

import numpy as np
import soxr

from skae._utils.typing import Array
from skae.audio._io.errors import SilenceError, UnusableError

#: By number of channels, which can change within a file: 1 or -1 for each channel.
Polarity = Mapping[int, Array]
#: Channels cancel if turning some of them over multiplies the power of their mean by this much.
#: Two equally loud ones then correlate below -0.6, which two microphones in a room do not.
_CANCELLATION = 4


class Mixdown:
    """Averages and resamples a block at a time, so that only the result is held."""

    def __init__(self, rate: int, polarity: Polarity) -> None:
        self.seconds = 0.0
        self._rate = self._source_rate = rate
        self._polarity = polarity
        self._resampler: soxr.ResampleStream | None = None
        self._samples = bytearray()  # grows in place, where joining a list needs twice the room
        self._lowest, self._highest = np.inf, -np.inf
        self._scatter: dict[int, Array] = {}

    def add(self, block: Array, rate: int) -> None:
        """Append samples of shape (frames, channels)."""
        if not np.isfinite(block).all():
            raise UnusableError("it has NaN or infinite samples")
        if rate != self._source_rate:
            self._flush()
            self._source_rate = rate
            if rate != self._rate:
                self._resampler = soxr.ResampleStream(rate, self._rate, 1)
        n_frames, n_channels = block.shape
        self.seconds += n_frames / rate
        if n_channels > 1:
            channels = np.array(block[::5].T, np.float64, order="C")  # a sample of them is enough
            channels -= channels.mean(axis=1, keepdims=True)
            self._scatter[n_channels] = self._scatter.get(n_channels, 0) + channels @ channels.T
        weights = np.full(n_channels, 1 / n_channels, np.float32)
        mono = block.dot(weights * self._polarity.get(n_channels, 1))  # @ is slow on one column
        self._lowest, self._highest = (
            mono.min(initial=self._lowest),
            mono.max(initial=self._highest),
        )
        self._samples += (
            self._resampler.resample_chunk(mono) if self._resampler else mono
        ).tobytes()

    def reversed_channels(self) -> Polarity:
        """The polarity to mix again with, if some channels are wired the other way round."""
        found = {}
        for n_channels, scatter in self._scatter.items():
            with_loudest = scatter[scatter.diagonal().argmax()]
            signs = np.where(with_loudest < 0, -1, 1).astype(np.float32)
            if signs @ scatter @ signs > _CANCELLATION * max(scatter.sum(), 0):
                found[n_channels] = signs * signs[0]
        return found

    def signal(self) -> Array:
        self._flush()
        if not self._samples:
            raise UnusableError("it has no samples")
        if self._lowest == self._highest:
            raise SilenceError("it is digital silence")
        return np.frombuffer(self._samples, np.float32)

    def _flush(self) -> None:
        if self._resampler:
            rest = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
            self._samples += rest.tobytes()
            self._resampler = None
