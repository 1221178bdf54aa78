"""From speech to rows: the chunks that go through an encoder, and what is kept of its states."""

from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from skae._utils.threads import thread_map
from skae._utils.typing import Array
from skae.audio._descriptors.mel import TOP, mel_filters
from skae.audio._descriptors.speech import envelope, isolate_speech, without_pauses
from skae.audio._io.load import RATE
from skae.audio._pretrained.checkpoint import Checkpoint
from skae.audio._pretrained.waveform import WaveformEncoder
from skae.audio._pretrained.whisper import WhisperEncoder

#: Speech is presented at this amplitude, about that of the models' training data.
_AMPLITUDE = 0.1
#: Longer speech goes through in equal chunks, within Whisper's 30 seconds.
_LONGEST, _SHORTEST = 20 * RATE, RATE // 10


class Embedder(NamedTuple):
    """Prepares each signal by itself, and embeds many together."""

    checkpoint: Checkpoint
    layers: tuple[int, ...]
    #: Whether pauses are cut out, frames count by the root of their amplitude, and each layer but
    #: the last gives way to the change from it to the next. All layers carry the frames' positions,
    #: and so the clip's length, which the changes mostly cancel. Stored models use both kinds.
    is_weighted: bool

    def sources(self) -> list[str]:
        """What each part of a row is taken from, for the features' names."""
        earlier = (f"{a}_to_{b}" if self.is_weighted else a for a, b in pairwise(self.layers))
        return [f"layer{source}" for source in (*earlier, self.layers[-1])]

    def fetch(self) -> None:
        """Get what the workers would otherwise all fetch at once: the weights and the mel bank."""
        self.checkpoint.fetch(max(self.layers))
        if (shape := self.checkpoint.architecture()).is_whisper:
            mel_filters(shape.n_bands, "whisper")

    def prepare(self, signal: Array) -> Array:
        speech = isolate_speech(signal).samples
        return without_pauses(speech)[0] if self.is_weighted else speech

    def embed(self, speeches: list[Array]) -> list[Array]:
        from scipy.signal import butter, sosfilt  # slow to import, and only needed here

        encoder = _load(self.checkpoint, max(self.layers))
        low_pass = butter(8, TOP, fs=RATE, output="sos")

        def encode(chunk: Array) -> tuple[Array, float]:
            chunk = np.pad(chunk, (0, max(0, _SHORTEST - len(chunk))))
            emphasis = (envelope(chunk) ** (0.5 if self.is_weighted else 0)).astype(np.float32)
            return encoder.average(
                sosfilt(low_pass, chunk * _AMPLITUDE).astype(np.float32),
                lambda n_frames: emphasis[np.arange(n_frames) * len(emphasis) // n_frames],
            )

        cut = [np.array_split(speech, -(-len(speech) // _LONGEST)) for speech in speeches]
        found = iter(list((thread_map if encoder.wants_threads else map)(encode, [*chain(*cut)])))
        rows = []
        for chunks in cut:
            means, weights = zip(*islice(found, len(chunks)), strict=True)
            states = np.average(means, 0, weights)[list(self.layers)]
            earlier = np.diff(states, axis=0) if self.is_weighted else states[:-1]
            rows.append(np.append(earlier, states[-1]))
        return rows


@lru_cache(maxsize=1)
def _load(checkpoint: Checkpoint, depth: int) -> WhisperEncoder | WaveformEncoder:
    kind = WhisperEncoder if checkpoint.architecture().is_whisper else WaveformEncoder
    return kind(checkpoint, depth)
