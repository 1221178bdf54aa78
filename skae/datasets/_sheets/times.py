"""A sheet's columns of times, as seconds."""

import math
import re

import pandas as pd

from skae.datasets._numbers import find_words, is_no_number, parse_numbers, parse_time
from skae.datasets._sheets.header import Table
from skae.datasets._table.listing import Listing

#: How people and pandas say "to the file's own start or end". Other gaps are times not known.
_OPEN = ("", "nat", "inf")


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


def refuse_unread_times(listing: Listing) -> None:
    """Where files would be taken whole, ask about a pair such as start_sample and end_sample."""
    for first in listing.table:
        for word, opposite in (("start", "end"), ("start", "stop"), ("begin", "end")):
            if word in first and (second := first.replace(word, opposite)) in listing.table:
                times = listing.table[[first, second]].map(parse_time).dropna()
                if len(times) and (times[first] < times[second]).all():
                    raise ValueError(
                        f"{listing.source}: are {first!r} and {second!r} times in the recordings? "
                        "If so, give them as `start_column` and `end_column`, in seconds. If each "
                        "file is to be used whole, rename them."
                    )
