import numpy as np
import pytest
from simulation import nearest_mean, run_study

from skae.evaluation._scores import calibration_error

RUNS = 300
KINDS = pytest.mark.parametrize("constant", [False, True], ids=["varies", "constant"])


@KINDS
def test_without_signal_one_run_in_twenty_is_significant(constant):
    p = np.array([run_study(seed, nearest_mean, 16, constant)[0] for seed in range(RUNS)])
    assert 0.02 < np.mean(p < 0.05) < 0.08
    assert 0.42 < np.mean(p < 0.5) < 0.58


@KINDS
@pytest.mark.parametrize("n_speakers", [10, 40])
def test_the_interval_covers_the_truth(constant, n_speakers):
    p, covered = np.transpose(
        [run_study(x, nearest_mean, n_speakers, constant, 2) for x in range(RUNS)]
    )
    assert 0.92 < covered.mean() < 0.99
    assert np.mean(p < 0.05) > 0.3


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.35, 0.65]] * 2)
    assert calibration_error(np.array([0, 1, 1, 1]), probabilities) == pytest.approx(
        (0.45 + 0.35) / 2
    )
