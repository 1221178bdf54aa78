"""A sheet's columns of times, as seconds, and of channels, as numbers from 1."""

import math
import re

import pandas as pd

from skae._utils.cells import identity, tidy
from skae._utils.names import header_key
from skae.datasets._listing import Listing
from skae.datasets._numbers import find_words, is_no_number, parse_numbers

#: How people and pandas say "to the file's own start or end". Other gaps are times not known.
_OPEN = ("", "nat", "inf")
_TIME = re.compile(r"(?:(\d+) days?,? ?)?(?:(?:(\d+):)?(\d+):)?(\d+[.,]?\d*|[.,]\d+)? ?s?")
_MILLISECONDS = re.compile(r".*(?<!ss)(ms|msec|milliseconds)")
_SIDES = {"l": 1, "left": 1, "a": 1, "r": 2, "right": 2, "b": 2}
_ALL = ("", "both", "all", "mix", "mono", "stereo")


def read_times(listing: Listing) -> None:
    """Put seconds in the columns start and end, with NaN for those that cannot be read."""
    frame = listing.table
    roles = "start", "duration" if "duration" in listing.headers else "end"
    keys = {role: header_key(listing.headers[role]) for role in roles}
    units = {role: 1000 if _MILLISECONDS.fullmatch(key) else 1 for role, key in keys.items()}
    # Both columns together show what a comma means. Nobody writes milliseconds to three places.
    cells = list(dict.fromkeys(cell for role in roles for cell in frame[role]))
    cells = [cell for cell in cells if not (is_no_number(cell) or find_words([cell]))]
    name = listing.headers["start"]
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
        if (time := _parse_time(cell)) is not None:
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
                times = listing.table[[first, second]].map(_parse_time).dropna()
                if len(times) and (times[first] < times[second]).all():
                    raise ValueError(
                        f"{listing.source}: are {first!r} and {second!r} times in the recordings? "
                        "If so, give them as `start_column` and `end_column`, in seconds. If each "
                        "file is to be used whole, rename them."
                    )


def read_channels(listing: Listing) -> bool:
    """Whether the column names any. One of kinds of telephone, say, is left as it is."""
    frame = listing.table
    cells = [identity(x).removeprefix("channel").removeprefix("ch") for x in frame["channel"]]
    shift = "0" in cells  # programs count from 0, and people from 1
    numbers = _SIDES | {cell: int(cell) + shift for cell in cells if cell.isdecimal()}
    if numbers.keys().isdisjoint(cells):
        return False
    for row, cell in zip(frame.index, cells, strict=True):
        if cell not in numbers and cell not in _ALL:
            listing.add_fault(row, f"{frame['channel'][row]!r} is no channel such as 1 or left")
    frame["channel"] = pd.Series([numbers.get(cell, "") for cell in cells], frame.index, object)
    return True


def _parse_time(cell: str) -> float | None:
    """Seconds from ``83.5``, ``1:23.5``, ``0:01:23.5`` or pandas' ``0 days 00:01:23.5``."""
    parts = _TIME.fullmatch(tidy(cell).lower())
    if not parts or not (parts[4] or (parts[1] and not parts[3])):
        return None
    days, hours, minutes, seconds = (float((x or "0").replace(",", ".")) for x in parts.groups())
    if (parts[3] and seconds >= 60) or (parts[2] and minutes >= 60):
        return None
    return 86_400 * days + 3600 * hours + 60 * minutes + seconds
