import numpy as np
import pytest
from scipy import stats
from simulation import World
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from skae.evaluation import evaluate
from skae.evaluation._statistics.inference import Sample
from skae.evaluation._statistics.metrics import AreaUnderCurve, AverageRecall, calibration_error
from skae.evaluation._statistics.shuffles import shuffle_classes


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.35, 0.65]] * 2)
    assert calibration_error(np.array([0, 1, 1, 1]), probabilities) == pytest.approx(
        (0.45 + 0.35) / 2
    )


def test_in_a_complete_design_the_error_is_that_of_the_speakers_mean():
    speakers, y = np.divmod(np.arange(80), 8)
    y, predicted = y % 4, np.random.default_rng(0).integers(4, size=80)
    errors = AverageRecall(4).estimate(y, predicted, speakers).errors
    assert np.linalg.norm(errors) == pytest.approx(
        stats.sem((y == predicted).reshape(10, 8).mean(1))
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_area_is_scikit_learns(n_classes):
    y = np.arange(31) % n_classes
    votes = np.random.default_rng(0).multinomial(4, np.ones(n_classes) / n_classes, 31) / 4
    expected = roc_auc_score(y, votes[:, 1] if n_classes == 2 else votes, multi_class="ovr")
    assert AreaUnderCurve().estimate(y, votes, np.arange(31)).value == pytest.approx(expected)


def test_the_areas_error_is_delongs():
    y, scores = np.arange(30) % 3 // 2, np.random.default_rng(0).normal(size=30)
    wins = scores[y == 1, None] > scores[y == 0]
    expected = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    found = AreaUnderCurve().estimate(y, np.c_[-scores, scores], np.arange(30))
    assert np.linalg.norm(found.errors) == pytest.approx(expected)


def test_with_nothing_known_the_model_adds_its_whole_lead():
    rng = np.random.default_rng(0)
    y, predicted = rng.choice(3, (2, 90), p=[0.6, 0.3, 0.1])
    sample = Sample(AverageRecall(3), y, np.arange(90) // 9, False)
    lead = sample.estimate(predicted).value - 1 / 3
    assert sample.beyond(predicted, np.empty((90, 0))).value == pytest.approx(lead)


def test_a_shuffle_keeps_cells_whole_and_counts_its_own_kinds():
    speakers, y = np.array([0, 0, 0, 1, 1, 2, 2, 3]), np.array([0, 0, 1, 1, 2, 0, 0, 2])
    shuffles = shuffle_classes(y, speakers, 999, np.random.default_rng(0))
    distinct = np.unique(shuffles.labels, axis=0)
    assert len(distinct) == round(np.exp(shuffles.log_count)) == 16
    assert (distinct[:, [0, 5]] == distinct[:, [1, 6]]).all()
    assert (distinct[:, [1, 3]] != distinct[:, [2, 4]]).all()


@pytest.mark.parametrize(
    ("n_speakers", "smallest", "verdict"),
    [(6, 2 / 20, "too few speakers"), (8, 2 / 70, "above chance")],
)
def test_p_is_never_smaller_than_the_design_allows(n_speakers, smallest, verdict):
    X, y, speakers = World("diagnosis", 30).draw(np.random.default_rng(0), n_speakers)
    result = evaluate(GaussianNB(var_smoothing=1), X, y, speakers=speakers)
    assert result.uar > 0.85
    assert min(result.p_value, result.per_speaker.p_value) >= smallest - 1e-9
    assert result.verdict == verdict


@pytest.mark.parametrize("labels", ["emotions", "ratings"])
def test_one_tested_speaker_shows_nothing(labels):
    X, y, speakers = World(labels, 30).draw(np.random.default_rng(0), 4)
    model = Ridge() if labels == "ratings" else GaussianNB()
    result = evaluate(model, X, y, speakers=speakers, cv=np.where(speakers, "train", "test"))
    assert (result.verdict, result.p_value) == ("too few speakers", 1)
    assert result.interval[0] <= result.chance < 0.9 < result.interval[1]


@pytest.mark.parametrize("lead", [0.0, 0.6, 1.2])
def test_on_a_held_out_set_p_is_that_of_the_exact_rank_test(lead):
    y, sides = np.arange(60) % 2, np.repeat(["train", "test"], [36, 24])
    X = np.random.default_rng(1).normal(np.where(sides == "test", lead, 3) * y)[:, None]
    options = {"speakers": range(60), "cv": sides, "n_permutations": 9999}
    result = evaluate(LogisticRegression(), X, y, **options)
    cases, controls = (X[(sides == "test") & (y == label), 0] for label in (1, 0))
    exact = stats.mannwhitneyu(cases, controls, alternative="greater", method="exact")
    assert result.per_speaker.auc == pytest.approx(exact.statistic / 12**2)
    assert result.p_value == pytest.approx(exact.pvalue, abs=4 * np.sqrt(exact.pvalue / 9999))
    assert result.verdict.startswith("above") == (exact.pvalue < 0.05)


def test_with_many_speakers_the_interval_is_students():
    rng = np.random.default_rng(0)
    speakers, y = np.divmod(np.arange(3000), 12)
    X = 2 * rng.uniform(size=(250, 1))[speakers] * np.eye(3)[y % 3] + rng.normal(size=(3000, 3))
    sides = np.where(speakers < 50, "train", "test")
    result = evaluate(GaussianNB(), X, y % 3, speakers=speakers, cv=sides, n_permutations=99)
    expected = stats.ttest_1samp(result.recall_per_speaker, 0).confidence_interval()
    assert result.interval == pytest.approx(expected, abs=0.002)
