"""How groups of speakers differ, measure by measure."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.cells import find_missing, one_spelling
from skae._utils.names import in_order, is_called
from skae._utils.speakers import id_texts, one_id_each
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.evaluation._checks.covariates import (
    MOST_CODES,
    Covariates,
    find_unreadable,
    read_covariates,
)
from skae.evaluation._statistics.effects import hedges_g, q_values


def compare_groups(
    X: ArrayLike,
    groups: ArrayLike,
    *,
    speakers: ArrayLike,
    covariates: Covariates = None,
    reference: object = None,
) -> pd.DataFrame:
    """Say how far groups of speakers differ in each column, and how sure that is.

    Each speaker counts once, with the mean of their rows. The effect is Hedges' g: the difference
    of two groups' means, in standard deviations of the speakers within them. Its interval and
    p-value are Welch's, so one group may vary more than the other.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_measures)
        Numbers, such as :func:`skae.audio.readable_measures`. A NaN is left out of its column.
    groups : array-like of shape (n_samples,)
        The group of each row's speaker. Speakers whose group is missing are left out.
    speakers : array-like of shape (n_samples,)
        Who speaks in each row. If each row is another person, pass ``range(len(X))``.
    covariates : DataFrame or dict of columns, optional
        What to adjust for as well, such as age and sex. Text is taken as categories, as are the
        numbers of sites, devices and the like. Other numbers act along a straight line.
    reference : group, optional
        The group whose mean is subtracted. By default the one that is called like "control" or
        "typical", or else the first in sorted order.

    Returns
    -------
    DataFrame
        Indexed by the columns of `X`. More than two groups are compared pair by pair, those with
        the reference first, and the index then repeats for each pair.

        - "group" and "reference": the two that are compared.
        - "speakers", "mean" and "sd" of the group, and "reference_speakers" and so on.
        - "effect", which is positive if the group lies higher, and its 95% interval, "low" and
          "high".
        - "p_value", and "q_value": the false discovery rate if this row and all with a smaller
          p-value are taken for differences.
        - With `covariates`, "adjusted_speakers", who have all of them, "adjusted_effect" and so on.

        An effect is NaN if a group has fewer than two speakers with a value, or if the values do
        not vary. An adjusted one is also NaN if the covariates leave nothing to compare, as when
        each group was recorded at its own site.

    See Also
    --------
    make_tables : This table and the others of a study, from its evaluation.
    skae.plotting.ForestDisplay : Draws it.

    References
    ----------
    Hedges (1981), "Distribution theory for Glass's estimator of effect size and related
    estimators", Journal of Educational Statistics 6, 107-128.

    Benjamini and Hochberg (1995), "Controlling the false discovery rate: a practical and powerful
    approach to multiple testing", Journal of the Royal Statistical Society B 57, 289-300.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skae.evaluation import compare_groups
    >>> speakers = np.repeat(np.arange(40), 5)
    >>> groups = np.where(speakers < 20, "aphasia", "control")
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["rate", "pitch"])
    >>> X["rate"] -= groups == "aphasia"
    >>> table = compare_groups(X, groups, speakers=speakers)
    >>> table.query("q_value < 0.05 and effect < 0").index.tolist()
    ['rate']
    """
    numbers = _numbers(X)
    ids = read_speakers(speakers, len(numbers))
    group_of = group_of_each(read_groups(groups, len(numbers)), ids)
    if not (pairs := pairs_of(group_of, reference)):
        raise ValueError(f"At least two groups are needed; got {group_of.unique().tolist()}.")
    means = numbers.groupby(ids).mean().loc[group_of.index]
    known = read_covariates({} if covariates is None else covariates, numbers)
    if unread := find_unreadable(known, ids):
        raise ValueError(
            f"The covariate {min(unread)!r} cannot be adjusted for: it is missing in most rows, or "
            "is text with too many values to be categories. Mend it, or leave it out."
        )
    design = _design(known, ids).loc[group_of.index] if len(known.columns) else None

    table = pd.concat([_compare(means, group_of, pair, design) for pair in pairs])
    for name in table.filter(like="p_value"):
        at, rates = table.columns.get_loc(name), q_values(table[name].to_numpy())
        table.insert(at + 1, name.replace("p_value", "q_value"), rates)
    return table.rename_axis("measure")


def read_speakers(speakers: ArrayLike, size: int) -> Array:
    return np.array(one_id_each(id_texts(_one_a_row(speakers, "speaker", size), "speaker")))


def read_groups(groups: ArrayLike, size: int) -> pd.Series:
    """One spelling for each, and NaN for those that are missing. Numbers stay numbers."""
    cells = _one_a_row(groups, "group", size)
    is_known = ~np.array(find_missing(cells))
    known = pd.Series(cells)[is_known].infer_objects()
    if not pd.api.types.is_numeric_dtype(known):
        known = pd.Series(one_spelling(map(str, known)), known.index)
    return known.astype(object).reindex(range(size))


def in_several_groups(groups: pd.Series, speakers: Array) -> list[str]:
    counts = groups.groupby(speakers).nunique()
    return counts.index[counts > 1].tolist()


def group_of_each(groups: pd.Series, speakers: Array) -> pd.Series:
    """By speaker, for those who have one."""
    if mixed := in_several_groups(groups, speakers):
        raise ValueError(
            f"Each speaker must be in one group, but these are in several: {some_of(mixed)}."
        )
    return groups.groupby(speakers).first().dropna()


def pairs_of(groups: Iterable[object], reference: object = None) -> list[tuple[object, object]]:
    """Each group with each before it, as (group, reference)."""
    return [(later, first) for first, later in combinations(in_order(groups, reference), 2)]


def as_categories(covariates: pd.DataFrame, speakers: Array) -> pd.DataFrame:
    """With text for the numbers that are codes: site 2 does not lie between sites 1 and 3."""
    most = max(MOST_CODES, len(set(speakers)) / 2)
    codes = [
        name
        for name, column in covariates.select_dtypes("number").items()
        if is_called(name, "covariate", "code") and column.nunique() <= most
    ]
    texts = covariates[codes].map("{:.15g}".format, na_action="ignore").astype("str")
    return covariates.assign(**texts)


def _one_a_row(values: ArrayLike, name: str, size: int) -> Array:
    if (cells := np.asarray(values, dtype=object)).shape != (size,):
        raise ValueError(f"There must be one {name} for each of the {size} rows of X.")
    return cells


def _numbers(X: ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame(X).reset_index(drop=True).infer_objects()
    if table.empty:
        raise ValueError(f"X needs at least one row and one column; got the shape {table.shape}.")
    if others := list(table.select_dtypes(exclude=["number", "bool"])):
        raise ValueError(
            f"X must hold only numbers, but these columns do not: {some_of(others)}. To describe "
            "recordings, use skae.audio.readable_measures."
        )
    return table.astype(float).replace([np.inf, -np.inf], np.nan)


def _design(covariates: pd.DataFrame, speakers: Array) -> pd.DataFrame:
    """For each speaker, the mean of each number and their share of rows in each category."""
    columns = [
        column if column.dtype.kind == "f" else pd.get_dummies(column.dropna(), dtype=float)
        for _, column in as_categories(covariates, speakers).items()
    ]
    return pd.concat(columns, axis=1).reindex(covariates.index).groupby(speakers).mean()


def _compare(
    means: pd.DataFrame,
    group_of: pd.Series,
    pair: tuple[object, object],
    design: pd.DataFrame | None,
) -> pd.DataFrame:
    columns = dict(zip(("group", "reference"), pair, strict=True))
    for prefix, group in zip(("", "reference_"), pair, strict=True):
        part = means[group_of == group]
        summary = {"speakers": part.count(), "mean": part.mean(), "sd": part.std()}
        columns |= {prefix + name: values.to_numpy() for name, values in summary.items()}

    def effects(rows: pd.Series, known: pd.DataFrame) -> dict[str, Array]:
        members = group_of[rows] == pair[0]
        return hedges_g(
            means[rows].to_numpy(), members.to_numpy(), known[rows].to_numpy()
        )._asdict()

    columns |= effects(rows := group_of.isin(pair), means.iloc[:, :0])
    if design is not None:
        rows &= design.notna().all(axis=1)
        adjusted = {"speakers": means[rows].count().to_numpy()} | effects(rows, design)
        columns |= {f"adjusted_{name}": values for name, values in adjusted.items()}
    return pd.DataFrame(columns, means.columns)
