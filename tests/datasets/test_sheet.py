import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skae.datasets import load_corpus

CLEAN = "path,emotion,speaker\nsub/é 1.wav,ärger,03\nb.wav,joy,JK\nc.wav,joy,03\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/é 1.wav", "b.wav", "c.wav"):
        (tmp_path / name).touch()
    return tmp_path


def load(folder, text, encoding="utf-8", /, **options):
    (folder / "sheet.csv").write_bytes(text.encode(encoding))
    return load_corpus(folder / "sheet.csv", **options)


def assert_as_clean(corpus, folder):
    assert corpus.paths == [folder / "sub/é 1.wav", folder / "b.wav", folder / "c.wav"]
    assert corpus.labels.tolist() == ["ärger", "joy", "joy"]
    assert corpus.speakers.tolist() == ["03", "JK", "03"]
    assert corpus.categories is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t", " , "])
def test_as_excel_saves_it(folder, encoding, separator):
    text = CLEAN.replace(",", separator).replace("\n", "\r\n")
    assert_as_clean(load(folder, text, encoding), folder)


@pytest.mark.parametrize(
    "text",
    [
        "Study 2, wave 1; draft\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",,\r"),
        CLEAN.replace("path,emotion,speaker", " File Name ,LABEL,Speaker_ID"),
        CLEAN.replace("joy,JK", "\u00a0\uff2aOY\u200f ,JK").replace("ärger", "A\u0308rger"),
        CLEAN.replace("sub/é 1.wav", ".\\SUB\\e\u0301 1.WAV"),
        CLEAN.replace("b.wav", "path,emotion,speaker\nb.wav"),
    ],
    ids=["title", "sep", "empty rows", "old Mac", "headers", "labels", "Windows", "header twice"],
)
def test_as_people_type_it(folder, text):
    assert_as_clean(load(folder, text), folder)
    assert_as_clean(load_corpus(folder), folder)


def test_a_workbook_with_a_title_a_cover_sheet_and_merged_cells(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Clips")
    for row in (["Title"], [], ["File", "Emotion", "Speaker"], ["b.wav", 1.0, 7], ["c.wav", "joy"]):
        sheet.append(row)
    sheet.merge_cells("C4:C5")
    book.save(folder / "sheet.xlsx")
    corpus = load_corpus(folder / "sheet.xlsx")
    assert (corpus.labels.tolist(), corpus.speakers.tolist()) == (["1", "joy"], ["7", "7"])

    book.copy_worksheet(sheet)
    book.save(folder / "sheet.xlsx")
    with pytest.raises(ValueError, match="name the worksheet"):
        load_corpus(folder / "sheet.xlsx")
    assert len(load_corpus(folder / "sheet.xlsx", worksheet="Clips")) == 2


def test_other_columns_and_encodings_can_be_named(folder):
    text = "Ton,Mood,Kind,Sex,Fold\nb.wav,خوش,a,F,1\nc.wav,غم,A,f,2\n"
    columns = {"path_column": "ton", "label_column": "MOOD", "speaker_column": "Kind"}
    corpus = load(folder, text, "cp1256", **columns, category_column="sex", encoding="cp1256")
    assert corpus.labels.tolist() == ["خوش", "غم"]
    assert len(set(corpus.speakers)) == len(set(corpus.categories)) == 1
    assert corpus.table["fold"].tolist() == ["1", "2"]


def test_all_bad_rows_are_listed_by_their_number(folder):
    text = "Title\n" + CLEAN + "\nd.wav,joy,1\n./b.wav,joy,1\n,joy,#N/A\nc.wav,,1,2\n"
    with pytest.raises(ValueError, match="need mending") as caught:
        load(folder, text)
    assert [line.strip()[:40] for line in str(caught.value).splitlines()[1:]] == [
        "row 7: no such file: d.wav",
        "row 8: b.wav is already listed in row 4",
        "row 9: no path",
        "row 9: no speaker",
        "row 10: more cells than the header has; ",
        "row 10: no label",
        "row 10: c.wav is already listed in row 5",
    ]
    assert len(load(folder, CLEAN + "d.wav,joy,1", allow_missing=True)) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("Ton,Mood\nb.wav,joy", r"likeliest row has \['Ton', 'Mood'\]"),
        ("path,emotion\n", "no rows"),
        ("path,emotion,label\nb.wav,joy,1", "could be the label"),
        (CLEAN.replace("joy,JK", "joy.,JK"), "the same label"),
        (CLEAN.replace("JK", '"JK'), "quotation mark"),
    ],
)
def test_what_is_unclear_is_asked(folder, text, message):
    with pytest.raises(ValueError, match=rf"(?s)sheet\.csv: .*{message}"):
        load(folder, text)


@pytest.mark.parametrize("speaker", ["悲伤", "é", "Ã©", "خوش", "ж", "😀", "ÄÖ"])
@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "UTF8"])
def test_valid_utf8_is_utf8(folder, speaker, encoding):
    for saved in ("utf-8", "utf-8-sig"):
        text = f"path,emotion,speaker\nb.wav,joy,{speaker}\nc.wav,joy,B\n"
        assert load(folder, text, saved, encoding=encoding).speakers[0] == speaker


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("悲伤", "gbk"),
        ("乐", "gbk"),
        ("غم", "cp1256"),
        ("پريشان", "cp1256"),
        ("اداس", "cp1256"),
        ("гнев", "cp1251"),
        ("怒り", "shift_jis"),
        ("슬픔", "cp949"),
        ("kızgın", "cp1254"),  # noqa: RUF001
        ("złość", "cp1250"),
        ("größe", "cp1252"),
    ],
)
def test_another_code_page_is_named_or_refused(folder, label, encoding):
    text = f"path,emotion\nb.wav,{label}\nc.wav,joy\n"
    assert load(folder, text, encoding, encoding=encoding).labels[0] == label
    with pytest.raises(ValueError, match="Name its encoding"):
        load(folder, text, encoding)
    with pytest.raises(ValueError, match="cannot be read as utf-8"):
        load(folder, text, encoding, encoding="utf-8")


def test_names_without_their_extension(folder):
    (folder / "b.TextGrid").touch()
    assert_as_clean(load(folder, CLEAN.replace(".wav", "")), folder)
    (folder / "b.mp3").touch()
    with pytest.raises(ValueError, match=r"row 3: b could be .*b\.mp3 or .*b\.wav"):
        load(folder, CLEAN.replace(".wav", ""))


def test_bare_names_of_files_that_are_all_in_one_subfolder(folder):
    assert load(folder, "file,label\né 1,joy").paths == [folder / "sub/é 1.wav"]
    with pytest.raises(ValueError, match="no such file: é 1"):
        load(folder, "file,label\né 1,joy\nb,joy")


def test_workbooks_with_far_formats_and_odd_styles(folder):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.active["XFD1048576"].number_format = "0.00"
    book.save(folder / "first.zip")
    with (
        zipfile.ZipFile(folder / "first.zip") as old,
        zipfile.ZipFile(folder / "x.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</fills>", b"<fill/></fills>"))
    assert_as_clean(load_corpus(folder / "x.xlsx"), folder)
    (folder / "x.xlsx").write_bytes((folder / "x.xlsx").read_bytes()[:-200])
    with pytest.raises(ValueError, match=r"x\.xlsx: it cannot be read"):
        load_corpus(folder / "x.xlsx")


def test_an_open_document_sheet(folder):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(map(cell.format, line.split(","))) for line in CLEAN.splitlines())
    content = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(folder / "x.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="Clips">{content}</table:table>')
    assert_as_clean(load_corpus(folder), folder)


def test_our_own_tables_are_not_a_folders_sheet(tmp_path):
    for name in ("joy/a.wav", "sad/b.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    features = "".join(f",pitch.voiced.p{n}" for n in range(20))
    (tmp_path / "f.csv").write_text(f"path,label{features}\njoy/a.wav,joy{',1' * 20}", "utf-8-sig")
    (tmp_path / "p.csv").write_text("path,label,predicted\njoy/a.wav,joy,sad", "utf-8-sig")
    (tmp_path / "saved-by-excel.csv").write_text("path;label;predicted\njoy/a.wav;joy;sad")
    assert len(load_corpus(tmp_path)) == 2
    assert len(load_corpus(tmp_path / "f.csv")) == 1


def test_a_folder_says_what_its_sheet_leaves_out(folder):
    load(folder, CLEAN)
    (folder / "sub" / "new.wav").touch()
    with pytest.warns(UserWarning, match=r"sheet\.csv leaves out 1 of the 4 recordings.*new\.wav"):
        assert len(load_corpus(folder)) == 3


@pytest.mark.parametrize(
    "cells", ["-1.5;2;2.0", "-1,5;2;2,00", "−1.50; 2 ;+2", "'-1.5;2;2", "-15e-1;2.;2"]
)
def test_ratings(folder, cells):
    rows = zip(["sub/é 1", "b", "c"], cells.split(";"), strict=True)
    corpus = load(folder, "path;Arousal\n" + "\n".join(map(";".join, rows)), label_column="arousal")
    assert (
        corpus.ratings.tolist() == corpus.columns(["Arousal"])["Arousal"].tolist() == [-1.5, 2, 2]
    )
    assert len(set(corpus.labels)) == 2
    assert load(folder, CLEAN).ratings is None


def test_empty_labels_are_kept_on_request(folder):
    text = "path,label\nb.wav,0\nc.wav,NA\nsub/é 1.wav,"
    with pytest.raises(ValueError, match=r"row 3: no label\n  row 4: no label"):
        load(folder, text)
    corpus = load(folder, text, allow_unlabelled=True)
    assert corpus.labels.tolist() == ["0", "", ""]
    assert_array_equal(corpus.ratings, [0, np.nan, np.nan])


FEATURES = """id;speaker;label;Sex;F0;f0;jitter;fold
1;a;x;F;201,5;1;NA;1
2;b;y;f;1.180,25;2;0,02;2
3;b;y;;;3;,5;2"""


def test_a_table_of_features(folder):
    corpus = load(folder, FEATURES)
    assert repr(corpus) == "Corpus(3 rows of features, 2 labels, 2 speakers)"
    assert list(corpus.features()) == ["f0", "f0.1", "jitter"]
    assert_array_equal(
        corpus.features(), [[201.5, 1, np.nan], [1180.25, 2, 0.02], [np.nan, 3, 0.5]]
    )
    assert corpus.features(["SEX"])["SEX"].fillna("missing").tolist() == ["F", "F", "missing"]
    with pytest.raises(ValueError, match="no recordings"):
        _ = corpus.paths
    with pytest.raises(ValueError, match="no column 'shimmer'"):
        corpus.features(["shimmer"])


def test_a_sheet_of_recordings_is_not_taken_for_features(folder):
    for rows in ("b,joy,7\nc,sad,8", "x.wav,joy,7\ny.wav,sad,8"):
        with pytest.raises(ValueError, match="no header"):
            load(folder, f"Datei,label,age\n{rows}")
    assert not load(folder, "file,label,age\nb.wav,joy,7", path_column=False).has_recordings
    wide = (
        "file,label"
        + "".join(f",f{n}" for n in range(2000))
        + "\nx.wav,a|b"
        + f",{1 / 3:.70f}" * 2000
    )
    assert load(folder, wide).features().shape == (1, 2000)


@pytest.mark.parametrize(
    ("last", "message"),
    [("l.5", "also 'l.5'"), ("1,5", "both decimal"), ("1,200", "both decimal|comma in")],
)
def test_a_slip_among_numbers_is_not_read_as_text(folder, last, message):
    cells = [*(f"{n / 2 if last == '1,5' else n}" for n in range(30)), last]
    text = "label;f;g\n" + "\n".join(f"x;{cell};1" for cell in cells)
    with pytest.raises(ValueError, match=message):
        load(folder, text).features()
    with pytest.raises(ValueError, match=message):
        load(folder, text, label_column="f")


def test_points_that_may_part_thousands_are_asked_about(folder):
    def read(cells):
        text = "label;f\n" + "\n".join(f"x;{cell}" for cell in cells.split())
        return load(folder, text).features()["f"].tolist()

    with pytest.raises(ValueError, match=r"is the point in '1\.200' a decimal mark"):
        read("1.200 3.456 870")
    assert read("1.200 3.456 870,5") == [1200, 3456, 870.5]
    assert read("1.200 3.456 870.000") == read("1.2 3.456 870") == [1.2, 3.456, 870]
    assert read("1.200 3.456 0") == [1.2, 3.456, 0]


def test_a_plain_sheet_imports_nothing_for_other_files(folder):
    load(folder, CLEAN)
    code = "import sys, skae; skae.datasets.load_corpus('sheet.csv'); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    ours = "_fetch _synthetic _annotations.elan _annotations.textgrid _annotations.write".split()
    unusual = {f"skae.datasets.{x}" for x in ours} | {"python_calamine", "praatio", "pooch"}
    assert unusual & set(output.split()) == set()
    assert "skae.datasets._sheets.rows" in output.split()


@given(numbers=st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), mark=st.sampled_from(".,"))
def test_numbers_come_back_as_they_were_written(tmp_path_factory, numbers, mark):
    text = "label;f\n" + "\n".join(f"x;{x!r}".replace(".", mark) for x in numbers)
    corpus = load(tmp_path_factory.mktemp("sheet"), text, as_written=True)
    assert corpus.features()["f"].tolist() == numbers
