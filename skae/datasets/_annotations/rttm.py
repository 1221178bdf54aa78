"""NIST's RTTM, in which diarisation programs say who speaks when.

A line has a type, a recording, a channel, an onset, a duration, two unused fields and a speaker.
"""

import math
from collections import defaultdict
from pathlib import Path

from skae.datasets._annotations.tier import Annotation, Link, Mark, Tier
from skae.datasets._text import decode


def read(path: Path, encoding: str | None) -> list[Annotation]:
    """One annotation for each recording that is named, with a tier for each speaker."""
    turns: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(decode(path, encoding).splitlines(), 1):
        fields = line.split()
        if not fields or fields[0].upper() != "SPEAKER":  # a comment, or words and noises
            continue
        try:
            recording, _, onset, duration, _, _, speaker = fields[1:8]
            start, end = float(onset), round(float(onset) + float(duration), 9)
            if not math.isfinite(end):
                raise ValueError(end)
        except ValueError:
            raise ValueError(
                f"{path}: line {number} is no turn in RTTM, such as "
                "'SPEAKER visit 1 4.0 1.5 <NA> <NA> child <NA> <NA>'."
            ) from None
        turns[recording][speaker].append(Mark(start, end, speaker))
    return [
        Annotation(
            path,
            [Tier(f"speaker@{name}", sorted(marks), name) for name, marks in speakers.items()],
            subject=recording if len(turns) > 1 else path.stem,
            links=[Link(recording)],
        )
        for recording, speakers in turns.items()
    ]
