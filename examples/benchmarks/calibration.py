"""How often p < 0.05, and how often the interval holds the truth, in simulated studies."""

import sys
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from simulation import nearest_mean, run_study

for constant, n_speakers, signal in product((False, True), (10, 40), (0, 1, 3)):
    runs = [run_study(seed, nearest_mean, n_speakers, constant, signal) for seed in range(300)]
    p, covered = np.transpose(runs)
    print(
        f"label {'is constant' if constant else 'varies'}, {n_speakers} speakers, signal {signal}: "
        f"p < 0.05 in {np.mean(p < 0.05):.1%}, covered in {covered.mean():.1%}",
        flush=True,
    )
