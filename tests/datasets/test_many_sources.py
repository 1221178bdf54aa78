"""Files that are named one by one give their folder's rows, for no more work."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from pandas.testing import assert_frame_equal

from skae.datasets import LoadOptions, read_corpus
from skae.datasets._annotations import find

NAMES = [f"{number:02}" for number in range(12)]
PEOPLE = {"child": [(1, 2, "x")], "adult": [(3, 4, "x")]}


@pytest.fixture
def visits(suffix, tmp_path, eaf):
    """Each recording has a sheet of its own and marks in one format. One RTTM file marks all."""
    tiers = " ".join(f'"IntervalTier" "{x}" 0 5 1 {a} {b} "x"' for x, [(a, b, _)] in PEOPLE.items())
    for name in NAMES:
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(5000), 1000)
        (tmp_path / f"{name}.csv").write_text(f"path\n{name}.wav\n")
        texts = {
            ".eaf": eaf(PEOPLE, f"{name}.wav"),
            ".TextGrid": f'"ooTextFile" "TextGrid" 0 5 <exists> 2 {tiers}',
            ".rttm": "".join(f"SPEAKER {name} 1 {x[0][0]} 1 - - {y}\n" for y, x in PEOPLE.items()),
        }
        with open(tmp_path / f"{'all' if suffix == '.rttm' else name}{suffix}", "a") as file:
            file.write(texts[suffix])
    return tmp_path


@pytest.fixture
def work(monkeypatch):
    """Counts the folders that are listed, the files that are parsed, and the pairings tried."""
    counts = Counter()

    def count(owner, name, kind):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *x: counts.update([kind]) or function(*x))

    count(os, "scandir", "listed")
    count(os, "listdir", "listed")
    count(find, "files_in", "listed")
    count(find, "_read", "parsed")
    count(find, "_with_recordings", "paired")
    return counts


@pytest.mark.parametrize("option", ["tier", "voice"])
@pytest.mark.parametrize("named", ["marks", ".wav", ".csv"])
@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid", ".rttm"])
def test_each_file_is_parsed_once_and_each_folder_listed_a_few_times(
    visits, work, suffix, named, option
):
    options = LoadOptions(**{option: "child"}, pattern="{speaker}")
    files = sorted(visits.glob(f"*{suffix if named == 'marks' else named}"))
    expected = read_corpus([visits], options)
    n_parsed = work["parsed"]
    work.clear()

    corpus = read_corpus(files, options)
    assert work["parsed"] == n_parsed == (1 if suffix == ".rttm" else len(NAMES))
    assert work["listed"] <= 2
    assert work["paired"] <= 2 * len(NAMES)
    assert_frame_equal(corpus.table[list(expected.table)], expected.table)
    assert corpus.speakers.tolist() == NAMES
    if option == "voice":
        marks = {Path(path).stem: x["adult"].tolist() for path, x in corpus.marks.items()}
        assert marks == {name: [[3, 4]] for name in NAMES}


@pytest.mark.parametrize("suffix", [".eaf"])
@pytest.mark.parametrize("tier", [None, "child"])
def test_without_labels_a_pattern_gives_the_speaker_alone(visits, tier):
    options = LoadOptions(pattern="{category:1}{speaker}", tier=tier)
    corpus = read_corpus([visits / "02.wav", visits / "11.wav"], options)
    assert (corpus.speakers.tolist(), corpus.categories) == (["2", "1"], None)
