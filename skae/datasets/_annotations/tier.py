"""What the formats have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Mark(NamedTuple):
    """A stretch in seconds, what was written on it, and perhaps why its times are of no use."""

    start: float
    end: float
    text: str
    fault: str = ""
    #: Counted from 1, or 0 for all of them.
    channel: int = 0


class Tier(NamedTuple):
    name: str
    marks: list[Mark]
    participant: str = ""


class Link(NamedTuple):
    """The name of a file that was annotated, and how far into it the annotation's clock starts."""

    name: str
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Annotation:
    """What a file says about one recording."""

    path: Path
    tiers: list[Tier]
    #: What the recording is likeliest to be called.
    subject: str
    links: Sequence[Link] = ()
    #: When the annotated sound starts and ends, if the format says.
    domain: tuple[float, float] | None = None
    #: The seconds by which a mark may run past the end of the sound, and be cut there.
    padding: float = 0.0
    #: The files that may be that recording, once they have been looked for.
    recordings: Sequence[Path] = ()


def is_ours(name: str) -> bool:
    """Whether we write tiers of this name. They are read only if they are asked for."""
    return name in ("predicted", "probability", "reason") or name.startswith("predicted_")
