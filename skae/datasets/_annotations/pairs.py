"""Which annotation belongs to which recording, and at which of its times."""

import math
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from skae._utils.cells import identity
from skae.datasets._annotations import audacity, elan, rttm, textgrid
from skae.datasets._annotations.tier import Annotation, Mark
from skae.datasets._files import fold, is_recording, some_of
from skae.datasets._folder import fields_of
from skae.datasets._table.stretches import SLACK, length_of

_READERS = {
    ".textgrid": textgrid.read,
    ".eaf": elan.read,
    ".txt": audacity.read,
    ".rttm": rttm.read,
}
#: The formats that name their recordings, so that a file may have any name itself.
_LINKING = (".eaf", ".rttm")


class MismatchError(ValueError):
    """An annotation cannot be laid on a recording."""


def is_annotation(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _READERS and path.is_file() and (suffix != ".txt" or audacity.is_labels(path))


def may_be_about(path: Path, recording: Path) -> bool:
    return path.suffix.lower() in _LINKING or fold(recording.stem) in _stems(path.stem)


def read_annotations(
    paths: Iterable[Path], files: Iterable[Path], encoding: str | None
) -> list[Annotation]:
    """Read `paths`, and look for their recordings among `files`."""
    by_name = defaultdict(list)
    for file in filter(is_recording, files):
        by_name[fold(file.stem)].append(file)
    return [
        _without_padding(replace(annotation, recordings=_find(annotation, by_name)))
        for path in paths
        for annotation in _READERS[path.suffix.lower()](path, encoding)
    ]


def own_recordings(
    folder: Path, annotations: list[Annotation], pattern: str | None
) -> list[Sequence[Path]]:
    """Each one's recordings, less those in another folder that only happen to have its name.

    Annotations may be kept apart from the recordings. But ``anna/visit.txt`` is not about
    ``ben/visit.wav`` if others lie nearer to theirs, if Anna's folder has recordings too, or if
    the pattern makes that folder hers.
    """
    nearest: dict[str, float] = defaultdict(lambda: math.inf)
    served = defaultdict(set)
    for file in annotations:
        for recording in file.recordings:
            suffix = file.path.suffix.lower()
            nearest[suffix] = min(nearest[suffix], _distance(file.path, recording))
            served[file.path.parent].add(recording.parent)
    has_sound = {x: any(is_recording(y) and y.is_file() for y in x.iterdir()) for x in served}

    def is_own(path: Path, recording: Path) -> bool:
        allowed = 0 if has_sound[path.parent] else nearest[path.suffix.lower()]
        if _distance(path, recording) > allowed:
            return False
        if not pattern or len(served[path.parent]) > 1:
            return True
        here, there = (
            fields_of(folder, x, pattern) for x in (path.with_name(recording.name), recording)
        )
        return not (here and there) or all(identity(here[x]) == identity(there[x]) for x in here)

    return [[x for x in file.recordings if is_own(file.path, x)] for file in annotations]


def the_recording(folder: Path, file: Annotation, own: Sequence[Path]) -> Path:
    if len(own) > 1:
        raise MismatchError(f"it could be about {some_of(own, folder)}")
    if not own and file.recordings:
        raise MismatchError(
            f"its own recording is missing; if that is {some_of(file.recordings, folder)}, put "
            "the two in one folder"
        )
    if not own:
        name = "of the same name" if file.subject == file.path.stem else f"called {file.subject}"
        raise MismatchError(f"there is no recording {name}")
    return own[0]


def offset_in(recording: Path, file: Annotation) -> float:
    """The seconds to add to an annotation's times, to get the recording's."""
    if file.domain:
        return _offset_of_domain(recording, file.path, *file.domain)
    links = (
        [x for x in file.links if fold(x.name) == fold(recording.name)]
        or [x for x in file.links if fold(Path(x.name).stem) == fold(recording.stem)]
        or file.links
    )
    if len({link.offset for link in links}) > 1:
        raise MismatchError(
            f"it links {' and '.join(link.name for link in links)} at different offsets; give "
            f"{recording.name} the name of the one that it is"
        )
    return links[0].offset if links else 0.0


def _offset_of_domain(recording: Path, path: Path, start: float, end: float) -> float:
    """Praat keeps the times of a part that it extracts, but a sound file always starts at 0."""
    seconds = length_of(recording)
    if abs(end - start - seconds) <= SLACK:
        return -start
    if start >= -SLACK and end <= seconds + SLACK:
        return 0.0
    doubt = f"it runs from {start:g} to {end:g} s, but {recording.name} from 0 to {seconds:.2f} s"
    if abs(start) > SLACK:
        raise MismatchError(doubt)
    warnings.warn(f"{path}: {doubt}. Was the recording cut since?", stacklevel=2)
    return 0.0


def _without_padding(file: Annotation) -> Annotation:
    if not file.padding or len(file.recordings) != 1:
        return file
    end = length_of(file.recordings[0])

    def cut(marks: list[Mark]) -> list[Mark]:
        late = {x for x in marks if end < x.end <= end + file.padding}
        return [
            x._replace(end=end) if x in late else x for x in marks if x.start < end or x not in late
        ]

    return replace(file, tiers=[tier._replace(marks=cut(tier.marks)) for tier in file.tiers])


def _stems(name: str) -> list[str]:
    """What the recording may be called, less its extension; likeliest first."""
    return [
        fold(x) for x in (name, os.path.splitext(name)[0], re.sub(r"(?i)[ _.-]labels?$", "", name))
    ]


def _find(file: Annotation, by_name: dict[str, list[Path]]) -> list[Path]:
    names = _stems(file.subject) + [stem for link in file.links for stem in _stems(link.name)]
    found = [path for name in dict.fromkeys(names) for path in by_name.get(name, ())]
    # The nearest comes first, then the likeliest name, then a wav before the video it came from.
    ranks = [
        (
            _distance(file.path, path),
            path.parent != file.path.parent,
            names.index(fold(path.stem)),
            path.suffix.lower() != ".wav",
        )
        for path in found
    ]
    best = min(ranks, default=None)
    return [path for path, rank in zip(found, ranks, strict=True) if rank == best]


def _distance(annotation: Path, recording: Path) -> int:
    """How many of the folders that hold an annotation have no namesake above the recording."""
    common = Path(os.path.commonpath([annotation, recording]))
    ours, theirs = (
        set(map(fold, x.parent.relative_to(common).parts)) for x in (annotation, recording)
    )
    return len(ours - theirs)
