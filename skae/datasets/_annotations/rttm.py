"""NIST's RTTM, in which diarisation programs say who speaks when.

A line has a type, a recording, a channel, an onset, a duration, two unused fields, a speaker and
perhaps two more. Programs leave the spaces in the names of the recording and the speaker.
"""

import re
from collections import defaultdict
from pathlib import Path

from skae.datasets._annotations.tier import Annotation, Link, Mark, Tier
from skae.datasets._files import decode

_TIME, _UNUSED = r"-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", r"(?:<NA>|-)"
_TURN = re.compile(
    rf"SPEAKER (.+?) (\S+) ({_TIME}) ({_TIME}) [^\d ]\S* \S+ (.+?)"
    rf"(?: (?:{_UNUSED}|{_TIME}) {_UNUSED}| (?:{_UNUSED}|\d*\.\d+)(?: {_TIME})?)?",
    re.IGNORECASE,
)
#: Seconds. A diariser pads the sound to whole windows, so its last turn may end late.
_PADDING = 2.0


def read(path: Path, encoding: str | None) -> list[Annotation]:
    """One annotation for each recording that is named, with a tier for each speaker."""
    turns: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(decode(path, encoding).splitlines(), 1):
        fields = line.split()
        if not fields or fields[0].upper() != "SPEAKER":  # a comment, or words and noises
            continue
        if not (turn := _TURN.fullmatch(" ".join(fields))):
            raise ValueError(
                f"{path}: line {number} is no turn in RTTM, such as "
                "'SPEAKER visit 1 4.0 1.5 <NA> <NA> child <NA> <NA>'."
            )
        recording, channel, onset, duration, speaker = turn.groups()
        start, end = float(onset), round(float(onset) + float(duration), 9)
        turns[recording][speaker].append(
            Mark(start, end, speaker, channel=int(channel) if channel.isdecimal() else 0)
        )
    return [
        Annotation(
            path,
            _tiers(speakers),
            subject=recording if len(turns) > 1 else path.stem,
            links=[Link(recording)],
            padding=_PADDING,
        )
        for recording, speakers in turns.items()
    ]


def _tiers(speakers: dict[str, list[Mark]]) -> list[Tier]:
    """Programs that hear all channels mixed write 1 throughout, so that alone names no channel."""
    is_mixed = all(mark.channel <= 1 for marks in speakers.values() for mark in marks)
    return [
        Tier(f"speaker@{name}", [x._replace(channel=0) if is_mixed else x for x in marks], name)
        for name, marks in speakers.items()
    ]
