"""The formats of annotations, and which recording and times each file is about."""

import numpy as np
import pytest
import soundfile

from skae.datasets import list_recordings, load_corpus, load_segments
from skae.datasets._annotations import rows

LABELS = "1\t2\tsad\n"


@pytest.fixture
def study(tmp_path):
    def study(files, recordings="visit.wav"):
        """A folder with these texts, and recordings of ten seconds."""
        for name in [*files, *recordings.split()]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if name in files:
                (tmp_path / name).write_text(files[name], "utf-8")
            else:
                soundfile.write(tmp_path / name, np.zeros(10_000), 1000)
        return tmp_path

    return study


def marks(folder, **options):
    return load_corpus(folder, **options).table[["start", "end", "label"]].to_numpy().tolist()


def grid(*tiers, start=0, end=10):
    """In the free form that Praat reads: the values alone."""
    text = f'"ooTextFile" "TextGrid" {start} {end} <exists> {len(tiers)}'
    for name, entries in tiers:
        text += f'\n"IntervalTier" "{name}" {start} {end} {len(entries)} '
        text += " ".join(f'{a} {b} "{label}"' for a, b, label in entries)
    return text


@pytest.mark.parametrize(
    "text",
    [
        'File type = "ooTextFile"\nObject class = "TextGrid"\nxmin = 0\nxmax = 10\n'
        'tiers? <exists>\nsize = 2\nitem []:\nitem [1]:\nclass = "TextTier"\nname = "bell"\n'
        'xmin = 0\nxmax = 10\npoints: size = 1\npoints [1]:\ntime = 6.25e-05\nmark = "size = 3"\n'
        'item [2]:\nclass = "IntervalTier"\nname = "x"\nxmin=0\nxmax=1e1\nintervals: size = 1\n'
        'intervals [1]:\nxmin = 6.25e-05\nxmax = 2\ntext = "item [2]:\n""hi!"""',
        '"ooTextFile short" "TextGrid" 0 10 ! 1 tier, "x"\r<exists> 1 "IntervalTier" "x" 0 10 1\r'
        '0.0000625 2 "item [2]: ""hi!"""',
        '"Praat chronological TextGrid text file"\n0 10 ! Time domain.\n2\n"TextTier" "bell" 0 10\n'
        '"IntervalTier" "x" 0 10\n2 6.25E-5 2\n"item [2]: ""hi!"""\n1 3\n"ding"',
    ],
    ids=["long", "short", "chronological"],
)
def test_every_form_of_textgrid(study, text):
    assert marks(study({"visit.TextGrid": text})) == [[6.25e-05, 2, 'item [2]: "hi!"']]


@pytest.mark.parametrize(
    ("start", "end", "read"), [(3, 13, [1, 2.5]), (-0.8, 9.2, [4.8, 6.3]), (3, 7, [4, 5.5])]
)
def test_a_grid_that_does_not_start_at_zero(study, start, end, read):
    text = grid(("x", [(4, 5.5, "sad")]), start=start, end=end)
    assert marks(study({"visit.TextGrid": text})) == [[*read, "sad"]]


@pytest.mark.parametrize(("start", "end"), [(3, 20), (-2, 6)])
def test_a_grid_of_another_sound(study, start, end):
    text = grid(("x", [(4, 5.5, "sad")]), start=start, end=end)
    with pytest.raises(ValueError, match=f"runs from {start} to {end} s, but visit.wav from 0"):
        load_corpus(study({"visit.TextGrid": text}))


def test_two_tiers_of_one_name(study):
    folder = study({"visit.TextGrid": grid(("Mood", [(1, 2, "sad")]), ("mood", [(5, 6, "joy")]))})
    with pytest.raises(ValueError, match="which of the 2 tiers called 'mood'"):
        load_corpus(folder)
    assert marks(folder, tier="mood#2") == [[5, 6, "joy"]]


def test_a_mark_for_a_gap_is_no_label(study):
    folder = study({"visit.TextGrid": grid(("x", [(1, 2, "sad"), (3, 4, "??")]))})
    with pytest.warns(UserWarning, match=r"mark such as '\?\?'"):
        assert marks(folder) == [[1, 2, "sad"]]
    assert len(load_segments(folder)) == 2


def test_each_voice_is_looked_at_a_few_times(study, monkeypatch):
    times = [(n / 100, (n + 1) / 100) for n in range(1000)]
    voices = [(a, b, f"s{n % 3}") for n, (a, b) in enumerate(times)]
    text = grid(("emotion", [(a, b, "sad") for a, b in times]), ("speaker", voices))
    looks, who = [], rows._who
    monkeypatch.setattr(rows, "_who", lambda found, mark: looks.extend(found) or who(found, mark))
    assert load_corpus(study({"visit.TextGrid": text})).speakers.tolist() == [x[2] for x in voices]
    assert len(looks) <= 2 * len(times)


def test_what_elans_schema_leaves_optional(study, eaf):
    text = eaf({"CHI": [(1, 2, "sad")]}, "visit.wav")
    text = "<ANNOTATION_DOCUMENT><LICENSE>ours</LICENSE>" + text[text.index("<HEADER") :]
    assert marks(study({"visit.eaf": text})) == [[1, 2, "sad"]]
    with pytest.raises(ValueError, match=r"visit\.eaf: it is damaged"):
        load_corpus(study({"visit.eaf": text[:-30]}))
    with pytest.raises(ValueError, match="'sad' is not aligned"):
        load_corpus(study({"visit.eaf": text.replace(' TIME_VALUE="2000"', "")}))


def test_each_linked_recording_has_its_own_offset(study, eaf):
    lapel = '<MEDIA_DESCRIPTOR MEDIA_URL="lapel%201.WAV" MIME_TYPE="audio/*" TIME_ORIGIN="3000"/>'
    text = eaf({"CHI": [(1, 2, "sad")]}, "room.wav").replace("</HEADER>", lapel + "</HEADER>")
    folder = study({"visit.eaf": text})
    with pytest.raises(ValueError, match="at different offsets"):
        load_corpus(folder)
    (folder / "visit.wav").rename(folder / "lapel 1.wav")
    assert marks(folder) == [[4, 5, "sad"]]


def test_parts_without_times_of_their_own(study, eaf):
    part = '<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="b" ANNOTATION_REF="a2"/></ANNOTATION>'
    text = eaf({"CHI": [(1, 5, "sad")]}, "visit.wav").replace("</TIER></", part + "</TIER></")
    with pytest.raises(ValueError, match=r"1\.00 to 5\.00 s: 'sad' .* no times of its own"):
        load_corpus(study({"visit.eaf": text}))


def test_rttm(study):
    turns = ["visit 1 0.1 2.2 <NA> <NA> KCHI", "visit 1 1 1 <NA> <NA> FEM", "b 1 4 2 - - KCHI"]
    text = ";; a comment\n" + "".join(f"SPEAKER {turn} <NA> <NA>\n" for turn in turns)
    folder = study({"all.rttm": text}, "visit.wav b.wav")
    with pytest.raises(ValueError, match="is 'KCHI' one person"):
        load_corpus(folder)
    assert load_corpus(folder, as_written=True).speakers.tolist() == ["KCHI", "KCHI", "FEM"]
    found = [(x.path.stem, x.start, x.end) for x in load_segments(folder, "kchi")]
    assert found == [("b", 4, 6), ("visit", 0.1, 2.3)]
    assert len(load_segments(folder / "visit.wav")) == 2
    for line in ("SPEAKER visit 1 4", "SPEAKER visit 1 nan 1 - - FEM"):
        with pytest.raises(ValueError, match=r"all\.rttm: line 1 is no turn"):
            load_corpus(study({"all.rttm": line}))


def test_other_annotations_are_no_recordings(study):
    folder = study({"visit.cha": "@UTF8\n*CHI:\tball \x151_2\x15\n", "visit.phn": "0 160 sil\n"})
    assert list_recordings(folder) == [folder / "visit.wav"]
    for source, tier in ((folder, None), (folder, "CHI"), (folder / "visit.cha", None)):
        with pytest.raises(ValueError, match="does not read CHAT"):
            load_corpus(source, tier=tier)


@pytest.mark.parametrize("shift", [0, 0.2])
def test_two_tracks_in_one_file(study, shift):
    text = "".join(f"{n}\t{n + 1.5}\tsad\n{n + shift}\t{n + 1.5 + shift}\tchild\n" for n in (1, 4))
    with pytest.raises(ValueError, match="two labels share this stretch, 'sad'"):
        load_corpus(study({"visit.txt": text}))


def test_overlaps_that_are_no_fault(study):
    windows = "".join(f"{n}\t{n + 3}\t{('sad', 'joy')[n % 2]}\n" for n in range(5))
    assert len(marks(study({"visit.txt": windows}))) == 5
    seldom = "".join(f"{n}\t{n + 1}\tsad\n" for n in range(5)) + "2.2\t2.6\tjoy"
    with pytest.warns(UserWarning, match="1 stretches share most of their sound"):
        assert len(marks(study({"visit.txt": seldom}))) == 6


@pytest.mark.parametrize(
    ("labels", "recordings", "pattern"),
    [
        ("anna/visit.txt", "ben/visit.wav", "{speaker}/*"),
        ("anna/visit.txt", "ben/visit.wav anna/play.wav", None),
        ("anna/visit.txt cai/play.txt", "ben/visit.wav cai/play.wav", None),
        ("marks/anna/visit.txt marks/cai/x.txt", "wav/ben/visit.wav wav/cai/x.wav", None),
    ],
)
def test_labels_are_not_laid_on_a_namesake(study, labels, recordings, pattern):
    folder = study(dict.fromkeys(labels.split(), LABELS), recordings)
    with pytest.raises(ValueError, match=r"anna.visit\.txt: its own recording is missing"):
        load_corpus(folder, tier="emotion", pattern=pattern)


@pytest.mark.parametrize(
    ("labels", "recordings", "pattern"),
    [
        ("marks/anna.txt marks/ben.txt", "wav/anna.wav wav/ben.wav", "{speaker}"),
        ("marks/a.txt marks/b.txt", "anna/a.wav ben/b.wav", "{speaker}/*"),
        ("marks/anna/x.txt marks/ben/x.txt", "wav/anna/x.wav wav/ben/x.wav", "*/{speaker}/*"),
    ],
)
def test_labels_kept_apart_from_the_recordings(study, labels, recordings, pattern):
    texts = dict(zip(labels.split(), [LABELS, "1\t2\tjoy"], strict=True))
    table = load_corpus(study(texts, recordings), pattern=pattern).table
    assert table[["speaker", "label"]].to_numpy().tolist() == [["anna", "sad"], ["ben", "joy"]]
