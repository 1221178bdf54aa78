"""The AUC over speakers, and the one test behind the verdict."""

from itertools import product

import numpy as np
import pytest
from simulation import World
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from skae._utils.wording import interval_text, lead_text
from skae.evaluation import evaluate, speaker_folds
from skae.evaluation._predict.folds import pair_folds

QUICK = {"n_permutations": 99}


def draw(labels, signal, n_speakers):
    return World(labels, signal).draw(np.random.default_rng(0), n_speakers)


def test_a_constant_model_scores_a_half():
    X, y, speakers = draw("rare diagnosis", 3, 10)
    result = evaluate(DummyClassifier(), X, y, speakers=speakers, **QUICK)
    assert (result.per_speaker.auc, result.verdict) == (pytest.approx(0.5), "chance")


def test_the_area_of_a_small_study_is_that_of_leaving_each_pair_out():
    X, y, speakers = draw("diagnosis", 1, 8)
    model, wins = LogisticRegression(C=0.01), []
    for pair in product(range(0, 8, 2), range(1, 8, 2)):
        train = ~np.isin(speakers, pair)
        scores = model.fit(X[train], y[train]).predict_proba(X)[:, 1]
        wins.append(scores[speakers == pair[0]].mean() < scores[speakers == pair[1]].mean())
    found = evaluate(model, X, y, speakers=speakers, **QUICK).per_speaker
    assert 0.5 < found.auc == pytest.approx(np.mean(wins))


def test_a_held_out_set_has_the_ordinary_area():
    X, y, speakers = draw("rare diagnosis", 1.5, 40)
    sides = np.where(speakers < 16, "train", "test")
    found = evaluate(GaussianNB(), X, y, speakers=speakers, cv=sides, **QUICK).per_speaker
    assert found.auc == pytest.approx(roc_auc_score(*found.predictions[["label", "p_1"]].T.values))


def test_the_verdict_is_the_areas_even_if_the_threshold_is_off():
    X, y, speakers = draw("diagnosis", 4, 10)
    result = evaluate(LogisticRegression(C=1e-4), X, y, speakers=speakers, **QUICK)
    assert result.uar < 0.5
    assert result.p_value == result.per_speaker.p_value < 0.05
    assert repr(result).startswith("Above chance: AUC over speakers 1.00")
    assert repr(result).count("p = ") == 1


def test_folds_that_never_mix_the_labels_give_no_area():
    X, y, speakers = draw("diagnosis", 4, 12)
    result = evaluate(GaussianNB(), X, y, speakers=speakers, cv=speakers % 4, **QUICK)
    assert result.per_speaker is None
    assert "no-auc" in [finding.kind for finding in result.findings]


def test_the_model_itself_can_be_fitted_to_the_shuffles():
    X, y, speakers = draw("diagnosis", 4, 20)
    options = {"speakers": speakers, "cv": 2, "n_permutations": 20, "refit_permutations": True}
    assert evaluate(GaussianNB(), X, y, **options).p_value == pytest.approx(1 / 21)


@pytest.mark.parametrize("n_speakers", [10, 14, 30, 200])
def test_pairs_of_folds_are_few_and_keep_speakers_apart(n_speakers):
    _, y, speakers = draw("rare diagnosis", 0, n_speakers)
    folds = speaker_folds(y, speakers, 10)
    pairs = pair_folds(folds, y, speakers)
    assert len(pairs) <= (30 if n_speakers < 200 else 0)
    assert not any(set(speakers[train]) & set(speakers[test]) for train, test in pairs)
    compared = [speakers[test] for _, test in folds + pairs if np.ptp(y[test])]
    assert len(np.unique(np.concatenate(compared))) == n_speakers


def test_a_limit_shows_on_which_side_of_chance_it_lies():
    leads = [lead_text(x, "CCC") for x in (-0.1, 0.002, -0.0004, 0, -1e-12)]
    assert leads == ["-0.10", "+0.002", "-0.0004", "0.00", "0.00"]
    assert interval_text((0.5002, 0.7), "UAR", 0.5) == "50.02% to 70.0%"
