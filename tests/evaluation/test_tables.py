"""Synthetic tables with a fault planted in a column or in the ids, and honest ones without."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from skae.evaluation import evaluate, usual_covariates

#: 32 people with three rows each, sorted by group.
PEOPLE = np.repeat(np.arange(32), 3)
ROWS, GROUP = np.arange(96), (PEOPLE >= 16).astype(int)


def voices(within=0.6, people=PEOPLE):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(32, 8))[people] + within * rng.normal(size=(len(people), 8))
    return pd.DataFrame(X).add_prefix("v")


def found(X, y=GROUP, speakers=PEOPLE, **options):
    model = Ridge() if np.asarray(y).dtype.kind == "f" else GaussianNB()
    options = {"cv": 2, "n_permutations": 39} | options
    result = evaluate(model, X, y, speakers=speakers, **options)
    return {x.kind: x.message for x in result.findings if x.kind not in ("chance", "collapse")}


def noise(size=96):
    return np.random.default_rng(1).normal(size=size)


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (np.where(GROUP, 10 + PEOPLE * 7 % 16, PEOPLE * 7 % 10), "column"),
        ((GROUP + 0.4 * noise(32)[PEOPLE]).round(2), "column"),
        (45_000 + 200 * GROUP + ROWS * 37 % 90, "column"),
        (20 * GROUP + noise(), "column"),
        (ROWS, "row-order"),
        (1.7e9 + 3600.5 * ROWS, "row-order"),
        (ROWS + 5 * noise(), "row-order"),
    ],
    ids="total scale day outcome number clock drift".split(),
)
def test_a_column_that_gives_the_label_away_is_named(column, kind):
    findings = found(voices().assign(q=column))
    assert list(findings) == [kind]
    assert "'q'" in findings[kind]


def test_a_result_says_which_columns_it_rests_on():
    result = evaluate(GaussianNB(), voices()[["v0", "v3"]], GROUP, speakers=PEOPLE, cv=2)
    assert "No recording was used, only the columns v0, v3." in repr(result)


def test_items_whose_total_is_not_in_the_table():
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.integers(2, size=(200, 7))).add_prefix("item")
    table = items.join(pd.DataFrame(rng.normal(size=(200, 3))).add_prefix("v"))
    message = found(table, (items.sum(axis=1) > 3).to_numpy(), np.arange(200))["column"]
    assert "the columns 'item" in message
    assert "'v" not in message


def test_two_more_outcomes_beside_a_rating():
    y = 30 + 10 * noise(32)[PEOPLE] + noise()
    table = voices().assign(a=0.7 * y + noise()[::-1], b=np.roll(noise(), 1) * 2 - y)
    assert all(name in found(table, y)["column"] for name in ("'a'", "'b'"))


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_strong_columns_and_sorted_rows_are_no_doubt(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    assert found(X, y, np.arange(len(y))) == {}


def test_a_voice_that_does_tell_the_groups_is_no_doubt():
    assert found(voices() + 2 * GROUP[:, None] * (np.arange(8) < 2)) == {}


def test_ids_that_are_one_a_row():
    named = [f"rec_{person}_{row % 3}" for row, person in enumerate(PEOPLE)]
    assert "96 speakers may be 32 people" in found(voices(), speakers=named)["twins"]
    assert "rows away" in found(voices(), speakers=ROWS)["twins"]
    mixed = np.random.default_rng(0).permutation(96)
    assert "may be 32 people" in found(voices(0.05).iloc[mixed], GROUP[mixed], ROWS)["twins"]


def test_a_few_people_who_came_back_under_other_ids():
    people = np.r_[PEOPLE, PEOPLE[::-1][:9], PEOPLE[:9]]
    ids = np.r_[PEOPLE, 100 + np.arange(18) // 3]
    assert "0 and 103" in found(voices(0.2, people), people >= 16, ids, cv=10)["twins"]
    assert found(voices(0.2)) == {}


def test_spellings_of_one_id_or_label_are_one():
    ids = np.where(ROWS % 3, [f"P{x:02}" for x in PEOPLE], [f"p{x}" for x in PEOPLE])
    y = np.where(ROWS % 3, np.array(["TD", "ASD"])[GROUP], np.array(["td", "asd "])[GROUP])
    result = evaluate(GaussianNB(), voices(), y, speakers=ids, positive="asd", cv=2)
    assert (len(result.per_speaker.predictions), result.per_speaker.positive) == (32, "ASD")
    with pytest.raises(ValueError, match="in both the training and the test"):
        evaluate(GaussianNB(), voices(), y, speakers=ids, cv=np.where(ROWS % 3, "train", "test"))


def test_an_id_in_both_groups_and_one_that_is_unknown():
    assert "except 14, 15." in found(voices(), speakers=PEOPLE - 2 * GROUP)["mixed-speakers"]
    ids = np.where(PEOPLE < 2, "Unknown", PEOPLE.astype(str))
    assert "In 6 rows the speaker is 'Unknown'" in found(voices(), speakers=ids)["missing"]


MONTHS = 60 + 2 * PEOPLE


@pytest.mark.parametrize(
    "ages",
    [
        [f"{x // 12};{x % 12:02}.18" for x in MONTHS],
        [f"{x // 12} years, {x % 12} months" for x in MONTHS],
        [f"{x // 12}y{x % 12}m" for x in MONTHS],
        ["?"] * 3 + ["#VALUE!"] * 3 + [f"{x / 12:.1f}".replace(".", ",") for x in MONTHS[6:]],
        pd.Timestamp("2020-01-01") - pd.to_timedelta(30 * MONTHS, "D"),
    ],
    ids=["chat", "words", "letters", "gaps", "births"],
)
def test_ages_are_read_as_people_write_them(ages):
    message = found(voices() + GROUP[:, None], covariates={"age": ages})["covariate"]
    assert "from age alone" in message
    assert "may be all it has learnt" in message


@pytest.mark.parametrize(
    ("ages", "said"),
    [
        (["about six"] * 3 + MONTHS[3:].tolist(), "What is meant by 'about six'?"),
        ([f"{x} Monate" for x in MONTHS], "'60 Monate'"),
        (["n/a"] * 96, "missing in 96 of the 96"),
    ],
    ids=["slip", "unit", "gone"],
)
def test_a_covariate_that_cannot_be_read_is_a_question(ages, said):
    assert said in found(voices(), covariates={"age": ages})["unread-covariate"]


def test_only_the_names_on_the_list_are_usual():
    usual = ["Age (years)", "age_months", "SEX", "site"]
    table = pd.DataFrame("M", [0], [*usual, "age_at_onset", "phone", "hospital_id", "kön"])
    assert list(usual_covariates(table)) == usual


@pytest.mark.parametrize("oldest", ["89+", ">89", "≥ 89", "89 or older"])
def test_an_age_with_a_bound_is_an_age_and_m_is_male(oldest):
    ages = np.where(PEOPLE == 31, oldest, (58 + PEOPLE).astype(str))
    sexes = np.array([["M", "male", "M"], ["female", "F", "female"]])[PEOPLE % 2, ROWS % 3]
    known = {"age": ages, "sex": sexes}
    result = evaluate(GaussianNB(), voices(), GROUP, speakers=PEOPLE, covariates=known, cv=2)
    *_, last_third, women, men = result.subgroups["value"]
    assert (last_third[-6:], women, men) == (" to 89", "female", "m")


def test_a_code_for_a_gap_is_a_doubt():
    ages = np.where(PEOPLE == 3, 999, MONTHS)
    assert "999 in 'age'" in found(voices(), covariates={"age": ages})["missing"]
