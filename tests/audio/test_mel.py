"""The copies of librosa's mel banks. Run this file to write them again."""

import sys

import numpy as np
import pytest
from librosa.filters import mel as librosa_mel
from numpy.testing import assert_allclose

from skae.audio import AcousticFeatures, LogMelPatch
from skae.audio._descriptors import mel

#: The defaults of LogMelPatch and AcousticFeatures, and the banks of every published Whisper.
COPIED = [(28, "skae"), (32, "skae"), (80, "whisper"), (128, "whisper")]
OPTIONS = {
    "skae": {"n_fft": 512, "fmin": 50, "fmax": 7000, "htk": True, "norm": None},
    "whisper": {"n_fft": 400},
}


@pytest.mark.parametrize(("n_bands", "kind"), [*COPIED, (1, "skae"), (64, "skae"), (40, "whisper")])
def test_copied_or_not_a_bank_is_librosas(n_bands, kind):
    theirs = librosa_mel(sr=16_000, n_mels=n_bands, **OPTIONS[kind]).T
    assert_allclose(mel.mel_filters(n_bands, kind), theirs, atol=1e-7 * theirs.max())


def test_the_defaults_do_without_librosa(monkeypatch):
    mel.mel_filters.cache_clear()
    monkeypatch.setitem(sys.modules, "librosa.filters", None)
    tone = [np.sin(np.arange(8000))]
    for transformer in (AcousticFeatures(cache=False), LogMelPatch(cache=False)):
        assert np.isfinite(transformer.fit_transform(tone)).all()
    assert [mel.mel_filters(n, "whisper").shape for n in (80, 128)] == [(201, 80), (201, 128)]
    with pytest.raises(ImportError, match="librosa"):
        LogMelPatch(27, cache=False).fit_transform(tone)


if __name__ == "__main__":
    banks = {f"{kind}_{n_bands}": mel._from_librosa(n_bands, kind) for n_bands, kind in COPIED}
    np.savez_compressed(mel._COPIES, **banks)
