"""Segments from sheets and annotation files, and predictions written back to those."""

import datetime
import math
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from skae.audio import Segment
from skae.datasets import format_annotations, load_corpus, load_segments, write_annotations
from skae.datasets._annotations.textgrid import read as read_textgrid

MARKS = [(1.5, 3.0, "Ärger"), (61.25, 64.0, 'say "joy"')]


@pytest.fixture
def folder(tmp_path):
    soundfile.write(tmp_path / "anna.wav", np.zeros(70_000), 1000)
    return tmp_path


def sheet(folder, text, **options):
    (folder / "sheet.csv").write_text(text, "utf-8")
    return load_corpus(folder / "sheet.csv", **options)


def assert_as_marked(corpus, folder):
    assert corpus.paths == [Segment(folder / "anna.wav", a, b) for a, b, _ in MARKS]
    assert corpus.labels.tolist() == [text.lower() for *_, text in MARKS]


def textgrid(tiers, short=False):
    """As Praat's manual describes it: the short form is the long one without its names."""
    lines = ["xmin = 0", "xmax = 70", "tiers? <exists>", f"size = {len(tiers) + 1}", "item []:"]
    lines += ["item [1]:", 'class = "TextTier"', 'name = "bell"', "xmin = 0", "xmax = 70"]
    lines += ["points: size = 1", "points [1]:", "number = 2", 'mark = "ding"']
    for number, (name, marks) in enumerate(tiers.items(), 2):
        edges = sorted({0, 6.25e-05, 70, *(time for mark in marks for time in mark[:2])})
        texts = {start: text.replace('"', '""') for start, _, text in marks}
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"']
        lines += ["xmin = 0", "xmax = 70", f"intervals: size = {len(edges) - 1}"]
        for at, start in enumerate(edges[:-1], 1):
            lines += [f"intervals [{at}]:", f"xmin = {start}", f"xmax = {edges[at]}"]
            lines += [f'text = "{texts.get(start, "")}"']
    if short:
        lines = [x.split(" = ")[-1].removeprefix("tiers? ") for x in lines if x[-1] != ":"]
    return "\n".join(['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *lines])


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("start;end", "1.5;3|61.25;64"),
        ("Start (s);End (s)", "1,500;3,000|61,250;64,000"),
        (
            "Begin Time - hh:mm:ss.ms;End Time - hh:mm:ss.ms",
            "0:00:01.5;00:00:03|0:01:01.250;0:01:04",
        ),
        ("start_ms;end_ms", "1.5E+03;3,000.0|6.125e4;64,000.0"),
        ("onset;offset", "0:01,5;0:03|1:01.25;01:04"),
        ("start_ms;end_ms", "1,500;3,000|61,250;64,000"),
        ("start_ms;end_ms", "1.500;3.000|61.250;64.000"),
        ("onset;duration", "1.5;1.5|61.25;2.75"),
        ("offset;length (ms)", "1.5;1500|1:01.25;2750"),
        ("from;to", "1.5;3|61.25;64"),
        ("start_ms;stop_ms", "1500;3000|61250;64000"),
        ("start;end", "0 days 00:00:01.500000;0 days 00:00:03|0 days 00:01:01.25;0 days 00:01:04"),
    ],
)
def test_times_as_people_and_programs_write_them(folder, header, times):
    rows = [f"anna.wav;{x};{mark[2]}" for x, mark in zip(times.split("|"), MARKS, strict=True)]
    assert_as_marked(sheet(folder, "\n".join([f"file;{header};emotion", *rows])), folder)
    assert load_segments(folder / "sheet.csv") == load_corpus(folder).paths


def test_times_in_a_workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["path", "start", "end", "label"])
    book.active.append(["anna.wav", datetime.timedelta(seconds=1.5), 3, MARKS[0][2]])
    book.active.append([None, datetime.time(0, 1, 1, 250_000), "1:04", MARKS[1][2]])
    book.active.merge_cells("A2:A3")
    book.save(folder / "sheet.xlsx")
    assert_as_marked(load_corpus(folder), folder)


def test_audformats_open_ends(folder):
    """It writes its tables with pandas, and has NaT for the end of the file."""
    starts, ends = pd.to_timedelta([0, 0], "s"), pd.to_timedelta([2.5, None], "s")
    table = pd.DataFrame({"file": "anna.wav", "start": starts, "end": ends, "emotion": "joy"})
    corpus = sheet(folder, table.to_csv(index=False))
    assert [(x.start, x.end) for x in corpus.paths] == [(0, 2.5), (0, math.inf)]
    assert repr(corpus) == "Corpus(2 segments of 1 recordings, 1 labels)"


def test_impossible_segments_are_listed_by_row(folder):
    times = ["1,2", "-1,3", "5,4", "69,71", "1,2", "6,", "1:75,2:00", "69,70.05"]
    text = "\n".join(["path,start,end,label", *(f"anna.wav,{x},joy" for x in times)])
    with pytest.raises(ValueError, match="need mending") as caught:
        sheet(folder, text)
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "row 3: the segment starts at -1 s, before the recording",
        "row 4: the segment is reversed: it starts at 5 s and ends at 4 s",
        "row 5: 71 s is past the end of anna.wav, which lasts 70.00 s",
        "row 6: this segment of anna.wav is already listed in row 2",
        "row 7: no end",
        "row 8: the start, '1:75', is no time such as 83.5, 1:23.5 or 0:01:23.5",
    ]


@pytest.mark.parametrize("cell", ["#DIV/0!", "?", "NA"])
def test_a_time_that_is_not_known_is_not_the_files_own(folder, cell):
    book = openpyxl.Workbook()
    book.active.append(["path", "start", "end", "label"])
    book.active.append(["anna.wav", cell, 3, "sad"])
    book.save(folder / "sheet.xlsx")
    with pytest.raises(ValueError, match=r"row 2: the start, .* is no time"):
        load_corpus(folder)


def test_a_list_of_files_is_whole_segments(folder):
    (folder / "list.csv").write_text("path\nanna.wav\n")
    assert load_segments(folder / "list.csv") == [Segment(folder / "anna.wav")]


def test_points_and_other_units(folder):
    with pytest.warns(UserWarning, match="1 labels mark a point.*row 3"):
        assert len(sheet(folder, "path,start,end,label\nanna.wav,1,2,a\nanna.wav,4,4,b")) == 1
    with pytest.raises(ValueError, match="look like milliseconds, samples"):
        sheet(folder, "path,start,end,label\nanna.wav,16000,64000,a")


def test_times_under_other_headers_are_pointed_out(folder):
    with pytest.raises(ValueError, match="are 'start_sample' and 'end_sample' times"):
        sheet(folder, "path,start_sample,end_sample,label\nanna.wav,16000,64000,a")


def test_recordings_beside_the_sheets_folder_are_pointed_out(folder):
    for name in ("lab", "wav"):
        (folder / name).mkdir()
    (folder / "anna.wav").rename(folder / "wav/anna.wav")
    with pytest.raises(ValueError, match=r"start each path with '\.\./wav/'"):
        sheet(folder / "lab", "path,label\nanna.wav,sad")


def test_times_are_ignored_only_on_request(folder):
    with pytest.raises(ValueError, match="there is only 'start'"):
        sheet(folder, "path,start,label\nanna.wav,1,joy")
    whole = sheet(folder, "path,start,end,label\nanna.wav,100,200,joy", start_column=False)
    assert (
        whole.paths
        == sheet(folder, "path,onset,label\nanna.wav,4,joy").paths
        == [folder / "anna.wav"]
    )


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrids(folder, short, encoding):
    tiers = {"Mood": MARKS, "who": [(1, 10, "mother"), (61, 63.5, "child")]}
    text = textgrid(tiers, short).replace("\n", "\r\n" if encoding == "utf-16" else "\n")
    (folder / "anna.TextGrid").write_bytes(text.encode(encoding))
    with pytest.raises(ValueError, match=r"which of the tiers \['Mood', 'who'\]"):
        load_corpus(folder)
    assert_as_marked(corpus := load_corpus(folder, tier="mood", speaker_tier="who"), folder)
    assert corpus.speakers.tolist() == ["mother", "child"]
    assert corpus.files == [folder / "anna.TextGrid", folder / "anna.wav"]
    assert load_corpus(folder, tier="mood", pattern="{speaker}").speakers.tolist() == ["anna"] * 2
    assert load_corpus(folder / "anna.TextGrid", tier="mood").speakers is None
    assert load_segments(folder / "anna.wav", "mood") == corpus.paths


@pytest.mark.parametrize("short", [False, True])
def test_a_cut_off_textgrid(folder, short):
    lines = textgrid({"emotion": MARKS}, short).splitlines()
    for n_lines in range(len(lines)):
        (folder / "anna.TextGrid").write_text("\n".join(lines[:n_lines]), "utf-8")
        with pytest.raises(ValueError, match=r"anna\.TextGrid: .*damaged"):
            load_corpus(folder)


def test_elan_with_dependent_tiers_participants_and_an_offset(folder, eaf):
    people = {"CHI": MARKS[:1], "MOT": [*MARKS[1:], (65, 66, "")]}
    (folder / "coder 2.eaf").write_text(eaf(people, origin=1000), "utf-8")
    (folder / "coder 2.pfsx").touch()
    assert_as_marked(corpus := load_corpus(folder), folder)
    assert corpus.speakers.tolist() == ["CHI", "MOT"]
    assert load_corpus(folder, allow_unlabelled=True).labels[2] == ""
    assert load_segments(folder / "anna.wav", "CHI") == corpus.paths[:1]


def test_audacity_labels_among_other_text_files(folder):
    lines = [f"{a:f}\t{b:f}\t{text}\r\n\\\t100.0\t-1.0\r\n" for a, b, text in MARKS]
    (folder / "anna_labels.txt").write_bytes("".join([*lines, "5,0\t5,0\tdoor"]).encode())
    (folder / "anna.txt").write_text("What Anna said.")
    with pytest.warns(UserWarning, match="1 labels mark a point"):
        assert_as_marked(load_corpus(folder), folder)


def test_faults_of_annotations_are_listed_together(folder):
    for name in ("ben", "cai"):
        soundfile.write(folder / f"{name}.wav", np.zeros(10_000), 1000)
    for name, tier in {
        "anna": "emotion",
        "ben": "emotion",
        "cai": "mood",
        "dan": "emotion",
    }.items():
        (folder / f"{name}.TextGrid").write_text(textgrid({tier: MARKS}), "utf-8")
    with (
        pytest.warns(UserWarning, match=r"from 0 to 70 s, but ben\.wav from 0 to 10"),
        pytest.raises(ValueError, match="need mending") as caught,
    ):
        load_corpus(folder)
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "cai.TextGrid: no tier 'emotion' among ['mood']",
        "dan.TextGrid: there is no recording of the same name",
        "ben.TextGrid, 61.25 to 64.00 s: 64 s is past the end of ben.wav, which lasts 10.00 s",
    ]
    for name in ("ben", "cai", "dan"):
        (folder / f"{name}.TextGrid").unlink()
    with pytest.warns(UserWarning, match="nothing is marked in 2 of the 3 recordings"):
        assert_as_marked(load_corpus(folder), folder)


def test_annotations_beside_clips_in_folders_of_labels(folder):
    (folder / "autism").mkdir()
    (folder / "anna.wav").rename(folder / "autism/anna.wav")
    (folder / "autism/anna.TextGrid").write_text(textgrid({"words": MARKS}), "utf-8")
    assert load_corpus(folder).paths == [folder / "autism/anna.wav"]
    (folder / "autism/anna.TextGrid").write_text(textgrid({"child": MARKS}), "utf-8")
    with pytest.raises(ValueError, match="are the labels the folders' names"):
        load_corpus(folder)
    corpus = load_corpus(folder, tier="child", pattern="{label}/{speaker}")
    assert corpus.table[["label", "speaker"]].to_numpy().tolist() == [["autism", "anna"]] * 2


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf", ".txt"])
def test_predictions_go_back_and_are_no_corpus(folder, suffix):
    rows = [(folder / "anna.wav", *mark, 0.7, None) for mark in MARKS]
    rows.append((folder / "anna.wav", 10, 11, None, None, "no sound"))
    table = pd.DataFrame(rows, columns=["path", "start", "end", "predicted", "p_joy", "reason"])
    write_annotations(table, folder / f"anna{suffix}")
    assert_as_marked(load_corpus(folder, tier="predicted"), folder)
    with pytest.raises(ValueError, match="what do the parts"):
        load_corpus(folder)
    assert load_segments(folder / f"anna{suffix}")[0] == Segment(folder / "anna.wav", 1.5, 3)
    if suffix != ".txt":
        assert load_corpus(folder, tier="probability").ratings.tolist() == [0.7, 0.7]
        assert load_corpus(folder, tier="reason").labels.tolist() == ["no sound"]
    with pytest.raises(ValueError, match="one recording, but there are 3"):
        write_annotations(table.assign(path=list("abc")), folder / f"anna{suffix}")


def test_an_elan_file_links_its_recording_and_keeps_text_as_text(folder):
    table = pd.DataFrame({"path": [folder / "anna.wav"], "predicted": "<b>&\0</b>"})
    root = ElementTree.fromstring(format_annotations(table, folder / "out" / "x.eaf"))
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL").endswith("../anna.wav")
    assert [x.get("TIME_VALUE") for x in root.iter("TIME_SLOT")] == ["0", "70000"]
    assert root.findtext(".//ANNOTATION_VALUE") == "<b>& </b>"


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8)), min_size=1, max_size=12))
def test_no_tier_overlaps_itself_and_no_row_is_lost(tmp_path_factory, spans):
    folder = tmp_path_factory.mktemp("overlaps")
    soundfile.write(folder / "x.wav", np.zeros(30_000), 1000)
    rows = [(folder / "x.wav", a, a + n, f"row {at}") for at, (a, n) in enumerate(spans)]
    table = pd.DataFrame(rows, columns=["path", "start", "end", "predicted"])
    write_annotations(table, folder / "x.TextGrid")
    [annotation] = read_textgrid(folder / "x.TextGrid", None)
    marks = [mark for tier in annotation.tiers for mark in tier.marks]
    written = pd.DataFrame(marks).set_index("text").loc[table["predicted"]]
    assert (written["start"].to_numpy() >= table["start"]).all()
    assert (written["end"].to_numpy() <= table["end"]).all()
    for tier in (folder / "x.TextGrid").read_text().split("intervals: size")[1:]:
        words = tier.partition("item")[0].split()
        times = [float(words[at + 2]) for at, x in enumerate(words) if x in ("xmin", "xmax")]
        assert times == sorted(times)
