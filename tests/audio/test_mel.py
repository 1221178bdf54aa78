import pytest
from librosa.filters import mel
from numpy.testing import assert_allclose

from skae.audio._descriptors.mel import mel_filters


@pytest.mark.parametrize("n_bands", [1, 28, 32, 64])
def test_the_features_filters_are_librosas(n_bands):
    theirs = mel(sr=16_000, n_fft=512, n_mels=n_bands, fmin=50, fmax=7000, htk=True, norm=None)
    assert_allclose(mel_filters(n_bands), theirs.T, atol=1e-7)


@pytest.mark.parametrize("n_bands", [80, 128])
def test_whispers_filters_are_librosas(n_bands):
    ours = mel_filters(n_bands, 400, 0, 8000, slaney=True)
    assert_allclose(ours, mel(sr=16_000, n_fft=400, n_mels=n_bands).T, atol=1e-8)
