"""The tables of a study, in Python, in their files and on the page."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from signals import vowel
from simulation import World
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skae._utils.outputs import Outputs
from skae.audio import LogMelPatch
from skae.datasets import Corpus
from skae.evaluation import evaluate, make_tables
from skae.evaluation._statistics.inference import Sample
from skae.evaluation._statistics.metrics import AverageRecall
from skae.evaluation._tables.recall import recall_gap
from skae.plotting import ForestDisplay
from skae.report import Report, make_report
from skae.study import ModelOptions, evaluate_corpus

MARKUP = "=<b>$x$"
QUICK = {"cv": 2, "n_permutations": 20}


def study(labels, model, rename=None):
    X, y, speakers = World(labels, 3).draw(np.random.default_rng(0), 12)
    X = pd.DataFrame(X[:, :3], columns=[MARKUP, "rate", "pitch"])
    y = y if rename is None else np.array(rename)[y]
    return evaluate(model, X, y, speakers=speakers, **QUICK), X, speakers


@pytest.fixture(scope="module")
def diagnosis():
    return study("diagnosis", GaussianNB(), [MARKUP, "control"])


@pytest.fixture(scope="module")
def emotions():
    return study("emotions", GaussianNB(), ["angry", "happy", "neutral", MARKUP])


def files(tables):
    return {x.stem: pd.read_csv(io.BytesIO(text)) for x, text in tables.files("results").items()}


def test_a_label_that_is_the_speakers_own_is_the_group(diagnosis, tmp_path):
    result, X, speakers = diagnosis
    covariates = {
        "age": [f"{6 + x};6" if x else "?" for x in speakers],
        "sex": ["boy"] * len(X),
        MARKUP + " site": np.where(speakers < 4, MARKUP, "south"),
        "iq": np.where(speakers < 2, 100, np.nan),
    }
    tables = make_tables(result, X, groups=speakers < 6, covariates=covariates)
    written = files(tables)
    assert list(written) == ["participants", "group_differences", "speaker_confusion"]
    people = written["participants"].set_index("group")
    assert list(people.index) == ["control", f"'{MARKUP}"]
    counts = people[["speakers", "clips", "sex_boy", "age_missing", "age_mean", "age_min"]]
    assert counts.to_numpy().tolist() == [[6, 72, 6, 0, 12.5, 7.5], [6, 72, 6, 1, 12.5, 8.5]]
    assert tables.notes == ["Left out as mostly missing, or unreadable: iq."]
    assert tables.adjusted_for == ["age", MARKUP + " site"]
    hits = tables.speaker_confusion.to_numpy().diagonal()
    assert hits.tolist() == pytest.approx(6 * result.per_speaker.recall["recall"].to_numpy())
    assert not any(b",=" in x or b"\n=" in x for x in tables.files("results").values())

    report = make_report(result, tables=tables)
    assert "<b>$x" not in report.html
    assert "12.5 (3.7)" in report.html
    assert all(x in report.methods for x in ("Hedges", "all 3 comparisons", "adjusted for age"))
    report.save(tmp_path)
    assert len(list(tmp_path.glob("tables/*.csv"))) == 3
    assert (forest := tmp_path / "figures" / "group-differences.svg") in Report.old_figures(
        tmp_path
    )
    assert MARKUP in ElementTree.parse(forest).getroot().itertext()


def test_the_forest_plot_draws_each_interval_and_fills_the_discoveries(diagnosis):
    result, X, _ = diagnosis
    table = make_tables(result, X).group_differences
    lines, markers = ForestDisplay(table).plot().ax_.collections
    np.testing.assert_allclose(np.array(lines.get_segments())[..., 0], table[["low", "high"]])
    filled = markers.get_facecolors()[:, 0] < 1
    assert filled.tolist() == (table["q_value"] < 0.05).tolist() == [True, True, False]
    with pytest.raises(ValueError, match="one pair of groups"):
        ForestDisplay(table.assign(group=list("abc")))


def test_a_covariate_that_goes_with_the_group_is_named(diagnosis):
    result, X, speakers = diagnosis
    tables = make_tables(result, X, covariates={"site": speakers % 2, "age": speakers})
    assert tables.group_differences["adjusted_effect"].isna().all()
    assert tables.notes == [
        f"Not adjusted, as the groups have no site in common: {MARKUP} against control."
    ]


def test_many_numbered_schools_are_categories():
    X, y, speakers = World("diagnosis", 3).draw(np.random.default_rng(0), 28)
    result = evaluate(GaussianNB(), X, y, speakers=speakers, **QUICK)
    tables = make_tables(result, X, covariates={"school": speakers // 2})
    assert tables.participants["school"].to_numpy().tolist() == [[1] * 14] * 2
    assert tables.group_differences["adjusted_effect"].notna().all()


def test_emotions_get_their_recall_by_group(emotions):
    result, X, speakers = emotions
    groups = np.array(["td"] * 6 + ["asd"] * 5 + ["dld"])[speakers]
    tables = make_tables(result, X, groups=groups)
    assert list(files(tables)) == ["participants", "group_differences", "recall_by_group"]
    table = tables.recall_by_group.query("group == 'asd'")
    asd, td = (result.predictions[groups == name] for name in ("asd", "td"))
    scores = [balanced_accuracy_score(x["label"], x["predicted"]) for x in (asd, td)]
    assert table["difference"]["mean"] == pytest.approx(scores[0] - scores[1])
    assert table["recall"]["happy"] == np.mean(
        asd.query("label == 'happy'")["predicted"] == "happy"
    )
    assert tables.recall_by_group.query("group == 'dld'")["low"].isna().all()
    assert tables.notes[0].endswith("only one speaker: dld against td, dld against asd.")
    report = make_report(result, tables=tables)
    assert "harder to hear" in report.html
    assert not any(x in report.html for x in ("<b>$x", ">nan", " nan"))


def test_the_interval_of_a_difference_in_recall_covers_the_truth():
    rng, speakers, covered = np.random.default_rng(0), np.repeat(np.arange(24), 6), []
    sample, first = Sample(AverageRecall(2), 0 * speakers, speakers, False), speakers < 10
    for _ in range(400):
        skill = np.r_[rng.beta(3, 2, 10), rng.beta(4, 1, 14)]
        missed = (rng.random(len(speakers)) > skill[speakers]).astype(int)
        *_, low, high = recall_gap(sample, missed, first, ~first)
        covered.append(low < 0.6 - 0.8 < high)
    assert 0.93 < np.mean(covered) < 0.99


def test_without_groups_there_are_only_participants(emotions):
    result, X, speakers = emotions
    tables = make_tables(result, X, groups=np.arange(len(X)) % 2)
    assert list(files(tables)) == ["participants"]
    assert "speakers are in several" in tables.notes[0]

    result = evaluate(GaussianNB(), X, speakers % 2, split_by_clip=True, **QUICK)
    assert files(make_tables(result, X))["participants"].to_numpy().tolist() == [["all", 144]]

    result, X, speakers = study("severity", Ridge())
    (row,) = files(make_tables(result, X))["participants"].to_dict("records")
    assert row["rating_mean"] == pytest.approx(result.per_speaker.predictions["label"].mean())


def test_only_tested_speakers_count_and_a_covariate_is_no_measure():
    X, y, speakers = World("diagnosis", 3).draw(np.random.default_rng(0), 16)
    X = pd.DataFrame(X[:, :2], speakers, ["rate", "pitch"]).assign(Age=speakers)
    sides = np.where(speakers < 6, "train", "test")
    result = evaluate(GaussianNB(), X, y, speakers=speakers, cv=sides, n_permutations=20)
    tables = make_tables(result, X, covariates={"age": X["Age"]})
    assert tables.participants["age", "min"].tolist() == [6, 7]
    assert tables.group_differences["speakers"].to_dict() == {"rate": 5, "pitch": 5}


def test_recordings_get_readable_measures_whatever_the_model():
    pitches, speakers = np.r_[120:160:10, 200:240:10], np.arange(8)
    X, model = (
        [vowel(x, seconds=0.3) for x in pitches],
        make_pipeline(LogMelPatch(4, 2), GaussianNB()),
    )
    result = evaluate(model, X, pitches > 180, speakers=speakers, **QUICK)
    for name, age, whose in (
        ("age", 9, "child"),
        ("age_months", 60, "child"),
        ("age", 60, "adult"),
        ("age_group", 1, "adult"),
        ("age of onset", 5, "adult"),
    ):
        tables = make_tables(result, X, covariates={name: age + speakers % 2})
        assert f"{whose}'s F1 (Hz)" in tables.group_differences.index
    means = tables.group_differences.loc["pitch (Hz)", ["mean", "reference_mean"]]
    assert means.tolist() == pytest.approx([215, 135], rel=0.01)
    assert tables.participants["seconds"].tolist() == pytest.approx([1.2, 1.2], abs=0.03)


def test_no_table_of_an_earlier_study_is_left(emotions, tmp_path):
    result, X, speakers = emotions
    table = X.assign(label=result.predictions["label"], speaker=speakers).astype(str)
    model = ModelOptions(feature_columns=["rate", "pitch"], settings={"hidden_layer_sizes": 2})
    earlier = make_tables(result, X, groups=speakers % 2).files(tmp_path)
    Outputs("evaluate").write(earlier | {tmp_path / "figures" / "group-differences-2.svg": b""})
    (tmp_path / "tables" / "mine.csv").write_text("mine")
    evaluate_corpus(Corpus(table), model, folds=2, out=tmp_path)
    assert {x.name for x in tmp_path.glob("tables/*.csv")} == {"participants.csv", "mine.csv"}
    assert not list(tmp_path.glob("figures/group*"))
