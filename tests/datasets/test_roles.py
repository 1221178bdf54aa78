"""A study is read as its author meant it, or there is a question."""

import re
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_array_equal

from skae.datasets import format_annotations, load_corpus, load_segments

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VOICE = "speaker,pitch\n01,201\n02,215\n03,190\n04,233\n"
GROUPS = ["asd", "td", "asd", "td"]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(table, people=None, **options):
    Path("table.csv").write_text(table)
    if people:
        Path("people.csv").write_text(people)
        options = {"participants": "people.csv", "label_column": "group"} | options
    return load_corpus("table.csv", **options)


def record(*names, seconds=3):
    Path("visits").mkdir(exist_ok=True)
    for name in names:
        soundfile.write(f"visits/{name}.wav", np.zeros(1000 * seconds), 1000)


SHUFFLED = "id,{},group\n1,02,TD\n2,04,TD\n3,01,ASD\n4,03,ASD\n"


def test_a_running_id_is_nobodys():
    assert load(VOICE, SHUFFLED.format("child")).labels.tolist() == GROUPS
    visits = "id,kid,group\n" + "".join(
        f"{n + 1},{n // 2 + 1},{GROUPS[n // 2]}\n" for n in range(8)
    )
    for people in (SHUFFLED.format("kid"), visits):
        with pytest.raises(ValueError, match=r"\['id', 'kid'\] could be the speaker"):
            load(VOICE, people)
    with pytest.raises(ValueError, match="could be the speaker"):
        load(VOICE.replace("speaker", "who"), SHUFFLED.format("kid"), speaker_column="who")
    assert load(VOICE, SHUFFLED.format("kid"), speaker_column="kid").labels.tolist() == GROUPS


@pytest.mark.parametrize(
    ("header", "role"),
    [("participant", "speaker"), ("class", "label"), ("category", "category")],
)
def test_two_columns_for_a_role_are_a_question_if_they_differ(header, role):
    rows = [{"speaker": "s1", "label": "joy", "group": "a"}, {"speaker": "s2", "label": "sad"}]
    table = pd.DataFrame(rows).fillna("b").assign(pitch=[1.5, 2.5], **{header: ["x", "y"]})
    with pytest.raises(ValueError, match=f"could be the {role}.*`{role}_column`"):
        load(table.to_csv(index=False))
    named = load(table.to_csv(index=False), **{f"{role}_column": header})
    assert named.table[role].tolist() == ["x", "y"]
    table[header] = table[{"category": "group"}.get(role, role)].str.upper()
    assert len(load(table.to_csv(index=False))) == 2


def test_a_sheet_of_visits_and_a_pattern_must_agree():
    record("01_a", "01_b", "02_a")

    def speakers(header, ids, **options):
        cells = zip(["01_a", "01_b", "02_a"], ids.split(), ["ASD", "ASD", "TD"], strict=True)
        Path("p.csv").write_text("\n".join([f"file,{header},group", *map(",".join, cells)]))
        options |= {"pattern": "{speaker}_*", "participants": "p.csv", "label_column": "group"}
        return load_corpus("visits", **options).speakers.tolist()

    assert speakers("id", "1 2 3") == ["01", "01", "02"]
    assert speakers("child", "ann ann bo") == ["ann", "ann", "bo"]
    for ids in ("ann cy bo", "02 02 01"):
        with pytest.raises(ValueError, match=r'but the pattern gives.*speaker_column="child"'):
            speakers("child", ids)
        assert speakers("child", ids, speaker_column="child") == ids.split()


def test_a_tag_is_not_one_person_in_every_recording():
    record("ann", "bo", "cy")
    rows = [
        f"visits/{x}.wav,{at},{at + 1},joy,{tag}"
        for x in ("ann", "bo", "cy")
        for at, tag in enumerate(["CHI", f"mother of {x}"])
    ]
    table = "\n".join(["path,start,end,label,speaker", *rows])
    with pytest.raises(ValueError, match="is 'CHI' one person in all 3 recordings"):
        load(table)
    assert len(set(load(table, as_written=True).speakers)) == 4
    assert len(set(load(table.replace("CHI", "bo", 1).replace("CHI", "x", 1)).speakers)) == 6


@pytest.mark.parametrize("code", ["999", "-9999", "-1", "999.9", "888"])
@pytest.mark.parametrize("column", ["iq", "age", "pitch"])
def test_a_code_for_a_gap_is_asked_about(code, column):
    table = pd.DataFrame(
        {"iq": [85, 120, 99, 104], "age": [9, 7, 8, 7], "pitch": [201, 250, 222, 240]}
    )
    table = table.astype(str).assign(speaker=list("abcd"))
    table.loc[1, column] = code

    def read(**options):
        corpus = load(table.to_csv(index=False), label_column="iq", **options)
        return corpus.features().assign(iq=corpus.ratings)[column].to_numpy()

    with pytest.raises(
        ValueError, match=f"'{column}' of table.csv, {code} lies far.*missing_values"
    ):
        read()
    assert read(as_written=True)[1] == float(code)
    rest = table[column].astype(float).mask(table.index == 1)
    assert_array_equal(read(missing_values=float(code)), rest.dropna() if column == "iq" else rest)


@pytest.mark.parametrize("values", ["60 71 78 99", "-1 0 1 1", "-3 -0.5 2 -9", "450 700 810 999"])
def test_a_number_among_its_like_is_no_code(values):
    table = "label,f0\n" + "\n".join(f"a,{x}" for x in values.split())
    assert load(table).features()["f0"].tolist() == list(map(float, values.split()))


def test_the_oldest_keep_their_age_as_a_feature_and_as_a_label():
    table = "label,age,pitch\na,71,200\nb,89+,210\na,64,190\n"
    assert load(table).features()["age"].tolist() == [71, 89, 64]
    assert load(table, label_column="age").ratings.tolist() == [71, 89, 64]
    assert load("label,pitch\n<65,1\n>65,2\n").labels.tolist() == ["<65", ">65"]


def test_a_few_features_are_joined_by_file_too():
    table = "file,pitch,rate\na.wav,201,3.5\nb.wav,215,2.5\n"
    corpus = load(table, "file,group\nb.wav,TD\na.wav,ASD\n")
    assert (list(corpus.features()), corpus.labels.tolist()) == (["pitch", "rate"], ["asd", "td"])


def test_a_label_that_neither_sheet_has():
    with pytest.raises(ValueError, match=r"people\.csv has the columns speaker, dx"):
        load(VOICE, "speaker,dx\n01,ASD\n")


def test_redcaps_repeated_forms():
    people = "record_id,redcap_repeat_instrument,redcap_repeat_instance,group,sex,sleep\n"
    for at, group in enumerate(GROUPS, 1):
        people += f"{at},diary,1,,M,8\n{at},,,{group},male,\n{at},diary,2,,,9\n"
    with pytest.warns(UserWarning, match="one person's rows differ in sleep, so that is left out"):
        corpus = load(VOICE, people, speaker_column="record_id")
    assert corpus.labels.tolist() == GROUPS
    assert (corpus.table["sex"].tolist(), "sleep" in corpus.table) == (["M"] * 4, False)


def test_redcaps_visits():
    people = (
        "record_id,redcap_event_name,group,age\n1,first,ASD,5\n1,later,,6\n2,first,TD,7\n2,later,,8"
    )
    table = "record_id,redcap_event_name,pitch\n1,later,200\n2,first,210\n1,first,220\n"
    corpus = load(table, people, speaker_column="record_id")
    assert corpus.labels.tolist() == ["asd", "td", "asd"]
    assert corpus.columns(["age"])["age"].tolist() == [6, 7, 5]
    with pytest.raises(ValueError, match=r"differ in age.*redcap_event_name"):
        load("record_id,pitch\n1,200\n2,210\n", people, speaker_column="record_id")


VALUES = np.random.default_rng(0).normal(size=(4, 12)).round(4)
BANDS = [f"band_sma[{n}]_mean" for n in range(12)]


def smile_csv(names):
    rows = [
        [f"'{name}'", "0.000000", *map("{:e}".format, x)]
        for name, x in zip(names, VALUES, strict=True)
    ]
    return "\n".join(map(";".join, [["name", "frameTime", *BANDS], *rows]))


def smile_arff(names):
    head = ["% a remark", "@relation 'a study'", "@attribute name string"]
    head += [*(f"@ATTRIBUTE '{x}' numeric" for x in BANDS), "@attribute class {a,b}", "", "@data"]
    rows = [
        [f"'{name}'", *map("{:e}".format, x), "?"] for name, x in zip(names, VALUES, strict=True)
    ]
    return "\n".join([*head, "", *map(",".join, rows)])


def with_files(names):
    return pd.DataFrame(VALUES, pd.Index(names, name="file"), BANDS).to_csv()


@pytest.mark.parametrize("write", [smile_csv, smile_arff, with_files])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("take {}", "clips/Take {}.wav"),
        ("/clinic/clips/t{}.wav", "t{}"),
        ("t{}.wav", "C:\\t{}.wav"),
    ],
)
def test_features_are_joined_to_their_labels_by_file(write, ours, theirs):
    people = [f"{theirs.format(n)},s{n},{GROUPS[n]}" for n in (3, 1, 0, 2)]
    corpus = load(write([*map(ours.format, range(4))]), "\n".join(["file,speaker,group", *people]))
    assert_array_equal(corpus.features(), VALUES)
    assert (corpus.labels.tolist(), corpus.speakers.tolist()) == (GROUPS, ["s0", "s1", "s2", "s3"])


@pytest.mark.parametrize("name", ["play room", "visit 2", "3 4"])
@pytest.mark.parametrize("rest", ["Speaker 1 <NA> <NA>", "Speaker 1", "Speaker 1 0.9"])
def test_rttm_with_spaces_and_a_late_end(name, rest):
    record(name)
    turns = "0.5 1", "2 1.4", "3.2 0.3"
    text = "".join(f"SPEAKER {name} 1 {x} <NA> <NA> {rest}\n" for x in turns)
    (file := Path(f"visits/{name}.rttm")).write_text(text)
    assert [(x.start, x.end) for x in load_segments(file, "Speaker 1")] == [(0.5, 1.5), (2, 3)]
    file.write_text(text.replace("2 1.4", "2 14"))
    with pytest.raises(ValueError, match="16 s is past the end"):
        load_segments(file)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="sets the time zone")
@pytest.mark.parametrize(("zone", "hours"), [("IST-5:30", 5.5), ("NST3:30", -3.5)])
def test_an_elan_file_has_a_valid_date_and_type(zone, hours):
    soundfile.write("a.flac", np.zeros(8000), 8000)
    table = pd.DataFrame({"path": [Path("a.flac")], "predicted": "joy"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        text = format_annotations(table, "a.eaf").decode()
    time.tzset()
    date = re.search(r'DATE="([\d-]{10}T[\d:]{8}[+-]\d\d:\d\d)"', text)[1]
    assert datetime.fromisoformat(date).utcoffset() == timedelta(hours=hours)
    assert 'MIME_TYPE="audio/flac"' in text
