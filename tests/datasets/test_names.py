"""Labels and ids: what is missing, what is the same, and what is asked about."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skae.datasets import load_corpus


@pytest.fixture
def load(tmp_path):
    def load(header, cells, **options):
        """A table of features with this column, whose cells are parted by two spaces."""
        other = "speaker" if header == "label" else "label"
        rows = [f'"{cell}"\tx\t1' for cell in cells.replace('"', '""').split("  ")]
        (tmp_path / "x.tsv").write_text("\n".join([f"{header}\t{other}\tf", *rows]), "utf-8")
        return load_corpus(tmp_path / "x.tsv", **options)

    return load


@pytest.mark.parametrize("gap", ["?", "-", "NA", "n/a", "Unknown", "[not rated]", "#WERT!"])
def test_a_gap_is_one_in_every_column(load, gap):
    cells = f"sad  joy  {gap}"
    for role in ("label", "speaker", "category"):
        with pytest.raises(ValueError, match=f"is no {role}.*\n  row 4: no {role}$"):
            load(role, cells)
    assert load("label", cells, allow_unlabelled=True).labels.tolist() == ["sad", "joy", ""]
    assert load("label", cells, as_written=True).labels[2] == gap.lower()
    assert load("mood", cells).columns()["mood"].isna().tolist() == [False, False, True]
    assert_array_equal(load("age", f"6  7,5  {gap}").columns()["age"], [6, 7.5, np.nan])


def test_a_folder_of_unknown_clips_is_no_class(tmp_path):
    for name in ("joy", "sad", "unknown"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.wav").touch()
    with pytest.raises(ValueError, match=r"unknown/a\.wav: no label"):
        load_corpus(tmp_path)
    assert load_corpus(tmp_path, allow_unlabelled=True).labels.tolist() == ["joy", "sad", ""]


def test_one_person_has_one_id(load):
    cells = "P01  p1  P01  P_2  P10"
    with pytest.warns(UserWarning, match="'p1' as 'P01'"):
        assert load("speaker", cells).speakers.tolist() == ["P01", "P01", "P01", "P_2", "P10"]
    assert len(set(load("group", "non-ASD  Non ASD  asd  ASD").categories)) == 2


@pytest.mark.parametrize(
    ("role", "cells", "question"),
    [
        ("label", "a  n  s  a:n  n:s", "ties.*'a:n', 'n:s'"),
        ("label", "very sad  joy  very sad / joy", "ties"),
        ("label", "sad  joy  sad-joy", "ties"),
        ("label", "1  2  3  1|2", "ties"),
        ("label", "['sad']  ['joy']  ['sad', 'joy']", "ties"),
        ("label", "sad  sad  sad?  sad?", "the same label"),
        ("label", "0  1  2  x", "except 'x'"),
        ("speaker", "11  12  unbekannt  unbekannt", "except 'unbekannt'"),
        ("speaker", "c01  c02  c03  nieznany  nieznany", "except 'nieznany'"),
        ("speaker", "1  2  -1  -1", "except '-1'"),
    ],
)
def test_what_may_be_no_name_is_asked_about(load, role, cells, question):
    with pytest.raises(ValueError, match=question):
        load(role, cells)
    assert load(role, cells, as_written=True).table[role].tolist() == cells.split("  ")


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("label", "a  a:  a  a:"),
        ("label", "+  -  0"),
        ("label", "none  mild  severe"),
        ("label", "asd  non-asd"),
        ("label", "control  level 1  level 2"),
        ("label", "h*  l*  !h*  l-  l%"),
        ("speaker", "JK  NA  NA  DC"),
        ("speaker", "anna  marie  anna-marie"),
        ("speaker", "1.1  1.10  11"),
    ],
)
def test_names_that_stand_as_they_are(load, role, cells):
    assert load(role, cells).table[role].tolist() == cells.split("  ")


@pytest.mark.parametrize("cell", ['[{"start": 1, "labels": ["sad"]}]', "{'choices': ['sad']}"])
def test_json_is_no_label(load, cell):
    with pytest.raises(ValueError, match="JSON"):
        load("label", cell)
