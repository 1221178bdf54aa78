import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, correlate, sosfilt, welch
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold

import skae
from skae import DenoisedFeatures, StackedAutoencoderClassifier, make_speech_model
from skae.audio import AudioError, Degradation, LogMelPatch, load_audio
from skae.audio._degradation import _record
from skae.speech._restoration import quantise, ridge

SMALL = LogMelPatch(8, 4)


def test_the_weights_are_a_ridge_regression_towards_reliability():
    rng = np.random.default_rng(0)
    clean = rng.uniform(size=(50, 6))
    copies = clean[:, None] + rng.uniform(-1, 1, (50, 3, 6)) * np.arange(6) / 3
    inputs, targets = np.vstack([clean, clean, *copies.swapaxes(0, 1)]), np.tile(clean, (5, 1))
    prior = np.diag([np.polyfit(x, y, 1)[0] for x, y in zip(inputs.T, targets.T, strict=True)])
    prior = prior.clip(0, 1) ** 2
    peer = Ridge(0.3 * len(inputs)).fit(inputs, targets - inputs @ prior)
    weights, bias = ridge(np.concatenate([clean[:, None], copies], axis=1), 0.3)
    assert_allclose(inputs @ weights + bias, peer.predict(inputs) + inputs @ prior, atol=1e-4)


def test_rounding_keeps_the_weights_to_within_a_hundredth_of_the_largest():
    weights = np.random.default_rng(0).uniform(-0.01, 0.01, (40, 40)) + np.eye(40)
    between, step, diagonal = quantise(weights.copy())
    assert between.dtype == np.int8
    assert_allclose(between * step + np.diag(diagonal), weights, rtol=0, atol=1e-4)
    assert_array_equal(quantise(np.full((1, 1), 0.5))[0], 0)


def test_a_telephone_moves_denoised_features_less(corpus):
    band = butter(6, (300, 3400), "bandpass", fs=16_000, output="sos")
    denoiser, unheard = DenoisedFeatures().fit(corpus.paths[:32]), corpus.paths[32:48]
    calls = [sosfilt(band, load_audio(path)) for path in unheard]

    def shift(transformer):
        clean = transformer.transform(unheard)
        return np.median(np.abs(transformer.transform(calls) - clean) / (clean.std(axis=0) + 1e-6))

    assert shift(denoiser) < 0.75 * shift(denoiser.transformer_)


@pytest.fixture(scope="module")
def model(corpus):
    return make_speech_model().fit(corpus.paths[:32], corpus.labels[:32])


def test_the_default_model_has_a_small_file_and_loses_nothing_by_it(model, corpus, tmp_path):
    skae.save(model, tmp_path / "model.skae")
    assert (tmp_path / "model.skae").stat().st_size < 5e6
    loaded, new = skae.load(tmp_path / "model.skae"), corpus.paths[32:48]
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))


def test_what_is_unlike_the_training_clips_is_not_made_to_look_like_them(model, corpus):
    time = np.arange(32_000) / 16_000
    hiss = np.random.default_rng(0).standard_normal(len(time))
    sounds = [hiss, np.sin(2 * np.pi * 100 * time) + 0.01 * hiss]
    assert (model.score_samples(sounds) < model[-1].offset_).all()
    assert (model.score_samples(corpus.paths[32:48]) > model[-1].offset_).all()
    assert model.predict_proba(sounds).max() < 0.3


def test_only_the_sound_of_the_training_clips_matters(corpus):
    paths, new = corpus.paths[:20], corpus.paths[20:24]
    expected = DenoisedFeatures(SMALL).fit(paths).transform(new)
    signals = [load_audio(path) for path in paths[::-1]]
    again = DenoisedFeatures(LogMelPatch(8, 4, cache=False)).fit(signals)
    assert_array_equal(np.vstack([again.transform([path]) for path in new]), expected)
    assert not np.array_equal(DenoisedFeatures(SMALL, seed=1).fit(paths).transform(new), expected)


def test_it_can_be_searched_turned_off_and_saved(corpus, tmp_path):
    part = corpus.select(range(32))
    model = make_speech_model(SMALL, StackedAutoencoderClassifier(8))
    search = GridSearchCV(model, {"features__n_copies": [0, 2]}, cv=GroupKFold(2))
    search.fit(part.paths, part.labels, groups=part.speakers)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    off = DenoisedFeatures(SMALL, n_copies=0).fit_transform(part.paths)
    assert_array_equal(off, LogMelPatch(8, 4).fit_transform(part.paths))
    skae.save(model.fit(part.paths, part.labels), tmp_path / "model.skae")
    loaded = skae.load(tmp_path / "model.skae")
    assert_array_equal(loaded.predict_proba(part.paths), model.predict_proba(part.paths))


def test_speakers_and_names_pass_through(corpus):
    pairs = list(zip(corpus.paths[:9], corpus.speakers[:9], strict=True))
    table = DenoisedFeatures(SMALL).set_output(transform="pandas").fit_transform(pairs)
    assert list(table.columns[-2:]) == ["mel8of8.frame4of4", "speaker"]
    assert_array_equal(table.iloc[:, :-1], DenoisedFeatures(SMALL).fit_transform(corpus.paths[:9]))


def test_refusals(corpus):
    with pytest.raises(AudioError, match=r"(?s)1 of 3 .*absent\.wav") as caught:
        DenoisedFeatures(SMALL).fit([*corpus.paths[:2], "absent.wav"])
    assert list(caught.value.problems) == [2]
    with pytest.raises(ValueError, match="n_copies"):
        DenoisedFeatures(n_copies=-1).fit(corpus.paths)
    with pytest.raises(TypeError, match="got Ridge"):
        DenoisedFeatures(Ridge()).fit(corpus.paths)
    with pytest.raises(ValueError, match="64,000 features"):
        DenoisedFeatures(LogMelPatch(64, 1000)).fit(corpus.paths)


@pytest.mark.parametrize("length", [1, 100, 16_000, 31 * 16_000])
def test_copies_are_finite_and_keep_all_of_the_clip(length):
    signal = np.random.default_rng(0).standard_normal(length).astype(np.float32)
    copies = [Degradation(number)(signal) for number in range(4 if length > 16_000 else 20)]
    assert all(np.isfinite(x).all() and len(x) >= length and x.dtype == "f4" for x in copies)


def recorded(signal, effect, seed):
    chosen = np.array(["room", "noise", "uneven", "thin", "narrow", "twice"]) == effect
    return _record(signal.astype(np.float32), chosen, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(8))
def test_each_effect_of_a_copy_does_what_it_says(seed):
    click, tone = np.zeros(16_000), np.sin(np.arange(16_000) * np.pi / 8)
    click[[-2, -1]] = 1, -1

    def decibels(signal, low, high):
        hertz, power = welch(signal, 16_000)
        return 10 * np.log10(power[(low <= hertz) & (hertz <= high)].mean())

    hiss = np.random.default_rng(0).standard_normal(64_000)
    thin, narrow = recorded(hiss, "thin", seed), recorded(hiss, "narrow", seed)
    assert decibels(thin, 60, 70) < decibels(thin, 2000, 3000) - 5
    assert decibels(narrow, 7700, 8000) < decibels(narrow, 1000, 2000) - 6
    assert_allclose(recorded(tone, "twice", seed), np.sqrt(2) * np.tile(tone, 2), atol=0.01)

    # An echo follows its sound, and none of it comes round to the start.
    echoed = recorded(click, "room", seed) ** 2
    assert echoed[:15_000].sum() < 1e-4 * echoed.sum()
    assert np.sort(echoed)[-2:].sum() < 0.95 * echoed.sum()

    noisy = recorded(tone, "noise", seed)
    start = correlate(noisy, tone, "valid").argmax()
    noisy[start : start + len(tone)] -= np.sqrt(2) * tone
    assert -28.5 < 10 * np.log10(np.mean(noisy**2)) < -4.5
