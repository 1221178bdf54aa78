"""A sheet's column of channels, as numbers from 1."""

import math

import pandas as pd

from skae._utils.cells import identity
from skae.datasets._table.listing import Listing

_SIDES = {"l": 1, "left": 1, "a": 1, "r": 2, "right": 2, "b": 2}
_ALL = ("", "both", "all", "mix", "mono", "stereo")


def read_channels(listing: Listing) -> None:
    """Leave a column that names no channels, but for instance kinds of telephone, as it is."""
    frame = listing.table
    cells = [identity(x).removeprefix("channel").removeprefix("ch") for x in frame["channel"]]
    shift = "0" in cells  # programs count from 0, and people from 1
    numbers = _SIDES | {cell: int(cell) + shift for cell in cells if cell.isdecimal()}
    if numbers.keys().isdisjoint(cells):
        return
    for row, cell in zip(frame.index, cells, strict=True):
        if cell not in numbers and cell not in _ALL:
            listing.add_fault(row, f"{frame['channel'][row]!r} is no channel such as 1 or left")
    frame["channel"] = pd.Series([numbers.get(cell, "") for cell in cells], frame.index, object)
    if "start" not in frame:
        frame["start"], frame["end"] = 0.0, math.inf
