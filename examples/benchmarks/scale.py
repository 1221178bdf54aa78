"""Time and memory against the number of rows, and against the length of a recording.

    python examples/benchmarks/scale.py

It writes 2.5 GB to a temporary folder. Memory is the peak that Python and NumPy allocate.
"""

import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import soundfile
import soxr
from data import mnist, speech

from skae import SparseAutoencoder
from skae.audio import AcousticFeatures, load_audio


def measure(name, work, *arguments):
    tracemalloc.start()
    start = time.perf_counter()
    work(*arguments)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{name}: {seconds:.1f} s, {peak / 2**20:.0f} MiB", flush=True)


warnings.simplefilter("ignore")  # five iterations are meant not to converge
with tempfile.TemporaryDirectory() as folder:
    digits = mnist()[0]
    np.save(Path(folder, "rows.npy"), np.tile(digits, (10, 1)))
    rows = np.load(Path(folder, "rows.npy"), mmap_mode="r")
    model = SparseAutoencoder(100, scaling=None, max_iter=5, random_state=0)
    for X in (digits, rows[:150_000], rows):
        measure(f"{len(X):,} rows, 5 iterations", model.fit, X)
    measure("600,000 rows, score_samples", model.score_samples, rows)

    talk = np.concatenate([load_audio(path) for path in speech("emodb")[0].paths[:40]])
    minute = np.outer(soxr.resample(talk[: 60 * 16_000], 16_000, 44_100), [0.5, 0.5])
    features = AcousticFeatures(cache=False)
    features.fit_transform([talk])
    for minutes in (6, 60):
        with soundfile.SoundFile(path := Path(folder, "long.wav"), "w", 44_100, 2) as file:
            for _ in range(minutes):
                file.write(minute)
        measure(f"{minutes} minutes of stereo at 44.1 kHz", features.transform, [path])
