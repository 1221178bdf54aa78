"""Who took part in a study, group by group."""

import pandas as pd

from skae._utils.names import header_key, in_order, is_called
from skae._utils.typing import Array, Matrix
from skae.evaluation._checks.covariates import Covariates, read_covariates

#: In years. From about this age on, a boy's formants are a man's.
_END_OF_CHILDHOOD = 14


def all_covariates(given: Covariates, X: Matrix) -> pd.DataFrame:
    """With those that never vary: that all are boys is worth telling."""
    given = {} if given is None else given
    read = read_covariates(given, X)
    as_given = {str(name): pd.Series(values).iloc[0] for name, values in given.items()}
    return pd.DataFrame(as_given | dict(read.items()), read.index)


def describe_groups(
    amounts: pd.DataFrame,
    covariates: pd.DataFrame,
    group_of: pd.Series,
    speakers: Array,
    reference: object = None,
) -> pd.DataFrame:
    """`amounts` are added up. A speaker with several values, as of devices, counts under each."""
    totals = amounts.groupby(speakers).sum().groupby(group_of).sum()
    parts = {("speakers", ""): group_of.value_counts()}
    parts |= {(name, ""): values for name, values in totals.items()}
    for name, column in covariates.items():
        if column.dtype.kind in "iuf":
            means = column.groupby(speakers).mean()
            summary = means.groupby(group_of).agg(mean="mean", sd="std", min="min", max="max")
        else:
            summary = pd.get_dummies(column).groupby(speakers).any().groupby(group_of).sum()
        parts |= {(name, str(key)): values for key, values in summary.items()}
        if (missing := column.groupby(speakers).count() == 0).any():
            parts[name, "missing"] = missing.groupby(group_of).sum()
    return pd.DataFrame(parts).reindex(in_order(group_of, reference)).rename_axis("group")


def are_children(covariates: pd.DataFrame, speakers: Array) -> bool:
    """Whether there is an age, and by it most speakers are."""
    for name, ages in covariates.select_dtypes("number").items():
        if is_called(name, "age"):
            in_a_year = 12 if "mo" in header_key(name) else 365 if "day" in header_key(name) else 1
            return ages.groupby(speakers).mean().median() < _END_OF_CHILDHOOD * in_a_year
    return False
