"""A study says how it was read, and shows nothing that it did not use."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import run
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skae
from skae.audio import LogMelPatch
from skae.datasets import load_corpus
from skae.evaluation import compare_groups, speaker_folds
from skae.study import ModelOptions, evaluate_corpus, label_files, train_on_corpus

IDS, SMALL = np.arange(1, 13), ModelOptions(settings={"hidden_layer_sizes": 2})
QUICK = "--label-column diagnosis --jobs 1 --set hidden_layer_sizes=2 --out results".split()
PRIVATE = {"phone": [f"555-01{x:02}" for x in IDS], "hospital_id": 73_910_400 + IDS**3}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(site, groups=("non-verbal", "typical"), seed=0):
    """The first group's pitch is far higher. The seed says who is in which."""
    rng = np.random.default_rng(seed)
    member = (IDS + seed) % 2
    rows = {"speaker": IDS.repeat(3), "pitch": rng.normal(size=36) - 9 * member.repeat(3)}
    pd.DataFrame(rows | {"record_id": PRIVATE["hospital_id"].repeat(3)}).to_csv(
        f"{site}.csv", index=False
    )
    people = {"child": IDS, "diagnosis": np.array(groups)[member], "age": rng.integers(5, 9, 12)}
    people["age_at_onset"] = np.where(member, np.nan, 2)
    pd.DataFrame(people | PRIVATE).to_csv(f"{site}-people.csv", index=False)
    return load_corpus(f"{site}.csv", participants=f"{site}-people.csv", label_column="diagnosis")


def is_private(text):
    return any(str(cell) in text for cells in PRIVATE.values() for cell in cells)


def test_the_reading_is_said_and_unused_cells_are_not():
    write("a")
    done = run("evaluate", "a.csv", "--participants", "a-people.csv", "--folds", 2, *QUICK)
    for line in (
        "typical: 6 people, 18 rows\n  non-verbal: 6 people, 18 rows\n  all: 12 people, 36 rows",
        "label: the column 'diagnosis' of a-people.csv",
        "participants: a-people.csv, joined by its column 'child'",
        "reference group: typical, by its name",
        "covariates: age\n",
        "columns not used: record_id, age_at_onset, phone, hospital_id",
    ):
        assert line in done.stderr
    page = Path("results/report.html").read_text("utf-8")
    assert page.index("typical, by its name") < page.index("Diagnosis: above chance")
    files = [x for x in Path("results").rglob("*") if x.is_file()]
    assert not any(map(is_private, [done.output, *(x.read_text("utf-8") for x in files)]))
    [row] = pd.read_csv("results/tables/group_differences.csv").itertuples()
    assert (row.reference, row.effect > 0, row.adjusted_effect > 0) == ("typical", True, True)


@pytest.mark.parametrize("per_speaker", [False, True])
def test_predictions_hold_no_unused_cell(per_speaker):
    corpus = write("a", groups=("category_1", "control"))
    model = LogisticRegression().fit(corpus.features(), corpus.labels)
    table = label_files(model, "a.csv", participants="a-people.csv", per_speaker=per_speaker)
    assert not is_private(table.to_csv())
    assert ("age" in table) == per_speaker
    assert table["predicted"].tolist() == corpus.labels[:: 3 if per_speaker else 1].tolist()


def test_of_two_groups_that_could_be_the_reference_the_user_says_which():
    corpus = write("a", groups=("control", "typical"))
    with pytest.raises(ValueError, match=r"Is 'control' or 'typical'.*`reference`"):
        evaluate_corpus(corpus, SMALL, folds=2)
    result = evaluate_corpus(corpus, SMALL, folds=2, reference="Typical")
    assert result.tables.group_differences["reference"].tolist() == ["typical"]
    assert result.evaluation.per_speaker.positive == "control"


@pytest.mark.parametrize(
    "patients", ["non-fluent", "no speech", "normal hearing ASD", "negative affect"]
)
def test_patients_are_no_controls_for_how_their_name_starts(patients):
    table = compare_groups(np.arange(8.0), [patients, "typical"] * 4, speakers=range(8))
    assert table["reference"].tolist() == ["typical"]


def test_a_second_site_takes_its_own_sheet():
    write("a"), write("b", seed=1)
    command = "evaluate a.csv --test b.csv --other-speakers --participants a-people.csv".split()
    assert "--test-participants" in run(*command, *QUICK, code=1).stderr
    run(*command, "--test-participants", "b-people.csv", *QUICK)
    assert json.loads(Path("results/results.json").read_text())["per_speaker"]["auc"] == 1


def test_folds_keep_two_spellings_of_a_speaker_together():
    folds = speaker_folds([0, 1] * 3, ["P01", "p1", "P02", "sub-P2", "P03", "P_3"], 6)
    assert [test.tolist() for _, test in folds] == [[0, 1], [2, 3], [4, 5]]


def test_a_tag_is_not_pooled_across_recordings(corpus):
    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression())
    model.fit(corpus.paths[:8], corpus.labels[:8])
    rows = pd.DataFrame({"path": corpus.paths[:3], "start": 0, "end": 1, "speaker": "CHI"})
    rows.to_csv("turns.csv", index=False)
    assert label_files(model, "turns.csv")["speaker"].tolist() == ["CHI"] * 3
    with pytest.raises(ValueError, match="is 'CHI' one person"):
        label_files(model, "turns.csv", per_speaker=True)
    assert len(label_files(model, "turns.csv", per_speaker=True, one_speaker=True)) == 1


def test_training_needs_no_temporary_folder(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "no such folder")
    train_on_corpus(write("a"), SMALL, out="m.skae")
    assert skae.find_heard("m.skae", ["1", "99"]) == ["1"]
