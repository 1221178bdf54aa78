"""Labels, speakers and categories: which are missing, one spelling for each, and what to ask."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from skae._utils.cells import find_missing, identity, one_spelling, tidy
from skae._utils.speakers import one_id_each
from skae.datasets._numbers import find_words, is_no_number, parse_numbers, refuse_slips

#: How a tie is written. Labels may have spaces and hyphens of their own, so those come second.
_JOINERS = (r"[:/|+,;&]| and | or ", r"[\W_]+")
#: In an alphabet of sounds or of codes, every sign counts: a and a: are two vowels.
_LONGEST_SYMBOL = 2
#: More labels than this are no classes, if most of them are numbers.
_MOST_CODES = 20


def without_gaps(column: pd.Series, as_written: bool) -> pd.Series:
    """The cells, tidied, and empty where they say that there is no value."""
    cells = column.map(tidy).astype(str)
    if as_written:
        return cells
    distinct = set(cells)
    if not (find_words(list(distinct)) or all(map(is_no_number, distinct))):
        return cells.mask(cells.map(is_no_number), "")
    return cells.mask(pd.Series(find_missing(cells), cells.index, bool), "")


def unify(cells: list[str], role: str, source: Path, as_written: bool) -> list[str]:
    """The cells of one role, so that one label or one speaker never counts as two."""
    if role == "label":
        cells = [cell.lower() for cell in cells]
        if (numbers := parse_numbers(cells, source, role)) is not None:
            return one_spelling([x.removeprefix("'") for x in cells], map(str, numbers + 0))
        if len(set(cells)) > _MOST_CODES or any(re.fullmatch(r"-?\d+[.,]\d+", x) for x in cells):
            refuse_slips(list(filter(None, cells)), "the column of labels", source)
    spelt = one_id_each(cells) if role == "speaker" else one_spelling(cells)
    counts = Counter(filter(None, spelt))
    doubts = chain(_slips(counts, role), _odd_ones(counts, role), _ties(list(counts), role))
    if not as_written and (doubt := next(doubts, None)):
        raise ValueError(
            f"{source}: {doubt} Mend or empty such cells; or, if each is a {role} of its own, "
            "pass --as-written (as_written=True)."
        )
    joined = {(a, b) for a, b in zip(cells, spelt, strict=True) if a.casefold() != b.casefold()}
    if joined and role == "speaker":
        pairs = ", ".join(f"{a!r} as {b!r}" for a, b in sorted(joined)[:3])
        warnings.warn(f"{source}: {len(joined)} ids are read as others: {pairs}.", stacklevel=2)
    return spelt


def refuse_json(labels: Iterable[str], source: Path) -> None:
    if found := next((x for x in labels if re.match(r"""[\s\[]*\{\s*["'].*["']\s*:""", x)), None):
        raise ValueError(
            f"{source}: the labels are regions or records in JSON, such as {found[:80]!r}. Give "
            "each region a row of its own, with the columns path, start, end and label."
        )


def _slips(counts: Counter[str], role: str) -> Iterator[str]:
    """Names that differ only in the punctuation at their ends."""
    first_seen: dict[str, str] = {}
    for name in counts:
        stem = identity(name).rstrip(".,;:!?") or name
        if (other := first_seen.setdefault(stem, name)) != name:
            is_symbol = role == "label" and len(stem) <= _LONGEST_SYMBOL
            if not (is_symbol and min(counts[name], counts[other]) > 1):
                yield f"are {other!r} and {name!r} the same {role}?"


def _odd_ones(counts: Counter[str], role: str) -> Iterator[str]:
    """A word or two among numbered names is how any language says that it does not know."""
    names = list(counts)
    if role == "speaker":
        odd = [name for name in names if re.fullmatch(r"\D+|-\d+", name) and counts[name] > 1]
        is_series = len({re.sub(r"\d+", "0", identity(x)) for x in set(names) - set(odd)}) == 1
    else:  # "control" may well stand beside "level 1" and "level 2"
        odd = [name for name in find_words(names) if name.replace(" ", "").isalpha()]
        is_series = odd == find_words(names)
    if is_series and 0 < len(odd) <= 2 and len(odd) < len(names) / 2:
        yield (
            f"each {role} is numbered, except {' and '.join(map(repr, odd))}. Does that mean that "
            f"the {role} is not known?"
        )


def _ties(names: list[str], role: str) -> Iterator[str]:
    """Names that are made of other names, as where raters did not agree."""

    def key(text: str) -> str:
        return identity(text.strip("[]()'\" "))

    known = set(map(key, names))
    ties = [
        name
        for name in find_words(names)
        if any(
            len(parts := set(map(key, re.split(joiner, name))) - {""}) > 1 and parts <= known
            for joiner in _JOINERS
        )
    ]
    if ties and role != "speaker":  # anna-marie is not anna and marie
        yield f"are these ties between one {role} and another: {', '.join(map(repr, ties[:5]))}?"
