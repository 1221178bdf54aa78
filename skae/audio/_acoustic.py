"""The hand-designed description of speech."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from skae._utils.parameters import check_flag, check_number
from skae._utils.stored import stored
from skae._utils.typing import Array
from skae.audio._descriptors.contours import EDITIONS, Edition
from skae.audio._descriptors.feature_set import describe
from skae.audio._descriptors.speech import isolate_speech
from skae.audio._extract import Measure
from skae.audio._io.load import RATE
from skae.audio._transformer import ClipTransformer

_LEVEL = "recording.all.level"


@stored(
    "skae.audio.AcousticFeatures", fitted=["feature_names_", "has_speakers_"], added={"edition": 1}
)
class AcousticFeatures(ClipTransformer):
    """Pitch, voice quality, formants, timing, energy, spectral shape and MFCCs of recordings.

    These are the default features. They need no download, are quick to measure, and have names
    that a phonetician knows. Each recording is mixed down, resampled to 16 kHz, brought to one
    level, and rid of its silences and pauses. Its contours are then summarised in some 1,690
    numbers, which also tell what comes together, such as being loud and falling in pitch. Pitch is
    sought from 63 to 1,050 Hz, and formants in both an adult's and a child's range.

    Parameters
    ----------
    use_level : bool, default=False
        Whether to add the speech's level in dB of full scale. Use it only if gain and distance
        to the microphone were the same for all recordings.
    edition : {1, 2}, default=2
        The version of the feature set, within which no definition ever changes. Choose 1 only to
        add to a table that skae 0.1.0 made.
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
    skae.DenoisedFeatures : The same features, made robust to rooms, noises and devices.
    SpeechEmbedding : Features that score higher, but need a download and have no meanings.
    LogMelPatch : A recording as a small picture.

    References
    ----------
    Pitch, periodicity and the harmonics-to-noise ratio: P. Boersma, "Accurate short-term analysis
    of the fundamental frequency and the harmonics-to-noise ratio of a sampled sound", IFA
    Proceedings 17 (1993), 97-110.

    Jitter, shimmer, loudness, the alpha ratio, Hammarberg's index and spectral slopes: F. Eyben et
    al., "The Geneva Minimalistic Acoustic Parameter Set (GeMAPS) for Voice Research and Affective
    Computing".

    Cepstral peak prominence: J. Hillenbrand and R. A. Houde, "Acoustic correlates of breathy vocal
    quality: dysphonic voices and continuous speech", Journal of Speech and Hearing Research 39
    (1996), 311-321.

    Formants and their ceilings: the Praat manual, "Sound: To Formant (burg)...".

    Centroid, spread, roll-off, flatness and MFCCs: the manual of ``librosa.feature``.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import AcousticFeatures
    >>> hum = np.sin(2 * np.pi * 440 * np.arange(44_100) / 44_100)
    >>> table = AcousticFeatures().set_output(transform="pandas").fit_transform([(hum, 44_100)])
    >>> round(table["pitch.voiced.p50"].item())  # semitones above 55 Hz
    36
    """

    def __init__(
        self,
        *,
        use_level: bool = False,
        edition: int = 2,
        sample_rate: int = RATE,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.use_level = use_level
        self.edition = edition
        self.sample_rate = sample_rate
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _measured_names(self) -> Sequence[str]:
        return _names(self.edition)

    def _settings(self) -> str:
        return f"version {self.edition}"

    def _choose_names(self) -> Sequence[str]:
        check_flag("use_level", self.use_level)
        check_number("edition", self.edition, min(EDITIONS), max(EDITIONS), integer=True)
        return [name for name in _names(self.edition) if self.use_level or name != _LEVEL]

    def _make_measure(self) -> Measure:
        return partial(_measure, edition=EDITIONS[self.edition])


def _measure(signal: Array, edition: Edition) -> Array:
    speech, level = isolate_speech(signal)
    return np.concatenate([*(part.values for part in describe(speech, edition)), [level]])


@cache
def _names(edition: int) -> tuple[str, ...]:
    """Names come from the code that computes the values, so the two cannot drift apart."""
    features = describe(np.ones(RATE // 100, np.float32), EDITIONS[edition])
    return (*(name for part in features for name in part.names), _LEVEL)
