"""Features of signals whose answers are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import butter, sosfilt
from signals import RATE, vowel

from skae.audio import AcousticFeatures, LogMelPatch
from skae.audio._descriptors import contours as _contours
from skae.audio._descriptors import formants as _formants
from skae.audio._descriptors import functionals as _functionals
from skae.audio._descriptors import spectrum as _spectrum
from skae.audio._descriptors import speech as _speech
from skae.audio._descriptors.frames import around, median
from skae.datasets import load_corpus

HISS = np.random.default_rng(0).standard_normal(RATE)


def measure(signal, **options):
    features = AcousticFeatures(cache=False, **options)
    return pd.Series(features.fit_transform([signal])[0], features.get_feature_names_out())


@pytest.mark.parametrize("pitch", [70, 110, 220, 330, 480, 700, 1000])
def test_pitch_from_a_low_voice_to_a_childs_shout(pitch):
    features = measure(vowel(pitch, noise=0.05))
    for name in ("p5", "p50", "p95"):
        assert features[f"pitch.voiced.{name}"] == pytest.approx(12 * np.log2(pitch / 55), abs=0.15)
    assert features["timing.all.voiced_share"] > 0.9


def test_a_glide_of_one_octave():
    pitch = 200 * 2 ** np.linspace(0, 1, RATE)
    features = measure(np.sin(np.outer(2 * np.pi * np.cumsum(pitch) / RATE, [1, 2, 3])).sum(axis=1))
    assert features["pitch.voiced.rise"] == pytest.approx(6, abs=0.3)
    assert features["pitch.contour.mean_step"] == pytest.approx(0.12, abs=0.01)
    assert features["pitch.contour.time_of_peak"] > 0.9


@pytest.mark.parametrize(
    ("pitch", "formants"),
    [(110, (700, 1200, 2600)), (200, (400, 2200, 2900)), (260, (900, 1600, 3100))],
)
def test_formants(pitch, formants):
    features = measure(vowel(pitch, formants))
    assert_allclose(
        np.exp([features[f"log_f{n}.voiced.p50"] for n in (1, 2, 3)]), formants, rtol=0.12
    )


@pytest.mark.parametrize(("jitter", "shimmer"), [(0, 0), (0.01, 0), (0, 0.1), (0.005, 0.05)])
def test_jitter_and_shimmer(jitter, shimmer):
    features = measure(vowel(120, jitter=jitter, shimmer=shimmer))
    assert np.exp(features["log_jitter.voiced.p50"]) - 0.002 == pytest.approx(jitter, abs=0.002)
    assert np.exp(features["log_shimmer.voiced.p50"]) - 0.01 == pytest.approx(shimmer, abs=0.03)


def test_noise_lowers_each_measure_of_harmonicity():
    clean, noisy, noisier = (measure(vowel(noise=level)) for level in (0.1, 0.316, 1))
    assert noisy["hnr_0_1500.voiced.p50"] - noisier["hnr_0_1500.voiced.p50"] == pytest.approx(
        10, abs=1
    )
    for name in ("hnr_0_1500", "cpp", "harmonicity_2000_4000"):
        assert (
            clean[f"{name}.voiced.p50"]
            > noisy[f"{name}.voiced.p50"]
            > noisier[f"{name}.voiced.p50"]
        )


def test_harmonic_levels_and_band_ratio():
    tones = np.sin(np.outer(2 * np.pi * np.arange(RATE) / RATE, [500, 1000, 2000]))
    features = measure(tones @ [1, 0.1, 0.05])
    assert features["h1_h2.voiced.p50"] == pytest.approx(20, abs=0.5)
    assert features["h2_h4.voiced.p50"] == pytest.approx(6, abs=0.5)
    assert measure(tones @ [1, 0, 0.1])["alpha_ratio.all.p50"] == pytest.approx(20, abs=0.5)


def test_white_noise_is_flat_and_unvoiced_like_a_whisper():
    features = measure(HISS)
    assert np.exp(features["log_centroid.all.mean"]) == pytest.approx(3525, rel=0.02)
    assert features["slope_1500_5000.all.mean"] == pytest.approx(0, abs=0.2)
    assert features["timing.all.voiced_share"] == 0
    assert not features.filter(regex="^(pitch|log_jitter|log_f1)").any()


def test_timing_of_five_syllables_a_second():
    sound = vowel(seconds=2)
    features = measure(sound * np.sin(5 * np.pi * np.arange(len(sound)) / RATE) ** 2)
    assert features["timing.all.syllables_per_second"] == pytest.approx(5, abs=0.3)
    assert features.filter(like="loudness.all.log_modulation").idxmax().endswith("_4_8")


def test_level_counts_only_on_request():
    tone = 0.1 * np.sqrt(2) * np.sin(np.arange(RATE) / 3)
    assert measure(tone, use_level=True)["recording.all.level"] == pytest.approx(-20, abs=0.2)
    assert "recording.all.level" not in measure(tone)


@pytest.mark.parametrize(
    "signal",
    [
        np.sign(vowel()),
        HISS[:100],
        vowel()[:500],
        HISS * 1e-20,
        np.r_[vowel(), np.zeros(RATE), vowel()],
    ],
    ids=["clipped", "6 ms", "30 ms", "faint", "silent pause"],
)
def test_awkward_clips_are_finite(signal):
    assert np.isfinite(measure(signal)).all()
    assert np.isfinite(LogMelPatch().fit_transform([signal])).all()


def test_long_recordings_give_the_same_in_blocks(monkeypatch):
    signal = np.concatenate([vowel(pitch, noise=0.1) for pitch in (150, 200, 260, 180)])
    whole = measure(signal)
    monkeypatch.setattr(_contours, "_BLOCK", 72)
    assert_allclose(measure(signal), whole, atol=2e-3, rtol=1e-3)


def test_names_keep_their_definitions():
    """Stored models depend on these values. New features may be added; none may change."""
    stored = pd.read_csv(Path(__file__).parent / "features.csv", index_col=0)["value"]
    signal = np.concatenate(
        [vowel(150, noise=0.1), 0.02 * HISS[:3000], vowel(240, (400, 2200, 2900), noise=0.2)]
    )
    assert_allclose(measure(signal, edition=1)[stored.index], stored, rtol=0.005, atol=0.005)


def test_percentiles_are_numpys():
    contours = HISS[:111].reshape(3, -1)
    assert_allclose(_functionals.percentiles(contours)["p95"], np.percentile(contours, 95, axis=1))


@pytest.mark.parametrize("length", [1, 2, 3, 5, 7, 40])
@pytest.mark.parametrize("mode", ["symmetric", "reflect"])
def test_the_running_median_is_that_of_the_reflected_curve(length, mode):
    # SciPy 1.17's median_filter is no reference: it errs at the end of a mirrored curve of 5.
    for curve in HISS[: 20 * length].reshape(20, length):
        padded = np.pad(curve, 5, mode)
        expected = [np.median(padded[at : at + 11]) for at in range(length)]
        assert_allclose(median(around(curve, 11, repeats_ends=mode == "symmetric")), expected)


@pytest.mark.parametrize("length", [1, 32, 100, RATE])
def test_the_high_pass_is_butterworths(length):
    expected = sosfilt(butter(2, 50, "highpass", fs=RATE, output="sos"), HISS[:length] + 1)
    assert_allclose(_speech._without_rumble(HISS[:length] + 1), expected, atol=5e-6)


def test_a_long_signal_is_filtered_as_in_one_piece(monkeypatch):
    signal = (HISS + np.sin(np.arange(RATE) / 100)).astype(np.float32)
    whole = _speech.isolate_speech(signal.copy()).samples
    monkeypatch.setattr(_speech, "_BLOCK", 3001)
    assert_allclose(_speech.isolate_speech(signal).samples, whole, atol=5e-6)


def test_the_poles_are_found_however_they_lie():
    rng = np.random.default_rng(0)
    upper = rng.uniform(0.2, 0.999, (300, 5)) * np.exp(1j * rng.uniform(0, np.pi, (300, 5)))
    poles = np.hstack([upper, upper.conj()])
    poles[::2, [0, 5]] = rng.uniform(-1, 1, (150, 2))
    found = _formants._roots(np.array([np.poly(x) for x in poles]).T).T
    assert np.abs(poles[:, :, None] - found[:, None]).min(axis=2).max() < 1e-5


def test_the_trend_is_made_of_legendres_polynomials():
    x = np.linspace(-1, 1, 2001)
    found = _functionals.trend(np.polynomial.Legendre([5, 1, -2, 3])(x)[None])
    assert_allclose(np.ravel(list(found.values())), [1, -2, 3], rtol=0.01)


def test_the_rolloff_is_where_the_running_sum_passes():
    power = np.random.default_rng(0).integers(1, 30, (300, 257)).astype(np.float32) ** 3
    power[np.arange(223), np.arange(2, 225)] = 1e8  # so that every bin is the answer once
    running = power[:, 2:225].cumsum(axis=1, dtype=float)
    found, _ = _spectrum.describe_spectra(power)
    for percent in (50, 90):
        bins = 2 + (running > percent / 100 * running[:, -1:]).argmax(axis=1)
        assert_allclose(np.exp(found[f"log_rolloff_{percent}"]), bins * RATE / 512, rtol=1e-5)


def wavering(phase, depth=3):
    """Two seconds whose pitch swings twice a second, and whose level does so `phase` later."""
    turn = 4 * np.pi * np.arange(2 * RATE) / RATE
    cycles = np.cumsum(200 * 2 ** (depth * np.sin(turn) / 12)) / RATE
    return np.sin(np.outer(2 * np.pi * cycles, [1, 2, 3])).sum(axis=1) * 3 ** np.sin(turn - phase)


def test_the_bend_of_a_contour_grows_with_its_swing():
    slight, wide = (measure(wavering(0, x))["pitch.contour.log_median_bend"] for x in (1, 4))
    assert np.exp(wide - slight) == pytest.approx(4, rel=0.15)


def test_states_tell_what_comes_together_and_what_comes_first():
    together, opposed, later, earlier = (measure(wavering(x * np.pi)) for x in (0, 1, 0.5, -0.5))
    assert together["loud_high.states.covariance"] > 0.1
    assert opposed["loud_high.states.covariance"] < -0.08
    assert earlier["loud_high.states.lead"] > 0.15
    assert later["loud_high.states.lead"] < -0.15
    # A sine of 3 semitones lies 1.8 or more above its median for 30% of the time.
    assert together["high.states.share"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.slow
def test_no_feature_is_the_same_for_most_real_clips(real_data):
    paths = load_corpus(real_data / "emodb" / "sheet.csv").paths[::8]
    table = AcousticFeatures().set_output(transform="pandas").fit_transform(paths)
    assert table.columns[table.std() < 1e-4].tolist() == []


def test_the_patch_shows_when_and_how_high():
    time = np.arange(RATE) / RATE
    signal = np.concatenate([np.sin(2 * np.pi * hertz * time) for hertz in (500, 3000)])
    patch = LogMelPatch().fit_transform([signal]).reshape(28, 28)
    centres = np.geomspace(700 + 50, 700 + 7000, 30)[1:-1] - 700  # evenly spaced in mels
    assert_allclose(
        centres[patch.argmax(axis=0)][[0, 12, 15, 27]], [500, 500, 3000, 3000], rtol=0.1
    )
    assert 0 <= patch.min() < 0.1
    assert 0.8 < patch.max() <= 1


PHRASES = [vowel(150, noise=0.05), 0.7 * vowel(240, (400, 2200, 2900), noise=0.1)]


@pytest.mark.parametrize("floor", [0, 1e-4])
def test_a_pause_changes_only_the_measures_of_pausing(floor):
    short, long = (
        measure(np.r_[PHRASES[0], floor * np.resize(HISS, seconds * RATE), PHRASES[1]])
        for seconds in (1, 3)
    )
    changed = short.index[~np.isclose(short, long, rtol=0.02, atol=0.02)]
    assert list(changed) == list(short.filter(regex="pause_(share|runs|run_log_m)").index)
    assert np.expm1(long["timing.all.pause_run_log_max"]) == pytest.approx(300, abs=3)
    assert long["timing.all.pause_share"] == pytest.approx(3 / 4.6, abs=0.02)
    assert np.exp(long["timing.all.log_seconds"]) == pytest.approx(1.6, abs=0.05)


def test_a_pause_is_found_in_noise():
    sound = np.r_[PHRASES[0], np.zeros(RATE), PHRASES[1]]
    features = measure(sound + 0.01 * np.resize(HISS, len(sound)))
    assert np.expm1(features["timing.all.pause_run_log_max"]) == pytest.approx(100, abs=3)


def test_the_ends_of_speech_do_not_depend_on_its_length():
    once, thrice = (measure(np.tile(np.concatenate(PHRASES), count)) for count in (1, 3))
    # Half of the leap, less what a window that fades over 0.4 s sees of the other 0.8 s.
    expected = 6 * np.log2(240 / 150) * np.tanh(0.8 / 0.4 / 2)
    for features in (once, thrice):
        assert features["pitch.voiced.first"] == pytest.approx(-expected, abs=0.6)
        assert features["pitch.voiced.last"] == pytest.approx(expected, abs=0.6)


def test_the_profile_of_a_steady_pitch():
    features = measure(vowel(220))
    assert features.filter(regex=r"time_at_\d").idxmax() == "pitch.loud.time_at_24"
    assert features["pitch.loud.time_at_excursion7"] == pytest.approx(1, abs=0.01)
    assert features["pitch.loud.time_at_glide6"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("formants", [(1000, 1800, 3600), (500, 3000, 3900)])
def test_a_childs_formants(formants):
    features = measure(vowel(250, formants, higher=(5100, 6400)))
    found = np.exp([features[f"log_child_f{n}.voiced.p50"] for n in (1, 2, 3)])
    assert_allclose(found, formants, rtol=0.08)
