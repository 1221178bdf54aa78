"""Against SciPy, plain least squares, and studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import gamma

from skae.evaluation import compare_groups
from skae.evaluation._statistics.effects import hedges_g


def people(*sizes, n_columns=4, seed=0):
    """One row a speaker."""
    groups = np.repeat(list("abcd"[: len(sizes)]), sizes)
    X = np.random.default_rng(seed).normal(size=(len(groups), n_columns))
    return X, groups, np.arange(len(groups))


def hedges(one, other, difference=None):
    freedom = len(one) + len(other) - 2
    pooled = np.sqrt((len(one) * one.var(axis=0) + len(other) * other.var(axis=0)) / freedom)
    unbiased = gamma(freedom / 2) / gamma((freedom - 1) / 2) / np.sqrt(freedom / 2)
    difference = one.mean(axis=0) - other.mean(axis=0) if difference is None else difference
    return unbiased * difference / pooled


def test_speakers_means_get_hedges_g_and_welchs_test():
    means, groups, _ = people(7, 12)
    means[7:] = 2 * means[7:] + [0, 1, 2, 3]
    speakers = np.repeat(np.arange(19), np.arange(19) % 5 + 1)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(speakers), 4)))
    X = means[speakers] + noise - noise.groupby(speakers).transform("mean")
    table = compare_groups(X, groups[speakers], speakers=speakers)
    p_values = stats.ttest_ind(means[7:], means[:7], equal_var=False).pvalue
    assert_allclose(table["effect"], hedges(means[7:], means[:7]))
    assert_allclose(table["p_value"], p_values)
    assert_allclose(table["q_value"], stats.false_discovery_control(p_values))
    assert_allclose(table["reference_sd"], means[:7].std(axis=0, ddof=1))
    assert table[["speakers", "reference_speakers"]].to_numpy().tolist() == [[12, 7]] * 4


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("shift", [0, -0.8, 5])
def test_groups_of_one_size_and_spread_get_the_noncentral_t_interval(size, shift):
    values, scale = np.random.default_rng(0).normal(size=size), np.sqrt(2 / size)
    _, groups, speakers = people(size, size)
    row = compare_groups(np.r_[values, values + shift], groups, speakers=speakers).iloc[0]
    t = shift / values.std(ddof=1) / scale
    grid = stats.chi(2 * size - 2).ppf((np.arange(4000) + 0.5) / 4000) / np.sqrt(2 * size - 2)
    for name, share in (("low", 0.975), ("high", 0.025)):
        exact = optimize.brentq(
            lambda x, p: stats.norm.cdf(t * grid - x).mean() - p, -99, 99, share
        )
        assert row[name] / scale == pytest.approx(exact, abs=0.04)


def test_the_adjusted_effect_is_that_of_least_squares_on_those_with_every_covariate():
    X, groups, speakers = people(15, 15)
    age, site = X[:, 3] + 9 + (groups == "b"), speakers % 3 + 1
    sex = np.where(speakers % 4, "boy", "girl").astype(object)
    X = X[:, :3] + age[:, None] + 3 * (site == 2)[:, None]
    age[0], sex[29] = np.nan, "?"
    covariates = {"age": age, "sex": sex, "site": site}
    table = compare_groups(X, groups, speakers=speakers, covariates=covariates)
    design = np.column_stack([groups == "b", age, sex == "boy", *(site == x for x in (1, 2, 3))])
    difference = np.linalg.lstsq(design[1:29], X[1:29])[0][0]
    assert_allclose(table["adjusted_effect"], hedges(X[15:29], X[1:15], difference))
    assert_allclose(table["effect"], hedges(X[15:], X[:15]))
    assert set(table["adjusted_speakers"]) == {28}


@pytest.mark.parametrize(("sizes", "spread"), [((6, 6), 1), ((20, 20), 1), ((30, 10), 3)])
@pytest.mark.parametrize("shift", [0, 1.5])
def test_intervals_cover_the_truth_with_and_without_a_confound(sizes, spread, shift):
    X, groups, speakers = people(*sizes, n_columns=3000)
    X[sizes[0] :] = spread * X[sizes[0] :] + shift
    pooled = np.sqrt(np.average([1, spread**2], weights=np.subtract(sizes, 1)))
    table = compare_groups(X, groups, speakers=speakers)
    assert (
        0.935 < np.mean((table["low"] < shift / pooled) & (shift / pooled < table["high"])) < 0.975
    )
    assert table["effect"].mean() == pytest.approx(shift / pooled, abs=0.04)
    if not shift:
        age = np.random.default_rng(1).normal(size=len(X)) + (groups == "b")
        table = compare_groups(X + age[:, None], groups, speakers=speakers, covariates={"age": age})
        assert 0.935 < np.mean(table["adjusted_low"] * table["adjusted_high"] < 0) < 0.975


@pytest.mark.parametrize("slope", [-1, 1])
def test_the_adjusted_interval_covers_a_large_effect(slope):
    rng, members, covered = np.random.default_rng(0), np.arange(24) < 12, []
    for _ in range(300):
        age = (rng.normal(size=24) + members)[:, None]
        X = rng.normal(size=(24, 20)) + slope * age + 2 * members[:, None]
        found = hedges_g(X, members, age)
        covered.append((found.low < 2 / np.sqrt(2)) & (found.high > 2 / np.sqrt(2)))
    assert 0.935 < np.mean(covered) < 0.965


def test_many_clips_of_few_speakers_make_few_false_discoveries():
    rng, speakers, shares = np.random.default_rng(0), np.repeat(np.arange(24), 10), []
    for _ in range(60):
        X = rng.normal(size=(24, 20))[speakers] + rng.normal(size=(240, 20))
        X[speakers < 12, :5] += 2
        found = compare_groups(X, speakers < 12, speakers=speakers)["q_value"].to_numpy() < 0.05
        shares.append((found[5:].sum() / max(1, found.sum()), found[:5].mean()))
    false, power = np.mean(shares, axis=0)
    assert false < 0.07
    assert power > 0.9


def test_what_cannot_be_compared_is_nan_and_changes_nothing_else():
    X, groups, speakers = people(6, 6, n_columns=2)
    X = pd.DataFrame(X, speakers[::-1], ["whole", "gaps"])
    X.iloc[[0, 7], 1] = np.nan, np.inf
    clean = compare_groups(X, groups, speakers=speakers)
    known = np.isfinite(X["gaps"])
    assert clean["effect"]["gaps"] == pytest.approx(
        hedges(*np.split(X["gaps"][known].to_numpy(), 2)[::-1])
    )
    odd = X.assign(same=0.1, label=groups == "b", empty=np.nan, lone=[1, *[np.nan] * 5, *range(6)])
    table = compare_groups(odd, groups, speakers=speakers, covariates={"site": groups})
    pd.testing.assert_frame_equal(table[list(clean)][:2], clean)
    assert table[["effect", "low", "high", "q_value"]][2:].isna().all(axis=None)
    assert table["adjusted_effect"].isna().all()


def test_a_column_that_all_but_is_the_group_gets_an_interval():
    X, groups, speakers = people(6, 6)
    table = compare_groups(1e-8 * X + (groups == "b")[:, None], groups, speakers=speakers)
    assert ((table["low"] > 1e7) & (table["high"] > table["effect"])).all()


def test_several_groups_are_compared_in_pairs_with_the_controls_first():
    X, _, speakers = people(5, 5, 5, 2)
    groups = ["asd"] * 4 + ["ASD "] + ["td"] * 5 + ["dld"] * 5 + [None, "?"]
    table = compare_groups(X, groups, speakers=speakers)
    pairs = table[["group", "reference"]].drop_duplicates().to_numpy().tolist()
    assert pairs == [["asd", "td"], ["dld", "td"], ["dld", "asd"]]
    assert_allclose(table["effect"][8:], hedges(X[10:15], X[:5]))
    assert_allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))
    turned = compare_groups(X, groups, speakers=speakers, reference="ASD")
    assert_allclose(turned.query("group == 'td'")["low"][:4], -table["high"][:4])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speakers": np.arange(16) % 15}, "these are in several: 0"),
        ({"speakers": None}, "one speaker for each of the 16 rows"),
        ({"groups": ["a"] * 16}, "At least two groups"),
        ({"reference": "c"}, r"one of the groups \['a', 'b'\]"),
        ({"X": pd.DataFrame({"path": ["a.wav"] * 16})}, "these columns do not: path"),
        ({"covariates": {"age": [*range(15), "about 9"]}}, "'age' cannot be adjusted for"),
    ],
)
def test_bad_input_is_named(change, message):
    given = dict(zip(("X", "groups", "speakers"), people(8, 8), strict=True))
    with pytest.raises(ValueError, match=message):
        compare_groups(**given | change)
