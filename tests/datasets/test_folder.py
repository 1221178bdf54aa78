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
    make(tmp_path, "03/joy/a.wav", "NA/sad/a.wav")
    with pytest.raises(ValueError, match=r"'\{speaker\}/\{label\}/\*', '\{category\}"):
        load_corpus(tmp_path)
    assert load_corpus(tmp_path, pattern="{speaker}/{label}/*").speakers.tolist() == ["03", "NA"]
    assert load_corpus(tmp_path, pattern=r"{category}\{label}\*").categories.tolist() == [
        "03",
        "NA",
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
