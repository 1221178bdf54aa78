import pytest

from skae.datasets import load_corpus

STRAY = [
    ".DS_Store",
    "joy/._a.wav",
    "joy/Thumbs.db",
    "joy/desktop.ini",
    "__MACOSX/joy/a.wav",
    "notes.txt",
]


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_a_folder_for_each_label_among_stray_files(tmp_path):
    corpus = load_corpus(make(tmp_path, "joy/a.WAV", "joy/b", "Sad /c.m4a", *STRAY))
    found = {path.name: label for path, label in zip(corpus.paths, corpus.labels, strict=True)}
    assert found == {"a.WAV": "joy", "b": "joy", "c.m4a": "sad"}
    assert corpus.speakers is None


def test_two_levels_are_asked_about(tmp_path):
    make(tmp_path, "03/joy/a.wav", "JK/sad/a.wav")
    with pytest.raises(ValueError, match=r"'\{speaker\}/\{label\}/\*', '\{category\}"):
        load_corpus(tmp_path)
    assert load_corpus(tmp_path, pattern="{speaker}/{label}/*").speakers.tolist() == ["03", "JK"]
    assert load_corpus(tmp_path, pattern=r"{category}\{label}\*").categories.tolist() == [
        "03",
        "JK",
    ]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("wav/03a01Fa.wav", "{speaker:2}???{label:1}*"),
        ("03_f.wav", "{speaker}_{label}"),
        ("take 1.2 (03) f.WAV", "take * ({speaker}) {label}.wav"),
    ],
)
def test_patterns_over_file_names(tmp_path, name, pattern):
    corpus = load_corpus(make(tmp_path, name), pattern=pattern)
    assert (corpus.speakers[0], corpus.labels[0]) == ("03", "f")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (None, r"(?s)do not fit.*loose\.wav"),
        ("{emotion}/*", r"has \{emotion\}"),
        ("{speaker}/*", r"needs \{label\}"),
        ("{speaker}{label}", "where a field ends"),
    ],
)
def test_nothing_is_guessed_or_dropped(tmp_path, pattern, message):
    with pytest.raises(ValueError, match=message):
        load_corpus(make(tmp_path, "joy/a.wav", "loose.wav"), pattern=pattern)


@pytest.mark.parametrize(
    ("names", "labels", "speakers"),
    [
        (
            "Actor_01/03-01-05-01-01-01-01.wav Actor_02/03-01-02-01-01-01-02.flac",
            "angry calm",
            "01 02",
        ),
        ("wav/03a01Fa.wav wav/08b02Tc.wav", "happiness sadness", "03 08"),
        ("1001_DFA_ANG_XX.wav 1002_IEO_SAD_HI.mp3", "anger sad", "1001 1002"),
        ("DC/sa01.wav JE/a02.wav", "sadness anger", "DC JE"),
    ],
)
def test_public_corpora_as_they_unpack(tmp_path, names, labels, speakers):
    corpus = load_corpus(make(tmp_path, *names.split()))
    assert (list(corpus.labels), list(corpus.speakers)) == (labels.split(), speakers.split())


@pytest.mark.parametrize(
    "names",
    [
        "Speaker_1/a.wav Speaker_2/a.wav",
        "F03/a.wav M01/a.wav",
        "017/a.wav 018/a.wav",
        "train/a.wav test/a.wav",
        "anna/happy_1.wav anna/sad_1.wav ben/Sad2.wav",
    ],
)
def test_folders_that_look_like_no_labels_are_asked_about(tmp_path, names):
    with pytest.raises(ValueError, match="if the folders are speakers"):
        load_corpus(make(tmp_path, *names.split()))
    assert len(set(load_corpus(tmp_path, pattern="{label}/*").labels)) == 2


@pytest.mark.parametrize(
    "names",
    [
        "0/a.wav 1/a.wav",
        "class_1/a.wav class_2/a.wav",
        "angry/03a01Wa.wav happy/08a01Fa.wav",
        "high/03a01Wa.wav high/08a01Fa.wav low/08a01Ta.wav",
        "wut/angry_1.wav freude/happy_1.wav",
    ],
)
def test_folders_that_are_labels_all_the_same(tmp_path, names):
    corpus = load_corpus(make(tmp_path, *names.split()))
    assert list(corpus.labels) == [path.parent.name for path in corpus.paths]
