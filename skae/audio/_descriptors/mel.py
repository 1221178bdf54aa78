"""Mel filter banks, all from ``librosa.filters.mel``.

Importing librosa takes longer than a prediction, so the usual banks are read from a copy, which
``tests/audio/test_mel.py`` writes and checks. Transformers ask for their bank before any worker
starts, since processes that fill librosa's cold numba cache together can crash.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.load import RATE

N_FFT = 512
#: Codecs and resamplers disagree about what lies above this, so no feature looks there.
TOP = 7000
#: librosa's options for each kind of bank. Ours has triangles of height 1.
_OPTIONS: dict[str, dict[str, object]] = {
    "skae": {"n_fft": N_FFT, "fmin": 50, "fmax": TOP, "htk": True, "norm": None},
    "whisper": {"n_fft": 400},
}
_COPIES = Path(__file__).with_name("mel_banks.npz")


@cache
def mel_filters(n_bands: int, kind: str = "skae") -> Array:
    """A bank of shape (n_bins, n_bands)."""
    with np.load(_COPIES) as copies:
        name = f"{kind}_{n_bands}"
        return copies[name] if name in copies else _from_librosa(n_bands, kind)


def _from_librosa(n_bands: int, kind: str) -> Array:
    try:
        from librosa.filters import mel
    except RuntimeError:  # numba has nowhere to cache: the install and the home are read-only
        import numba

        folder = tempfile.mkdtemp(prefix="skae-numba-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        numba.config.CACHE_DIR = folder
        from librosa.filters import mel
    return mel(sr=RATE, n_mels=n_bands, **_OPTIONS[kind]).T
