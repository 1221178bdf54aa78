"""Columns that say which row this is, rather than what it is like."""

import re

import numpy as np
import pandas as pd

from skae._utils.cells import tidy
from skae._utils.typing import Array

_HEADERS = re.compile(
    r"(.*[ _.])?(id|index|fold|split)|row|no\.?|nr\.?|number|#|unnamed.*|x|\.\.\.\d+|start|end|"
    r"path|file|filename|name|recording|clip|speaker|participant|subject|frame(time|index)|"
)
#: Fewer different values than this can be in order, or in a row, by accident.
_FEWEST = 8


def is_bookkeeping(header: str) -> bool:
    return bool(_HEADERS.fullmatch(tidy(header).lower()))


def holds_bookkeeping(column: Array) -> bool:
    """Whether these are running numbers or dates, under whatever header."""
    values = column[np.isfinite(column)]
    if len(np.unique(values)) < _FEWEST or (values % 1).any():
        return False
    return _is_in_order(values) or _counts_rows(values) or _are_dates(values)


def _is_in_order(values: Array) -> bool:
    """As a number for each row, person or day is, in a sheet that grew at its end."""
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _counts_rows(values: Array) -> bool:
    """Each row has its own, and most follow another, however the sheet was sorted since."""
    steps = np.diff(np.sort(values))
    return bool(steps.all() and np.mean(steps == 1) >= 0.75)


def _are_dates(values: Array) -> bool:
    """Such as 20240131."""
    if values.min() < 1900_01_01 or values.max() > 2100_01_01:
        return False
    days = pd.to_datetime(values.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return bool(days.notna().all())
