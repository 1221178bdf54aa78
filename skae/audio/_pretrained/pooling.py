"""From speech to rows: the chunks that go through an encoder, and what is kept of its states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise

import numpy as np
from scipy.signal import butter, sosfilt

from skae._utils.threads import thread_map
from skae._utils.typing import Array
from skae.audio._descriptors.mel import TOP, mel_filters
from skae.audio._descriptors.speech import envelope, isolate_speech, without_pauses
from skae.audio._io.load import RATE
from skae.audio._pretrained.checkpoint import Checkpoint
from skae.audio._pretrained.chunk import Chunk
from skae.audio._pretrained.waveform import WaveformEncoder
from skae.audio._pretrained.whisper import WhisperEncoder

#: Speech is presented at this amplitude, about that of the models' training data.
_AMPLITUDE = 0.1
_LOW_PASS = butter(8, TOP, fs=RATE, output="sos")
#: Longer speech goes through in equal chunks, within Whisper's 30 seconds.
_LONGEST, _SHORTEST = 20 * RATE, RATE // 10


@dataclass(frozen=True)
class Pooling:
    """The definition of a statistic. A released one never changes: stored models use it."""

    cuts_pauses: bool
    #: Frames are weighted by their amplitude to this power.
    exponent: float
    #: Whether each layer but the last gives way to the change from it to the next. All layers
    #: carry the frames' positions, and so the clip's length, which the changes mostly cancel.
    gives_changes: bool

    def sources(self, layers: Sequence[int]) -> list[str]:
        """What each part of a row is taken from, for the features' names."""
        earlier = (f"{a}_to_{b}" if self.gives_changes else a for a, b in pairwise(layers))
        return [f"layer{source}" for source in (*earlier, layers[-1])]

    def row(self, means: Array) -> Array:
        """Join the chosen layers' means."""
        earlier = np.diff(means, axis=0) if self.gives_changes else means[:-1]
        return np.append(earlier, means[-1])


POOLINGS = {
    "mean": Pooling(cuts_pauses=False, exponent=0, gives_changes=False),
    "weighted_mean": Pooling(cuts_pauses=True, exponent=0.5, gives_changes=True),
}


@dataclass(frozen=True)
class Embedder:
    """Prepares each signal by itself, and embeds many together."""

    checkpoint: Checkpoint
    layers: tuple[int, ...]
    pooling: Pooling

    def fetch(self) -> None:
        """Get what the workers would otherwise all fetch at once: the weights and the mel bank."""
        self.checkpoint.fetch(max(self.layers))
        if (shape := self.checkpoint.architecture()).is_whisper:
            mel_filters(shape.n_bands, "whisper")

    def prepare(self, signal: Array) -> Array:
        speech = isolate_speech(signal).samples
        return without_pauses(speech)[0] if self.pooling.cuts_pauses else speech

    def embed(self, speeches: list[Array]) -> list[Array]:
        encoder = _load(self.checkpoint, max(self.layers))
        cut = [np.array_split(speech, -(-len(speech) // _LONGEST)) for speech in speeches]

        def encode(samples: Array) -> tuple[Array, float]:
            return encoder.average(self._chunk(samples))

        parts = list(chain.from_iterable(cut))
        found = iter(list((thread_map if encoder.wants_threads else map)(encode, parts)))
        rows = []
        for chunks in cut:
            means, weights = zip(*islice(found, len(chunks)), strict=True)
            rows.append(self.pooling.row(np.average(means, 0, weights)[list(self.layers)]))
        return rows

    def _chunk(self, speech: Array) -> Chunk:
        padded = np.pad(speech, (0, max(0, _SHORTEST - len(speech))))
        return Chunk(
            sosfilt(_LOW_PASS, padded * _AMPLITUDE).astype(np.float32),
            (envelope(padded) ** self.pooling.exponent).astype(np.float32),
        )


@lru_cache(maxsize=1)
def _load(checkpoint: Checkpoint, depth: int) -> WhisperEncoder | WaveformEncoder:
    kind = WhisperEncoder if checkpoint.architecture().is_whisper else WaveformEncoder
    return kind(checkpoint, depth)
