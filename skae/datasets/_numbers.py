"""Numbers, as people save and type them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skae._utils.cells import is_missing, tidy, without_bound
from skae._utils.typing import Array

_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def is_no_number(cell: str) -> bool:
    """Whether a cell is missing, in a column of numbers. There, "none" is no answer."""
    return not cell.lstrip("-")[:1].isdigit() and (is_missing(cell) or cell.lower() == "none")


def find_words(cells: Sequence[str]) -> list[str]:
    """The cells that are neither a number nor a mark for a missing one."""
    return [
        cell
        for cell in map(_plain, cells)
        if not (is_no_number(cell) or any(form.fullmatch(cell) for form in _NUMBER.values()))
    ]


def refuse_slips(cells: list[str], what: str, source: Path | None) -> None:
    """Refuse text that is mostly numbers: one slip would turn each number into a category."""
    words = find_words(cells)
    if len(words) < len(cells) / 2:
        fault = f"also {words[0]!r}" if words else "with both decimal points and decimal commas"
        raise ValueError(f"{source}: {what} holds numbers, but {fault}. Mend or empty such cells.")


def parse_numbers(
    cells: Sequence[str], source: Path | None, name: str, whole: bool = False
) -> Array | None:
    """A column as floats with NaN for what is missing, or None if it holds words.

    The column as a whole shows whether its commas are decimal marks or part thousands. Where it
    does not, they part thousands if the numbers are likely to be `whole`, and so do points.
    """
    cells = [_plain(cell) for cell in cells]
    given = [cell for cell in cells if not is_no_number(cell)]
    marks = [mark for mark, form in _NUMBER.items() if all(map(form.fullmatch, given))]
    if not (given and marks):
        return None
    with_comma = [cell for cell in given if "," in cell]
    if len(marks) == 2 and whole:
        marks = ["." if with_comma else ","]
    # Whoever writes 1.200 for 1.2 does not write 870 for 870.000.
    padded = [cell for cell in given if "." in cell and cell.endswith("0")]
    has_hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in given)
    doubtful = with_comma or (padded if has_hundreds else [])
    if len(marks) == 2 and 0 < len(doubtful) < len(given):
        raise ValueError(
            f"{source}: in the column {name!r}, is the {'comma' if with_comma else 'point'} in "
            f"{doubtful[0]!r} a decimal mark? Save all the numbers with a decimal point, or all "
            "as whole ones, and without separators of thousands."
        )
    mark = marks[-1] if with_comma else marks[0]
    digits = str.maketrans(mark, ".", " '" + ".,".replace(mark, ""))
    return np.array([math.nan if is_no_number(x) else float(x.translate(digits)) for x in cells])


def _plain(cell: str) -> str:
    """A number without a typeset minus, a bound, or a spreadsheet's leading apostrophe."""
    cell = cell.strip() if cell.isascii() else tidy(cell).replace("−", "-")
    return without_bound(cell.removeprefix("'"))
