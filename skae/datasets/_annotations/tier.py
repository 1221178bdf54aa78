"""What the formats have in common, and which of a file's tiers is meant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skae.datasets._files import fold

_LABEL_TIERS = {"emotion", "emotions", "label", "labels"}
_SPEAKER_TIERS = {"speaker", "speakers"}
_REMARKS = ("comment", "comments", "note", "notes", "text", "transcript", "transcription")
#: What forced aligners put beside cut clips. It is read only if it is asked for, as ours is.
_ALIGNMENTS = ("words", "phones", "word", "phone", "ort-mau", "kan-mau", "mau")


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


def is_relevant(file: Annotation, name: str | None = None) -> bool:
    """Whether it holds the tier that was named, or any that somebody marked."""
    return bool(marked_by_people(file) or (name and _answering(file, name)))


def has_label_tier(annotations: list[Annotation], name: str | None = None) -> bool:
    """Whether any tier, or any of this name, is called as labels are."""
    tiers = (x for file in annotations for x in (_answering(file, name) if name else file.tiers))
    return any(_kind(tier) in _LABEL_TIERS for tier in tiers)


def is_about_speech(tier: Tier) -> bool:
    """Whether its name shows that it is no person's."""
    return _kind(tier) in _LABEL_TIERS or _kind(tier) in _REMARKS


def label_tiers(file: Annotation, name: str) -> list[Tier]:
    """Audacity's one track has no name, so any name means it."""
    if _is_nameless(file) and not is_ours(name):
        return marked_by_people(file)
    return named_tiers(file, name)


def speaker_tiers(file: Annotation, name: str | None) -> list[Tier]:
    tiers = [
        tier for x in ([name] if name else sorted(_SPEAKER_TIERS)) for tier in named_tiers(file, x)
    ]
    if name and not tiers:
        raise ValueError(
            f"{file.path}: there is no tier {name!r} of speakers among "
            f"{[tier.name for tier in file.tiers]}."
        )
    return tiers


def evident_tier(folder: Path, annotations: list[Annotation]) -> str:
    """The one that is called as labels are; or else the only one, not counting the speakers'."""
    tiers = [tier for file in annotations for tier in marked_by_people(file)]
    named = [x for file in annotations if not _is_nameless(file) for x in marked_by_people(file)]
    kinds, all_kinds = (set(map(_kind, x)) for x in (named, tiers))
    likely = kinds & _LABEL_TIERS or kinds - _SPEAKER_TIERS or all_kinds - _SPEAKER_TIERS or kinds
    if len(likely) == 1:
        return likely.pop()
    raise ValueError(
        f"{folder}: which of the tiers {sorted({tier.name for tier in tiers})} is to be used? "
        "Name the tier; or, if it marks only a few of a person's turns, give it as `voice`."
    )


def _is_nameless(file: Annotation) -> bool:
    return file.path.suffix.lower() == ".txt"


def _kind(tier: Tier) -> str:
    """In ELAN it is usual to give each person a tier of each kind: emotion@CHI, emotion@MOT."""
    return fold(tier.name).partition("@")[0]


def _answering(file: Annotation, name: str) -> list[Tier]:
    """The tiers of this name or kind, or the turns of this speaker; "name#2" is the second."""
    name = fold(name)
    found = [x for x in file.tiers if name == _kind(x) or fold(x.name) in (name, f"speaker@{name}")]
    if not found and (numbered := re.fullmatch(r"(.+)#([1-9]\d*)", name)):
        return _answering(file, numbered[1])[int(numbered[2]) - 1 :][:1]
    return found


def named_tiers(file: Annotation, name: str) -> list[Tier]:
    """Praat lets two tiers have one name, as when two coders' grids are merged."""
    tiers = _answering(file, name)
    for twin, count in Counter(fold(tier.name) for tier in tiers if tier.marks).items():
        if count > 1:
            raise ValueError(
                f"{file.path}: which of the {count} tiers called {twin!r} is meant? Name the tier "
                f"'{twin}#1' for the first, or '{twin}#2' for the second."
            )
    return tiers


def marked_by_people(file: Annotation) -> list[Tier]:
    return [x for x in file.tiers if x.marks and not (is_ours(_kind(x)) or _kind(x) in _ALIGNMENTS)]
