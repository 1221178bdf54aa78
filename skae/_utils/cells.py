"""What people type into a cell: when it holds nothing, and when two cells mean the same."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

_UNSEEN = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff"))
#: Marks that hold a place; a spreadsheet's errors, which have one form in all its languages; and
#: what R, pandas, databases, Praat and people write, perhaps in brackets.
_MISSING = re.compile(
    r"[?¿؟.\-–—−_/\\ ]*"
    r"|#(?:\D.*[!?]|n[/.]?[a-z]|getting_data)|#{3,}|err:\d+"
    r"|[<(\[_-]* ?(?:n[/.]? ?a\.?|n\.d\.|n/[dk]|nan|nat|null|inf|unk|tbd|missing|blank"
    r"|(?:un|not[ _-]?)(?:known|defined|specified|identified|available|applicable|assigned"
    r"|labell?ed|rated|recorded|reported|given|stated))\?? ?[>)\]_-]*"
)
#: Marks for a gap that are also values of some kind: a sign, initials or a code, and a name.
_ALSO_VALUES = {"-": r"\++", "--": r"\++", "NA": r"[A-Z]{2}", "Nan": r"[A-Z][a-z]+"}
#: What parts words, or a word from a number. A minus sign and what parts two numbers are not.
_SPACER = re.compile(r"(?<=[^\W\d_])(?:[ _]+|[.-])(?=[^\W_])|(?<=\d)(?:[ _]+|[.-])(?=[^\W\d_])")
_LEADING_ZEROS = re.compile(r"(?<!\d)(?<!\d[.,])0+(?=\d)")
_WHOLE_NUMBER = re.compile(r"'?\+?(-?\d+)(?:\.0)?")
_BOUND = re.compile(r"(?i)[>≥]=? ?(\d\d)|(\d\d) ?(?:\+|(?:or|and) (?:older|over|above))")
_INITIALS = {"male": "m", "female": "f"}


def tidy(text: str) -> str:
    """One spelling for text that differs in spaces, unseen marks or the form of its letters."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_UNSEEN).split())


def is_missing(cell: object) -> bool:
    """Whether a cell says that there is no value. The word "none" is an answer, so it does not."""
    return cell is None or bool(_MISSING.fullmatch(tidy(str(cell)).casefold()))


def find_missing(column: Iterable[object]) -> list[bool]:
    """`is_missing` for each cell, but ``-`` beside ``+`` and ``NA`` among initials are values."""
    cells = ["" if cell is None else str(cell).strip() for cell in column]
    gaps = set(filter(is_missing, set(cells)))
    values = set(cells) - gaps
    for mark in gaps & _ALSO_VALUES.keys():
        alike = [value for value in values if re.fullmatch(_ALSO_VALUES[mark], value)]
        if alike and len(alike) >= len(values) / 2:
            gaps.remove(mark)
    return [cell in gaps for cell in cells]


def without_bound(cell: str) -> str:
    """The 89 of 89+ or >89, as the oldest are written so that nobody can be told by their age."""
    return bound[1] or bound[2] if (bound := _BOUND.fullmatch(cell)) else cell


def identity(cell: object) -> str:
    """The key under which two ids, labels or groups are the same.

    Case, spacing and leading zeros make no difference: ``P01``, ``p1`` and ``P_1`` are one, as are
    ``001``, ``1`` and ``1.0``, and ``M`` and ``male``. Signs do: ``a`` and ``a:``, ``1`` and
    ``-1``, ``1.1`` and ``1.10``.
    """
    text = tidy(str(cell)).casefold().replace("−", "-")
    if number := _WHOLE_NUMBER.fullmatch(text):
        text = number[1]
    return _LEADING_ZEROS.sub("", _SPACER.sub("", _INITIALS.get(text, text)))


def person(cell: object) -> str:
    """The key under which two speaker ids are one person. BIDS calls participant 01 "sub-01"."""
    return identity(re.sub(r"(?i)(?<!\S)sub-(?=.)", "", tidy(str(cell))))


def one_spelling(cells: Iterable[str], keys: Iterable[str] | None = None) -> list[str]:
    """Each cell as most of those with its key spell it. By default, the key is its `identity`."""
    cells = list(cells)
    keys = list(map(identity, cells) if keys is None else keys)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, cell in zip(keys, cells, strict=True):
        spellings[key][cell] += 1
    commonest = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    return [commonest[key] for key in keys]
