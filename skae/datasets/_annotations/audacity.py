"""Audacity's labels: a line for each, with its start, its end and its text between tabs.

https://manual.audacityteam.org/man/importing_and_exporting_labels.html
"""

import re
from pathlib import Path

from skae.datasets._annotations.tier import Annotation, Mark, Tier
from skae.datasets._files import decode

_LINE = re.compile(r"(-?\d+(?:[.,]\d+)?)\t(-?\d+(?:[.,]\d+)?)(?:\t(.*))?")
#: The format has no room for a name, so our own labels are known by one more than Audacity's six.
_OUR_DECIMALS = 7


def is_labels(path: Path) -> bool:
    """Whether a text file starts as labels do. Others are transcripts and notes."""
    with path.open("rb") as file:
        start = re.sub(rb"[^\t\n\r -~]", b"", file.read(200)).decode().strip()
    return bool(_LINE.fullmatch(start.splitlines()[0] if start else ""))


def read(path: Path, encoding: str | None) -> list[Annotation]:
    marks, decimals = [], set()
    for number, line in enumerate(decode(path, encoding).splitlines(), 1):
        if not line.strip() or line.startswith("\\"):  # a range of frequencies
            continue
        if not (label := _LINE.fullmatch(line.strip())):
            raise ValueError(
                f"{path}: line {number} is not a start, an end and a label between tabs."
            )
        start, end = (float(time.replace(",", ".")) for time in label.group(1, 2))
        marks.append(Mark(start, end, (label[3] or "").strip()))
        decimals.add(len(label[1].partition(".")[2]))
    name = "predicted" if decimals == {_OUR_DECIMALS} else "Audacity"
    return [Annotation(path, [Tier(name, marks)], path.stem)]


def write(tiers: list[Tier], recording: Path, seconds: float, path: Path) -> str:
    """The labels alone: there is only one track."""
    marks = sorted(mark for tier in tiers if tier.name == "predicted" for mark in tier.marks)
    return "".join(
        f"{a:.{_OUR_DECIMALS}f}\t{b:.{_OUR_DECIMALS}f}\t{text}\n" for a, b, text, *_ in marks
    )
