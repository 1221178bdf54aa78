"""A sheet's columns of times, as seconds."""

import math
import re
import warnings
from itertools import pairwise

import pandas as pd

from skae._utils.cells import is_missing
from skae.datasets._corpus import ROLES
from skae.datasets._numbers import find_words, is_no_number, parse_numbers, parse_time
from skae.datasets._sheets.header import Table
from skae.datasets._table.listing import Listing
from skae.datasets._table.stretches import SLACK, length_of

#: How people and pandas say "to the file's own start or end". Other gaps are times not known.
_OPEN = ("", "nat", "inf")
#: Among more columns than this, some two will look like times by chance.
_FEW_COLUMNS = 6


def read_times(listing: Listing, table: Table) -> None:
    """Put seconds in the columns start and end, with NaN for those that cannot be read."""
    frame = listing.table
    roles = "start", "duration" if "duration" in table.columns else "end"
    units = {role: 1000 if table.is_in_milliseconds(role) else 1 for role in roles}
    # Both columns together show what a comma means. Nobody writes milliseconds to three places.
    cells = list(dict.fromkeys(cell for role in roles for cell in frame[role]))
    cells = [cell for cell in cells if not (is_no_number(cell) or find_words([cell]))]
    name = table.header[table.columns["start"]]
    parsed = parse_numbers(cells, listing.source, name, whole=1000 in units.values())
    numbers = {} if parsed is None else dict(zip(cells, parsed, strict=True))
    # Beside other rows of the same file, an empty time is more likely forgotten than open, unless
    # audformat wrote the table.
    may_be_open = ~frame["path"].duplicated(keep=False) | frame["start"].str.contains(" day")

    def seconds(row: int, role: str, cell: str) -> float:
        if cell.lower() in _OPEN and may_be_open[row]:
            return 0.0 if role == "start" else math.inf
        if cell in numbers:
            return numbers[cell] / units[role]
        if (time := parse_time(cell)) is not None:
            return time / (1 if re.search("[:a-z]", cell.lower()) else units[role])
        wrong = f"the {role}, {cell!r}, is no time such as 83.5, 1:23.5 or 0:01:23.5"
        listing.add_fault(row, wrong if cell else f"no {role}")
        return math.nan

    starts, ends = (
        pd.Series([seconds(row, role, x) for row, x in frame[role].items()], frame.index)
        for role in roles
    )
    frame["start"], frame["end"] = starts, ends if "end" in roles else (starts + ends).round(9)


def look_for_times(listing: Listing) -> None:
    """Where files are taken whole, point out two columns that look like a start and an end."""
    frame = listing.table.dropna(subset="path")
    others = [name for name in frame if name not in ROLES]
    advice = "name them as the start and end columns, in seconds"
    for first in others:
        for word, opposite in (("start", "end"), ("start", "stop"), ("begin", "end")):
            second = first.replace(word, opposite)
            if second != first and second in others and _as_stretches(frame[first], frame[second]):
                raise ValueError(
                    f"{listing.source}: are {first!r} and {second!r} times in the recordings? If "
                    f"so, {advice}. If each file is to be used whole, rename them."
                )
    for first, second in pairwise(others if len(others) <= _FEW_COLUMNS else ()):
        times = _as_stretches(frame[first], frame[second])
        if times and all(
            end - start > SLACK and end <= length_of(frame["path"][row]) + SLACK < math.inf
            for row, (start, end) in times.items()
        ):
            warnings.warn(
                f"{listing.source}: each file is used whole. If {first!r} and {second!r} are "
                f"times in the recordings, {advice}.",
                stacklevel=2,
            )


def _as_stretches(starts: pd.Series, ends: pd.Series) -> dict[int, tuple[float, float]]:
    """The rows that have both cells, if in all of them these are times that run forwards."""
    times = {}
    for row, *cells in zip(starts.index, starts, ends, strict=True):
        if not any(map(is_missing, cells)):
            start, end = map(parse_time, cells)
            if start is None or end is None or end <= start:
                return {}
            times[row] = start, end
    return times
