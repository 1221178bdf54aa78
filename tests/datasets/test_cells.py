import numpy as np
import pandas as pd
import pytest

from skae._utils.cells import find_missing, identity, is_missing, one_spelling


def test_what_is_missing():
    gaps = "|?|???|-|—|.|NA|n/a|N.A.|<NA>|Unknown|(unknown)|not known|--undefined--|NULL|-inf"
    errors = "#N/A|#DIV/0!|#WERT!|#¡VALOR!|#NV|#NAME?|#####|Err:502"
    values = "0|-1|none|neutral|unhappy|not sad|#1|+|a:|N|other|Nana|ND"
    cells = [*f"{gaps}|{errors}".split("|"), None, np.nan, pd.NA, pd.NaT]
    assert [cell for cell in cells if not is_missing(cell)] == []
    assert [cell for cell in [*values.split("|"), 0, False] if is_missing(cell)] == []


@pytest.mark.parametrize(
    ("column", "missing"),
    [("11 12 NA", "NA"), ("JK DC NA ?", "?"), ("+ - 0", ""), ("sad joy -", "-"), ("Li Nan", "")],
)
def test_a_mark_among_its_like_is_a_value(column, missing):
    cells = np.array(column.split())
    assert cells[find_missing(cells)].tolist() == missing.split()


def test_what_is_the_same():
    groups = [
        ["P01", "p1", "P_1", "p-001", " P 1"],
        ["001", "1", 1, 1.0, "1.0", "'01", "+1"],
        ["-1", "−1"],
        ["non-ASD", "Non asd"],
        ["0", "000"],
        *([x] for x in "a a: a- 1.1 1.10 1.01 11 1_1 10 100 P10 P101 1_01a".split()),
        ["level -1"],
        ["level 1"],
    ]
    keys = [{identity(cell) for cell in group} for group in groups]
    assert [len(found) for found in keys] == [1] * len(groups)
    assert len(set.union(*keys)) == len(groups)
    assert one_spelling(["p1", "P01", "P01", "p2"]) == ["P01", "P01", "P01", "p2"]
