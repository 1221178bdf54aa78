"""A difference in how the groups' visits were sorted is a doubt."""

import numpy as np
import pandas as pd
import pytest

from skae.evaluation import Tables
from skae.evaluation._tables.visits import compare_sorting, with_groups

GROUPS = np.array(["control", "patient"] * 8)


def visits(**more):
    """The patients' visits have `more` seconds of some kind."""
    usual = {"marked": 10, "found": 100, "others": 300, "unassigned": 10, "declined": 10}
    rng = np.random.default_rng(0)
    seconds = {
        f"seconds_{kind}": rng.normal(value, 0.2, 16) + more.get(kind, 0) * (GROUPS == "patient")
        for kind, value in usual.items()
    }
    return pd.DataFrame({**seconds, "check": 1.0, "passed": True})


@pytest.mark.parametrize(
    ("more", "doubt"),
    [
        ({"unassigned": 60}, "unassigned (% of the speech) is 15 for patient and 2 for control"),
        ({"declined": 60}, "declined (% of the sound) is 14 for patient and 2 for control"),
        ({"unassigned": 2}, None),
        ({"found": -60}, None),
    ],
)
def test_more_that_is_left_out_of_one_group_is_a_doubt(more, doubt):
    table = compare_sorting(visits(**more).assign(group=GROUPS, speaker=range(16)), None)
    found = Tables(pd.DataFrame(), sorting_by_group=table).doubts
    assert [x.is_doubt and doubt in x.message for x in found] == [True] * bool(doubt)


def test_a_visit_that_gave_nothing_counts_in_its_group_and_one_for_training_in_none():
    table = visits()[:3].assign(path=list("xyz"), speaker=list("123"), label="patient")
    table.loc[1, ["seconds_marked", "seconds_found"]] = 0
    found = with_groups(table, {"x": "1"}, pd.Series({"1": "patient"}), "label")
    assert found["group"].fillna("none").tolist() == ["patient", "patient", "none"]
