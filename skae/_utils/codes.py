"""Numbers such as 999 and -9999, which stand for a gap where a program wants a number."""

import re

import numpy as np

from skae._utils.typing import Array

_CODE = re.compile(r"-?(9{2,7}[6-9]?|8{3,8}|7{3,8})(\.9+)?|-(?P<digit>\d)|-77|-88")


def find_code(values: Array) -> str | None:
    """A usual code that lies further from the other values than those are spread, if any."""
    values = np.unique(values[np.isfinite(values)])
    # Only the ends can lie outside the rest, and a column has few codes.
    ends = [*values[:3], *values[-3:]]
    codes = {float(x): found for x in ends if (found := _CODE.fullmatch(f"{x:.15g}"))}
    if not codes or len(rest := values[~np.isin(values, list(codes))]) < 2:
        return None
    low, high = rest[0], rest[-1]
    reach = max(high - low, abs(high) / 2, abs(low) / 2)
    for code, found in codes.items():
        # Among numbers of both signs, -1 is one more.
        if not low - reach <= code <= high + reach and not (found["digit"] and low < 0):
            return found[0]
    return None
