"""Praat's TextGrids.

Praat's manual, in "TextGrid file formats", defines them as a series of numbers, quoted texts and
flags. All else, such as ``xmin =`` and ``item [1]:``, is comment, so the long form and the short
one are the same series.
"""

import re
from collections import deque
from pathlib import Path

from skae.datasets._annotations.tier import Annotation, Mark, Tier
from skae.datasets._files import decode

_TOKEN = re.compile(r'"[^"]*+(?:""[^"]*+)*+"?|!.*|[^\s="]+')
_VALUE = re.compile(r'["<]|[-+]?\.?\d')
_CHRONOLOGICAL = "Praat chronological TextGrid text file"
#: For each class of tier, how many times an entry has.
_TIMES = {"IntervalTier": 2, "TextTier": 1}


def read(path: Path, encoding: str | None) -> list[Annotation]:
    """The interval tiers, without the empty intervals that lie between what was marked."""
    with path.open("rb") as file:
        if file.read(12) == b"ooBinaryFile":
            raise ValueError(f"{path}: it is binary. In Praat, choose 'Save as text file'.")
    values = _Values(decode(path, encoding))
    try:
        domain, tiers = _chronological(values) if values.text() == _CHRONOLOGICAL else _grid(values)
    except (LookupError, ValueError) as error:
        raise ValueError(f"{path}: it is cut off, damaged, or not a TextGrid.") from error
    intervals = [tier for kind, tier in tiers if kind == "IntervalTier"]
    return [Annotation(path, intervals, path.stem, domain=domain)]


def write(tiers: list[Tier], recording: Path, seconds: float, path: Path) -> str:
    from praatio.utilities import textgrid_io

    limits = {"xmin": 0, "xmax": seconds}
    described = [
        {"class": "IntervalTier", "name": name, "entries": [x[:3] for x in marks], **limits}
        for name, marks, _ in tiers
    ]
    return textgrid_io.getTextgridAsStr({"tiers": described, **limits}, "long_textgrid", True)


class _Values(deque[str]):
    """The values that are still to be read. Taking one of the wrong kind is an error."""

    def __init__(self, text: str) -> None:
        super().__init__(filter(_VALUE.match, _TOKEN.findall(text.replace("\r", "\n"))))

    def number(self) -> float:
        return float(self.popleft())

    def size(self) -> int:
        return int(self.popleft())

    def text(self) -> str:
        if not (token := self.popleft()).startswith('"') or token.count('"') % 2:
            raise ValueError(f"{token} is no text")
        return token[1:-1].replace('""', '"')


_Parsed = tuple[tuple[float, float], list[tuple[str, Tier]]]


def _grid(values: _Values) -> _Parsed:
    """Each tier with its entries, one after another."""
    if values.text() != "TextGrid":
        raise ValueError("it is another of Praat's objects")
    domain, tiers = (values.number(), values.number()), []
    for _ in range(0 if values.popleft() == "<absent>" else values.size()):
        tiers.append(_heading(values))
        for _ in range(values.size()):
            _add_entry(values, *tiers[-1])
    if values:
        raise ValueError("it has more entries than it says")
    return domain, tiers


def _chronological(values: _Values) -> _Parsed:
    """All the tiers' headings, and then entries that start with their tier's number."""
    domain = values.number(), values.number()
    tiers = {number: _heading(values) for number in range(1, values.size() + 1)}
    while values:
        _add_entry(values, *tiers[values.size()])
    return domain, list(tiers.values())


def _heading(values: _Values) -> tuple[str, Tier]:
    kind, name, _, _ = values.text(), values.text(), values.number(), values.number()
    return kind, Tier(name, [])


def _add_entry(values: _Values, kind: str, tier: Tier) -> None:
    times = [values.number() for _ in range(_TIMES[kind])]
    if text := values.text().strip():
        tier.marks.append(Mark(times[0], times[-1], text))
