"""The rates that the manual promises. 300 runs put a rate of 5% between 2% and 8%."""

import numpy as np
import pytest
from simulation import World, run_comparison, run_diagnosis, run_study

from skae.evaluation import speaker_folds

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_folds")]
RUNS = 300


def rates(run, *arguments, **options):
    return np.transpose([run(seed, *arguments, **options) for seed in range(RUNS)])


@pytest.fixture
def shared_folds(monkeypatch):
    """Dealing out folds takes most of a run's time, so studies with the same labels share them.

    Their speakers are drawn anew and alike, so any one dealing is as random as the next.
    """
    dealt = {}

    def deal(y, speakers, n_folds, random_state):
        if (design := (y.tobytes(), speakers.tobytes(), n_folds)) not in dealt:
            dealt[design] = speaker_folds(y, speakers, n_folds, random_state=random_state)
        return dealt[design]

    monkeypatch.setattr("simulation.speaker_folds", deal)


@pytest.mark.parametrize(
    "world", [World("emotions"), World("emotions", quirks=1), World("diagnosis")], ids=str
)
def test_without_signal_one_run_in_twenty_is_significant(world):
    p, _ = rates(run_study, world, 16)
    assert 0.02 < np.mean(p < 0.05) < 0.08
    assert 0.42 < np.mean(p < 0.5) < 0.58


@pytest.mark.parametrize(
    ("labels", "n_speakers", "options"),
    [
        ("incomplete", 6, {}),
        ("ratings", 8, {}),
        ("incomplete", 8, {"held_out": True}),
    ],
    ids=str,
)
def test_no_design_discovers_too_much(labels, n_speakers, options):
    p, _ = rates(run_study, World(labels, quirks=1), n_speakers, **options)
    assert np.mean(p < 0.05) < 0.08


@pytest.mark.parametrize("labels", ["emotions", "diagnosis"])
@pytest.mark.parametrize("n_speakers", [10, 40])
def test_the_interval_covers_the_truth(labels, n_speakers):
    p, covered = rates(run_study, World(labels, 2), n_speakers)
    assert 0.92 < covered.mean() < 0.99
    assert np.mean(p < 0.05) > 0.3


@pytest.mark.parametrize(("labels", "n_speakers"), [("diagnosis", 10), ("rare diagnosis", 16)])
def test_the_area_discovers_no_more_than_it_should(labels, n_speakers):
    p, *_ = rates(run_diagnosis, World(labels, quirks=1), n_speakers)
    assert np.mean(p < 0.05) < 0.08


def test_the_area_of_ten_speakers_is_unbiased_and_covered():
    world = World("diagnosis", 1.5, 0.5)
    _, covered, errors = np.transpose([run_diagnosis(seed, world, 10) for seed in range(100)])
    assert abs(errors.mean()) < 0.05
    assert covered.mean() > 0.9


def test_a_comparison_covers_the_true_difference():
    assert 0.92 < rates(run_comparison, World("emotions", 1.5, 0.5), 10)[1].mean() < 0.99
