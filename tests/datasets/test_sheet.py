import openpyxl
import pytest

from skae.datasets import load_corpus

CLEAN = "path,emotion,speaker\nsub/é 1.wav,ärger,03\nb.wav,joy,NA\nc.wav,joy,03\n"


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
    assert corpus.speakers.tolist() == ["03", "NA", "03"]
    assert corpus.categories is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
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
        CLEAN.replace("joy,NA", "\u00a0\uff2aOY\u200f ,NA").replace("ärger", "A\u0308rger"),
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
        "row 8: ./b.wav is already listed in row ",
        "row 9: no path",
        "row 9: no speaker",
        "row 10: no label",
        "row 10: more cells than the header has; ",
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
        (CLEAN.replace("NA", "3"), "'03' and '3' the same speaker"),
        (CLEAN.replace("joy,NA", "joy.,NA"), "the same label"),
        (CLEAN.replace("NA", '"NA'), "quotation mark"),
    ],
)
def test_what_is_unclear_is_asked(folder, text, message):
    with pytest.raises(ValueError, match=rf"(?s)sheet\.csv: .*{message}"):
        load(folder, text)
