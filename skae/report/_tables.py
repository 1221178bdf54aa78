"""The study's tables, cut and worded for a page."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from skae.evaluation import Tables

#: The files have the rest. Six pairs are all those of four groups.
_MOST_PAIRS, _MOST_MEASURES = 6, 25


@dataclass(frozen=True)
class Pair:
    """The rows that compare two groups."""

    group: object
    reference: object
    rows: pd.DataFrame
    #: "voice" or "conversation" in a study of visits, and else empty.
    about: str


def pairs_in(table: pd.DataFrame | None) -> list[Pair]:
    if table is None:
        return []
    kinds = table.groupby("about", sort=False) if "about" in table else [("", table)]
    return [
        Pair(pair[0], pair[1], rows, about)
        for about, own in kinds
        for pair, rows in list(own.groupby(["group", "reference"], sort=False))[:_MOST_PAIRS]
    ]


def differences_to_show(tables: Tables | None) -> list[Pair]:
    """The pairs that have any effect. Of many measures, those that differ most surely."""
    pairs = pairs_in(tables.group_differences if tables else None)
    return [
        replace(x, rows=x.rows[_are_surest(x.rows["p_value"])])
        for x in pairs
        if x.rows["effect"].count()
    ]


def describe_participants(table: pd.DataFrame) -> list[tuple[str, list[str]]]:
    """Rows as a paper has them: what is told, and its text for each group."""
    rows = []
    for name in table.columns.unique(0):
        part = table.loc[:, table.columns.get_level_values(0) == name].droplevel(0, axis=1)
        if set(summary := ["mean", "sd", "min", "max"]) <= set(part):
            rows.append((f"{name}: mean (SD)", list(map(mean_text, part["mean"], part["sd"]))))
            rows.append((f"{name}: range", list(map(_range_text, part["min"], part["max"]))))
            part = part.drop(columns=summary)
        for value, counts in part.items():
            rows.append((f"{name}: {value}" if value else name, [f"{x:,.0f}" for x in counts]))
    return rows


def mean_text(mean: float, deviation: float) -> str:
    """Both to the place of the deviation's second digit."""
    if math.isnan(mean):
        return "–"
    if not deviation > 1e-9 * abs(mean):
        return f"{mean:zg} ({'–' if math.isnan(deviation) else 0})".replace("-", "−")
    places = max(0, 1 - math.floor(math.log10(deviation)))
    return f"{mean:z.{places}f} ({deviation:.{places}f})".replace("-", "−")


def rate_text(rate: float) -> str:
    if math.isnan(rate):
        return "–"
    return "< 0.001" if rate < 0.001 else f"{rate:.3f}"


def _range_text(low: float, high: float) -> str:
    return (
        "–" if math.isnan(low) else f"{round(low, 2):zg} to {round(high, 2):zg}".replace("-", "−")
    )


def _are_surest(p_values: pd.Series) -> pd.Series:
    return p_values.rank(method="first", na_option="bottom") <= _MOST_MEASURES
