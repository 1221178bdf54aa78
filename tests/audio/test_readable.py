"""Each measure is what its name and unit say, on synthetic sounds with known answers."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from signals import RATE, intoned, vowel

from skae.audio import AcousticFeatures, AudioError, Measurements, _acoustic, readable_measures

VOICES = [
    ("child's", {"pitch": 300, "formants": (1000, 1900, 3600), "higher": (4900, 6300)}),
    ("child's", {"pitch": 220, "formants": (800, 1900, 3200), "higher": (4300, 5300)}),
    ("adult's", {"pitch": 220, "formants": (700, 1300, 2600)}),
]


def measure(signal, **options):
    return readable_measures([signal], cache=False, **options).iloc[0]


def test_pitch_and_its_range():
    time = np.arange(2 * RATE) / RATE
    glide = np.sin(2 * np.pi * np.cumsum(150 * 2 ** (time / 2)) / RATE)  # an octave
    found = measure(glide)
    assert found["pitch (Hz)"] == pytest.approx(150 * 2**0.5, rel=0.01)
    assert found["pitch range, middle 60% (semitones)"] == pytest.approx(0.6 * 12, abs=0.2)
    assert found["pitch movement (semitones/s)"] == pytest.approx(6, abs=0.2)


def test_pauses_are_neither_the_ends_nor_short_gaps():
    sound, parts = vowel(seconds=1), []
    for seconds in (2, 0.5, 0.1, 1.5):
        parts += [np.zeros(int(seconds * RATE)), sound]
    found = measure(np.concatenate([*parts, np.zeros(RATE)]))
    assert found["length of a clip's speech (s)"] == pytest.approx(6.1, abs=0.05)
    assert found["pauses (per minute)"] == pytest.approx(60 * 2 / 6.1, rel=0.02)
    assert found["pause length (s)"] == pytest.approx(1, abs=0.02)
    assert found["time in pauses (%)"] == pytest.approx(100 * 2 / 6.1, abs=1)
    assert found["voiced time (%)"] == pytest.approx(100 * 4 / 4.1, abs=3)
    assert measure(np.concatenate(parts[3:6]))["voiced stretch (s)"] == pytest.approx(1, abs=0.05)


def syllables(rate, count, pitch=120, gap=0.06):
    """Each ripples a little, and ends in a dip of 20 dB."""
    sound = vowel(pitch, seconds=count / rate)
    time = np.arange(len(sound)) / RATE
    ripple = uniform_filter1d(np.random.default_rng(0).standard_normal(len(time)), 130)
    is_dip = (time + gap / 2) % (1 / rate) < gap
    return sound * (1 + 0.3 * ripple) * uniform_filter1d(np.where(is_dip, 0.1, 1.0), 400)


@pytest.mark.parametrize("pitch", [75, 220, 600])
@pytest.mark.parametrize("rate", [1, 3, 6])
def test_the_rates_count_syllables_with_and_without_the_pauses(rate, pitch):
    two_seconds = syllables(rate, 2 * rate, pitch)
    found = measure(np.r_[two_seconds, np.zeros(RATE), two_seconds])
    assert found["articulation rate (syllables/s)"] == pytest.approx(rate, rel=0.03)
    assert found["speaking rate (syllables/s)"] == pytest.approx(0.8 * rate, rel=0.03)


@pytest.mark.parametrize("seconds", [0.6, 7])
@pytest.mark.parametrize("decibels", [40, 20, 10])
def test_a_pause_of_any_length_is_found_in_noise(seconds, decibels):
    speech = syllables(4, 8)
    sound = np.r_[speech, np.zeros(int(seconds * RATE)), speech] / speech.std()
    sound += 10 ** (-decibels / 20) * np.random.default_rng(0).standard_normal(len(sound))
    assert measure(sound)["pause length (s)"] == pytest.approx(seconds, abs=0.08)


@pytest.mark.parametrize("noise", ["hiss", "another voice"])
def test_pauses_that_noise_could_hide_are_missing(noise):
    speech = syllables(4, 8, gap=0.1)
    sound = np.r_[speech, np.zeros(RATE), speech] / speech.std()
    hiss, other = np.random.default_rng(0).standard_normal(len(sound)), vowel(190, seconds=6)
    sound += 0.8 * hiss if noise == "hiss" else 2.5 * intoned(other)[: len(sound)]
    assert measure(sound).filter(like="pause").isna().all()


@pytest.mark.parametrize("pitch", [72, 120, 250, 700])
@pytest.mark.parametrize("decibels", [8, 20, 35])
def test_harmonics_to_noise_at_any_pitch(pitch, decibels):
    found = measure(vowel(pitch, noise=10 ** (-decibels / 20)))
    assert found["harmonics to noise (dB)"] == pytest.approx(decibels, abs=1)


def test_cepstral_peak_prominence_is_that_of_the_definition():
    sound = vowel(160, noise=0.1)
    spectrum = np.fft.rfft(sound[4000:4768] * np.hanning(768), 1024)
    cepstrum = 20 * np.log10(np.abs(np.fft.irfft(20 * np.log10(np.abs(spectrum)))))
    lags = np.arange(RATE // 1000, RATE // 63)
    trend = np.polyval(np.polyfit(lags, cepstrum[lags], 1), RATE // 160)
    expected = cepstrum[RATE // 160] - trend
    assert measure(sound)["cepstral peak prominence (dB)"] == pytest.approx(expected, abs=1.5)


def test_rate_and_loudness_do_not_depend_on_the_gain():
    sound = vowel(seconds=3)
    sound *= 10 ** (-6 * np.cos(2 * np.pi * 4 * np.arange(len(sound)) / RATE) / 20)
    found, softer = (measure(gain * sound, use_level=True) for gain in (1, 0.1))
    assert found["speaking rate (syllables/s)"] == pytest.approx(4, abs=0.1)
    assert found["loudness SD (dB)"] == pytest.approx(6 / 2**0.5, abs=0.3)
    level = "recorded level (dB of full scale)"
    assert found[level] == pytest.approx(10 * np.log10(np.mean(sound**2)), abs=0.5)
    assert found.pop(level) - softer.pop(level) == pytest.approx(20, abs=0.01)
    np.testing.assert_allclose(found, softer, rtol=0.01, atol=0.01)
    assert level not in measure(sound)


def test_jitter_and_shimmer_are_in_per_cent():
    assert measure(vowel(120, jitter=0.01))["jitter (%)"] == pytest.approx(1, abs=0.2)
    assert measure(vowel(120, shimmer=0.06))["shimmer (%)"] == pytest.approx(6, abs=1)


def test_levels_of_harmonics_are_in_decibels():
    phase = 2 * np.pi * 250 * np.arange(RATE) / RATE
    found = measure(np.sin(phase) + 0.5 * np.sin(2 * phase) + 0.1 * np.sin(8 * phase))
    assert found["H1–H2 (dB)"] == pytest.approx(6, abs=0.3)
    assert found["energy below 1 kHz over 1–5 kHz (dB)"] == pytest.approx(21, abs=0.3)


@pytest.mark.parametrize(("whose", "voice"), VOICES)
def test_formants_are_sought_in_the_speakers_range(whose, voice):
    found = measure(vowel(**voice)).filter(like=whose)
    np.testing.assert_allclose(found, voice["formants"], rtol=0.1)
    assert "child's F1 (Hz)" in measure(vowel(**voice), children=True)


def test_what_a_recording_lacks_is_nan():
    whisper = np.random.default_rng(0).standard_normal(RATE)
    table = readable_measures([np.zeros(RATE), whisper, vowel()], cache=False)
    assert table.iloc[0].isna().all()
    assert table.filter(regex="pitch|jitter|F1").iloc[1].isna().all()
    assert table.columns[table.iloc[2].isna()].tolist() == ["pause length (s)"]
    with pytest.raises(AudioError, match=r"no\.wav"):
        readable_measures([vowel(), "no.wav"])


def test_a_models_features_are_not_measured_again(monkeypatch):
    with Measurements():
        AcousticFeatures(cache=False).fit_transform([vowel()])
        monkeypatch.delattr(_acoustic, "_measure")
        assert measure(vowel())["pitch (Hz)"] == pytest.approx(200, rel=0.01)
