"""A recording as a small picture."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from skae._utils.parameters import check_number
from skae._utils.stored import stored
from skae._utils.typing import Array
from skae.audio._descriptors.frames import decibels, frames, power_spectrum
from skae.audio._descriptors.mel import N_FFT, mel_filters
from skae.audio._descriptors.spectrum import WINDOW
from skae.audio._descriptors.speech import isolate_speech
from skae.audio._extract import Measure
from skae.audio._io.load import RATE
from skae.audio._transformer import ClipTransformer

#: Decibels, relative to the speech's level, that map to 0 and to 1.
_BLACK, _WHITE = -60, 10
_BLOCK = 4096


@stored("skae.audio.LogMelPatch", fitted=["feature_names_", "has_speakers_"])
class LogMelPatch(ClipTransformer):
    """Each recording as a log-mel image of fixed size, with values in [0, 1].

    Choose it to follow a recipe for images, such as MATLAB's 784 → 100 → 50, or to see the
    weights as pictures. It tells emotions apart far less well than the other transformers.

    The trimmed speech is stretched or squeezed to `n_frames` columns, so nothing is cut off.
    A row reshaped to ``(n_mels, n_frames)`` has the lowest band first.

    Parameters
    ----------
    n_mels : int, default=28
        Bands from 50 Hz to 7 kHz; at most 64. Another number than 28 or 32 takes a few seconds
        more at first use, to load librosa.
    n_frames : int, default=28
        Steps in time.
    sample_rate : int, default=16000
        The rate of signals that are passed without one. Files state their own.
    cache : bool, default=True
        Whether to keep each row on disk, by content and settings. See :func:`cache_directory`.
    n_jobs : int, optional
        Recordings to work on at once; -1 uses all cores.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    feature_names_ : list of str
        The features that this transformer gives, even after later releases add more.
    has_speakers_ : bool
        Whether `X` has a column of speakers to pass on.

    See Also
    --------
    AcousticFeatures : The default description of a recording.
    skae.plotting.WeightsDisplay : Draws a network's weights as such pictures.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import LogMelPatch
    >>> hiss = np.random.default_rng(0).standard_normal(16_000)
    >>> LogMelPatch().fit_transform([hiss]).shape
    (1, 784)
    """

    def __init__(
        self,
        n_mels: int = 28,
        n_frames: int = 28,
        *,
        sample_rate: int = RATE,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_mels = n_mels
        self.n_frames = n_frames
        self.sample_rate = sample_rate
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _measured_names(self) -> Sequence[str]:
        check_number("n_mels", self.n_mels, 1, 64, integer=True)
        check_number("n_frames", self.n_frames, 1, 1000, integer=True)
        return [
            f"mel{band + 1}of{self.n_mels}.frame{frame + 1}of{self.n_frames}"
            for band in range(self.n_mels)
            for frame in range(self.n_frames)
        ]

    def _make_measure(self) -> Measure:
        return partial(_measure, filters=mel_filters(self.n_mels), n_frames=self.n_frames)


def _measure(signal: Array, filters: Array, n_frames: int) -> Array:
    framed = frames(isolate_speech(signal).samples, WINDOW)
    blocks = (framed[start : start + _BLOCK] for start in range(0, len(framed), _BLOCK))
    levels = decibels(np.vstack([power_spectrum(block, N_FFT) @ filters for block in blocks]))
    levels = ((levels - _BLACK) / (_WHITE - _BLACK)).clip(0, 1)
    # A column is the mean over its stretch of time: a difference of the running total.
    totals = np.pad(levels.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    edges = np.linspace(0, len(levels), n_frames + 1)
    at_edges = [np.interp(edges, np.arange(len(totals)), band) for band in totals.T]
    return (np.diff(at_edges) / edges[1]).clip(0, 1).ravel()
