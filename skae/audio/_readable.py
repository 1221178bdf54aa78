"""A few measures of speech that a clinician can read, each in its own unit."""

import numpy as np
import pandas as pd

from skae._utils.parameters import check_flag
from skae._utils.typing import Array
from skae.audio._acoustic import AcousticFeatures
from skae.audio._descriptors import pitch
from skae.audio._descriptors.frames import FRAME_RATE, frames, power_spectrum
from skae.audio._descriptors.functionals import SOFTENING
from skae.audio._descriptors.speech import isolate_speech
from skae.audio._descriptors.voice import JITTER_FLOOR, SHIMMER_FLOOR
from skae.audio._extract import Probe, extract
from skae.audio._harmonicity import harmonics_to_noise
from skae.audio._io.clips import parse_clips
from skae.audio._io.load import RATE
from skae.audio._timing import Timing
from skae.audio._transformer import Recordings

#: A corpus of children has a median above one of these, in Hz, and one of women has not. Women who
#: act emotions speak as high as schoolchildren, whose third formant tells them apart. That fails
#: for the smallest children, in whom an adult's analysis finds formants that are not there.
_CHILDRENS_PITCH, _CHILDRENS_F3 = 260, 2950
#: Frames analysed at a time.
_BLOCK = 3000


def readable_measures(
    recordings: Recordings,
    *,
    children: bool | None = None,
    use_level: bool = False,
    cache: bool = True,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Measure pitch, loudness, rate, pauses, voice quality and formants, in their usual units.

    These are for a reader, not for a model. Most are :class:`AcousticFeatures`, so what has been
    measured for a model is not measured again.

    Parameters
    ----------
    recordings : sequence
        As for a transformer. A signal without its rate is taken to have 16 kHz.
    children : bool, optional
        Whether to seek formants in a child's range, or in an adult's. By default, in a child's if
        the recordings' median pitch or third formant is as high as children's. One range serves
        all, so that they can be compared, and the columns' names say which.
    use_level : bool, default=False
        Whether to add the recorded level. It tells of the voice only if gain and distance to the
        microphone were the same for all recordings, and is never a sound pressure level.
    cache : bool, default=True
        Whether to use the cache on disk.
    n_jobs : int, optional
        Recordings to read at once.

    Returns
    -------
    DataFrame
        A row for each recording, and a column such as "pitch (Hz)" for each measure. What a
        recording does not have is NaN: a whisper's pitch, or the length of no pause. So are the
        pauses of a recording whose noise could hide them.

    Raises
    ------
    AudioError
        Lists every recording that cannot be read. One without sound gets a row of NaN.

    See Also
    --------
    skae.evaluation.compare_groups : How groups of speakers differ in them.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import readable_measures
    >>> hum = np.sin(2 * np.pi * 220 * np.arange(16_000) / 16_000)
    >>> table = readable_measures([np.concatenate([hum, 0 * hum, hum])])
    >>> table[["pitch (Hz)", "pause length (s)"]].round().to_numpy().tolist()
    [[220.0, 1.0]]
    """
    if children is not None:
        check_flag("children", children)
    clips = parse_clips(recordings, RATE)[0]
    found = extract(clips, readable_probes(), cache, n_jobs)
    found.refuse_unread()
    heard, features = (
        pd.DataFrame(found.table(at, len(names)), list(found.rows), names)
        for at, names in enumerate([[*Timing._fields, "hnr"], _acoustic().feature_names_])
    )
    voiced = features[features["timing.all.voiced_share"] > 0]
    measures = _pitch(voiced)
    if children is None:
        hertz, third = measures["pitch (Hz)"], _hertz(voiced["log_f3.voiced.p50"])
        children = hertz.median() > _CHILDRENS_PITCH or third.median() > _CHILDRENS_F3
    measures["loudness SD (dB)"] = _unlogged(voiced["level.voiced.log_sd"])
    if use_level:
        measures["recorded level (dB of full scale)"] = features["recording.all.level"]
    measures |= {
        **_timing(heard),
        "voiced stretch (s)": np.expm1(voiced["timing.all.voiced_run_log_mean"]) / FRAME_RATE,
        "harmonics to noise (dB)": heard["hnr"],
        **_voice_quality(voiced),
        **_formants(voiced, children),
    }
    return pd.DataFrame(measures, range(len(clips)), dtype=float)


def readable_probes() -> list[Probe]:
    return [Probe("readable 1", lambda: _row), *_acoustic().probes()]


def _acoustic() -> AcousticFeatures:
    """With every feature, in the order in which they are measured."""
    return AcousticFeatures(use_level=True, edition=2).fit(["any recording"])


def _pitch(features: pd.DataFrame) -> dict[str, pd.Series]:
    """No deviation, and no wider range: creaks and octave errors would rule those."""
    step = _unlogged(features["pitch.contour.log_median_step"])
    return {
        "pitch (Hz)": pitch.BASE * 2 ** (features["pitch.voiced.p50"] / 12),
        "pitch range, middle 60% (semitones)": features["pitch.voiced.range_20_80"],
        "pitch movement (semitones/s)": FRAME_RATE * step,
    }


def _row(signal: Array) -> Array:
    """What no feature will do for: their pauses, for one, include the closure of every stop."""
    speech = isolate_speech(signal).samples
    framed = frames(speech, pitch.WINDOW)
    blocks = np.array_split(framed, -(-len(framed) // _BLOCK))
    hertz = np.concatenate(
        [pitch.track_pitch(power_spectrum(x, pitch.N_FFT), 1)[0] for x in blocks]
    )
    return np.array([*Timing.of(speech, hertz), harmonics_to_noise(speech, hertz)])


def _timing(table: pd.DataFrame) -> dict[str, pd.Series]:
    seconds, paused = table["seconds"], table["paused_seconds"]
    return {
        "speaking rate (syllables/s)": table["n_syllables"] / seconds,
        "articulation rate (syllables/s)": table["n_syllables"] / (seconds - paused),
        "length of a clip's speech (s)": seconds,
        "pauses (per minute)": 60 * table["n_pauses"] / seconds,
        "pause length (s)": paused / table["n_pauses"].replace(0, np.nan),
        "time in pauses (%)": 100 * paused / seconds,
        "voiced time (%)": 100 * table["voiced_seconds"] / (seconds - paused),
    }


def _voice_quality(features: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "jitter (%)": 100 * (np.exp(features["log_jitter.voiced.p50"]) - JITTER_FLOOR).clip(0),
        "shimmer (%)": 100 * (np.exp(features["log_shimmer.voiced.p50"]) - SHIMMER_FLOOR).clip(0),
        "cepstral peak prominence (dB)": features["cpp.voiced.p50"],
        "H1–H2 (dB)": features["h1_h2.voiced.p50"],
        "energy below 1 kHz over 1–5 kHz (dB)": features["alpha_ratio.voiced.mean"],
    }


def _formants(features: pd.DataFrame, children: bool) -> dict[str, pd.Series]:
    whose, prefix = ("child's", "log_child_f") if children else ("adult's", "log_f")
    return {f"{whose} F{n} (Hz)": _hertz(features[f"{prefix}{n}.voiced.p50"]) for n in (1, 2, 3)}


def _hertz(logarithm: pd.Series) -> pd.Series:
    """A formant that was never found has a feature of 0."""
    return np.exp(logarithm.where(logarithm > 0))


def _unlogged(logarithm: pd.Series) -> pd.Series:
    """Undoes `soft_log`."""
    return (np.exp(logarithm) - SOFTENING).clip(0)
