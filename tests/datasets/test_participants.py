"""A sheet of people, joined to each kind of corpus."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from skae.datasets import load_corpus, load_segments

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PEOPLE = "speaker,group,age\n01,ASD,6\n02,TD,7.5\n"


@pytest.fixture(autouse=True)
def _visits(tmp_path, monkeypatch):
    """The first child came twice. Each visit has two utterances, with what was said."""
    monkeypatch.chdir(tmp_path)
    Path("visits").mkdir()
    for name in ("01_a", "01_b", "02_a"):
        soundfile.write(f"visits/{name}.wav", np.zeros(3000), 1000)
        Path(f"visits/{name}.txt").write_text("0\t1\tdog\n2\t3\tdog?\n")


def load(people, source="visits", **options):
    Path("people.csv").write_text(people)
    if source == "visits":
        options = {"tier": "child", "pattern": "{speaker}_*", "label_column": "group"} | options
    return load_corpus(source, participants="people.csv", **options)


def sheet(text):
    Path("sheet.csv").write_text(text)
    return "sheet.csv"


@pytest.mark.parametrize(
    "people",
    [
        PEOPLE,
        "participant_id\tgroup\tage\nsub-02\tTD\t7.5\nsub-01\tASD\t6\n",
        "Our study;;\n\nID;Group;Age\n1;asd;6\n2; TD ;7,5\n",
        PEOPLE + "sub-1,asd,6.0\n",
        "file,group,age\n01_a,ASD,6\nvisits\\01_B.wav,ASD,6\n02_a.wav,TD,7.5\n",
    ],
)
def test_each_row_gets_its_persons_columns(people):
    corpus = load(people)
    assert corpus.labels.tolist() == ["asd"] * 4 + ["td"] * 2
    assert corpus.speakers.tolist() == ["01"] * 4 + ["02"] * 2
    assert corpus.columns()["age"].tolist() == [6] * 4 + [7.5] * 2
    assert corpus.categories is None
    assert Path("people.csv") in corpus.files


def test_a_group_is_the_category_of_a_corpus_with_labels():
    clips = sheet("path,emotion,child\n01_a.wav,sad,1\n02_a.wav,calm,2\n")
    corpus = load(PEOPLE, clips, speaker_column="child")
    assert corpus.table[["label", "category"]].values.tolist() == [["sad", "ASD"], ["calm", "TD"]]
    corpus = load(PEOPLE, clips, speaker_column="child", label_column="age")
    assert (corpus.ratings.tolist(), corpus.headers["label"]) == ([6, 7.5], "age")


def test_a_table_of_features_takes_no_features_from_it():
    corpus = load(PEOPLE, sheet("speaker,pitch\n1,200\n2,250\n"), label_column="group")
    assert (corpus.labels.tolist(), list(corpus.features())) == (["asd", "td"], ["pitch"])
    assert list(corpus.features(["age"])) == ["age"]


def test_whoever_has_no_partner_is_named():
    with pytest.warns(UserWarning, match="people.csv") as caught:
        corpus = load("speaker,group\n01,ASD\n03,\n")
    assert (
        [str(x.message) for x in caught]
        == list(corpus.left_out)
        == [
            "people.csv: visits has no recording of 03.",
            "people.csv: it has no row for 02, so that speech is left out.",
        ]
    )
    assert set(corpus.speakers) == {"01"}
    with pytest.warns(UserWarning, match="no row for 02, so its columns are empty"):
        assert load("speaker,group\n01,ASD\n", allow_unlabelled=True).labels[-1] == ""
    clips = sheet("path,emotion,speaker\n01_a.wav,sad,1\n02_a.wav,calm,2\n")
    with pytest.warns(UserWarning, match="no row for 2, so"):
        assert load("id,age\n1,6\n", clips).columns()["age"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (PEOPLE + "1,ASD,7\n", {}, "rows 2 and 4 are both about 1, but differ in age"),
        (PEOPLE.replace("TD", "n/a"), {}, "row 3: no label"),
        (PEOPLE, {"pattern": "{speaker}"}, "It lists 01, 02, but visits has 01_a, 01_b, 02_a"),
        (PEOPLE, {"pattern": None}, "no speaker ids to find in people.csv"),
        (PEOPLE, {"label_column": "dx"}, "people.csv has the columns speaker, group, age"),
        ("who,group\n01,ASD\n", {}, "give it as `speaker_column`"),
    ],
)
def test_what_cannot_be_joined_is_refused(people, options, message):
    with pytest.raises(ValueError, match=message):
        load(people, **options)


@pytest.mark.parametrize("options", [{}, {"label_column": "group"}])
def test_a_column_in_both_sheets_must_agree(options):
    clips = "path,emotion,speaker,group,age\n01_a.wav,sad,1,asd,\n02_a.wav,calm,2,TD,7.50\n"
    assert load(PEOPLE, sheet(clips), **options).columns(["age"])["age"].tolist() == [6, 7.5]
    with pytest.raises(ValueError, match=r"(?i)'group' has 'ASD' for 1, but sheet\.csv has 'TD'"):
        load(PEOPLE, sheet(clips.replace("asd", "TD")), **options)
    with pytest.raises(ValueError, match=r"'age' has '7\.5' for 2"):
        load(PEOPLE, sheet(clips.replace("7.50", "8")), **options)


def test_a_sheet_of_visits_says_who_speaks():
    corpus = load("file,child,group\n01_a,ann,ASD\n01_b,Ann,ASD\n02_a,bo,TD\n", pattern="{speaker}")
    assert corpus.speakers.tolist() == ["ann"] * 4 + ["bo"] * 2
    assert corpus.speaker_pattern is None


def test_a_tier_divides_the_recordings_of_a_sheet():
    visits = sheet("path,speaker,group\nvisits/01_a.wav,ann,ASD\nvisits/02_a.wav,bo,TD\n")
    corpus = load_corpus(visits, tier="child", label_column="group")
    assert corpus.table[["speaker", "label", "start"]].values.tolist() == [
        ["ann", "asd", 0],
        ["ann", "asd", 2],
        ["bo", "td", 0],
        ["bo", "td", 2],
    ]
    assert load_segments(visits, "child") == corpus.paths
    assert Path("visits/02_a.txt").absolute() in corpus.files
    Path("visits/02_a.txt").unlink()
    with pytest.warns(UserWarning, match="nothing is marked in 1 of the 2 .*02_a.wav"):
        corpus = load_corpus(visits, tier="child", as_written=True)
    assert (corpus.labels.tolist(), corpus.categories.tolist()) == (["dog", "dog?"], ["ASD"] * 2)
    with pytest.raises(ValueError, match="needs one row for each whole recording"):
        load_corpus(sheet("path,start,end\nvisits/01_a.wav,0,1\n"), tier="child")
