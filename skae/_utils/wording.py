"""Scores, intervals and lists as a reader sees them, in messages and in the report."""

from collections.abc import Sequence

_MOST_EXTRA_DIGITS = 3


def some_of(names: Sequence[object], separator: str = ", ", most: int = 5) -> str:
    more = len(names) - most
    return separator.join(map(str, names[:most])) + (f" and {more} more" if more > 0 else "")


def score_text(score: float, metric: str, *, beside: float | None = None) -> str:
    """A UAR in per cent, and any other score as a fraction.

    A limit of an interval gets the digits that show on which side it lies of what it is `beside`.
    """
    if metric == "UAR":
        return _apart(100 * score, None if beside is None else 100 * beside, 1) + "%"
    return _apart(score, beside, 2)


def lead_text(lead: float, metric: str) -> str:
    """A difference of scores, with its sign: in points of UAR, or else as a fraction."""
    text = score_text(lead, metric, beside=0).removesuffix("%")
    return f"+{text}" if float(text) > 0 else text


def interval_text(interval: tuple[float, float], metric: str, chance: float | None = None) -> str:
    return " to ".join(score_text(limit, metric, beside=chance) for limit in interval)


def _apart(value: float, other: float | None, digits: int) -> str:
    for shown in range(digits, digits + _MOST_EXTRA_DIGITS + 1):
        if other is None or round(value, shown) != round(other, shown):
            return f"{value:z.{shown}f}"
    return f"{value:z.{digits}f}"
