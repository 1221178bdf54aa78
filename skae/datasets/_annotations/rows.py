"""From tiers to a listing: a row for each mark, with its recording's times and who is speaking."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from skae._utils.cells import identity
from skae._utils.wording import some_of
from skae.datasets._annotations.find import distance
from skae.datasets._annotations.tier import (
    Annotation,
    Mark,
    Tier,
    evident_tier,
    label_tiers,
    speaker_tiers,
)
from skae.datasets._check import SLACK, length_of
from skae.datasets._files import files_in, fold, is_recording
from skae.datasets._folder import fields_of
from skae.datasets._listing import Listing
from skae.datasets._options import LoadOptions
from skae.datasets._spelling import without_gaps


class _MismatchError(ValueError):
    """An annotation cannot be laid on a recording."""


def list_marks(folder: Path, annotations: list[Annotation], options: LoadOptions) -> Listing:
    """A row for each mark of the chosen tier, by recording and time."""
    name = options.tier or evident_tier(folder, annotations)
    having = [file for file in annotations if label_tiers(file, name)]
    paired, file_faults = pair(folder, annotations, having, name, options)
    rows, places, marks = [], [], []
    for recording, (file, offset) in sorted(paired.items()):
        where = os.path.relpath(file.path, folder)
        for mark, speaker in sorted(_spoken(file, name, options), key=lambda x: x[0].start):
            times = [round(x + offset, 9) if offset else x for x in mark[:2]]
            rows.append((recording, mark.text, speaker, *([math.nan] * 2 if mark.fault else times)))
            places.append(f"{where}, {mark.start:.2f} to {mark.end:.2f} s")
            marks.append(mark)
    table = pd.DataFrame(rows, columns=["path", "label", "speaker", "start", "end"])
    origins = {"label": f"the tier {name!r}", "speaker": "the annotation files"}
    listing = Listing(folder, table, places, "annotations", {}, origins, file_faults)
    if not rows:
        listing.refuse_faults()
        raise ValueError(f"{folder}: nothing is marked on the tier {name!r}.")
    if any(mark.channel for mark in marks):
        table["channel"] = pd.Series([mark.channel or "" for mark in marks], dtype=object)
    for row, mark in enumerate(marks):
        if mark.fault:
            listing.add_fault(row, mark.fault)
    return listing


def without_unlabelled(listing: Listing, options: LoadOptions) -> pd.DataFrame:
    """Annotators mark more than they label, so a stretch without a label is no fault."""
    labels = listing.table["label"]
    is_labelled = without_gaps(labels, options.as_written) != ""
    if marks := [text for text in labels[~is_labelled] if text]:
        warnings.warn(
            f"{listing.source}: {len(marks)} stretches have no label but a mark such as "
            f"{marks[0]!r}, and are left out.",
            stacklevel=2,
        )
    return listing.table[is_labelled]


def pair(
    folder: Path, files: list[Annotation], having: list[Annotation], name: str, options: LoadOptions
) -> tuple[dict[Path, tuple[Annotation, float]], list[str]]:
    """For each recording the one file `having` the tier, and its offset; and the others' faults."""
    covered = {*having, *(recording for file in having for recording in file.recordings)}
    faults = [
        f"{os.path.relpath(file.path, folder)}: no tier {name!r} among "
        f"{[tier.name for tier in file.tiers]}"
        for file in files
        if covered.isdisjoint([file, *file.recordings])
    ]
    paired: dict[Path, tuple[Annotation, float]] = {}
    pattern = options.pattern if options.read_labels else None
    for file, own in zip(having, _own_recordings(folder, having, pattern), strict=True):
        if not own and options.allow_missing:
            warnings.warn(f"{file.path}: it has no recording, and is left out.", stacklevel=2)
            continue
        try:
            if (recording := _the_recording(folder, file, own)) in paired:
                first = os.path.relpath(paired[recording][0].path, folder)
                raise _MismatchError(f"{first} marks the same recording; keep one")
            paired[recording] = file, _offset_in(recording, file)
        except _MismatchError as fault:
            faults.append(f"{os.path.relpath(file.path, folder)}: {fault}")
    return paired, faults


def _own_recordings(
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
            nearest[suffix] = min(nearest[suffix], distance(file.path, recording))
            served[file.path.parent].add(recording.parent)
    has_sound = cache(lambda folder: any(map(is_recording, files_in(folder))))

    def is_own(path: Path, recording: Path) -> bool:
        apart = distance(path, recording)
        if apart and (apart > nearest[path.suffix.lower()] or has_sound(path.parent)):
            return False
        if not pattern or len(served[path.parent]) > 1:
            return True
        here, there = (
            fields_of(folder, x, pattern) for x in (path.with_name(recording.name), recording)
        )
        return not (here and there) or all(identity(here[x]) == identity(there[x]) for x in here)

    return [[x for x in file.recordings if is_own(file.path, x)] for file in annotations]


def _the_recording(folder: Path, file: Annotation, own: Sequence[Path]) -> Path:
    if len(own) == 1:
        return own[0]
    names = some_of([os.path.relpath(x, folder) for x in own or file.recordings], most=3)
    if own:
        raise _MismatchError(f"it could be about {names}")
    if names:
        raise _MismatchError(
            f"its own recording is missing; if that is {names}, put the two in one folder"
        )
    name = "of the same name" if file.subject == file.path.stem else f"called {file.subject}"
    raise _MismatchError(f"there is no recording {name}")


def _offset_in(recording: Path, file: Annotation) -> float:
    """The seconds to add to an annotation's times, to get the recording's."""
    if file.domain:
        return _offset_of_domain(recording, file.path, *file.domain)
    links = (
        [x for x in file.links if fold(x.name) == fold(recording.name)]
        or [x for x in file.links if fold(Path(x.name).stem) == fold(recording.stem)]
        or file.links
    )
    if len({link.offset for link in links}) > 1:
        raise _MismatchError(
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
        raise _MismatchError(doubt)
    warnings.warn(f"{path}: {doubt}. Was the recording cut since?", stacklevel=2)
    return 0.0


def _spoken(file: Annotation, name: str, options: LoadOptions) -> Iterator[tuple[Mark, str]]:
    """The marks of a tier, each with its speaker."""
    is_ignored = options.speaker_column is False
    tiers = [] if is_ignored else speaker_tiers(file, options.speaker_tier)
    voices = sorted(mark for tier in tiers for mark in tier.marks if not mark.fault)
    for tier in label_tiers(file, name):
        if tier in tiers:
            yield from ((mark, mark.text) for mark in tier.marks)
        elif voices or options.speaker_tier:
            yield from _with_voices(tier, voices)
        else:
            yield from ((mark, "" if is_ignored else tier.participant) for mark in tier.marks)


def _with_voices(tier: Tier, voices: list[Mark]) -> Iterator[tuple[Mark, str]]:
    """One pass over both series, in order of time."""
    waiting = voices[::-1]
    under_way: list[Mark] = []
    yield from ((mark, "") for mark in tier.marks if mark.fault)
    for mark in sorted(mark for mark in tier.marks if not mark.fault):
        while waiting and waiting[-1].start < mark.end:
            under_way.append(waiting.pop())
        under_way = [voice for voice in under_way if voice.end > mark.start]
        yield mark, _who(under_way, mark)


def _who(voices: list[Mark], mark: Mark) -> str:
    """The one speaker who speaks for most of a stretch, and for longer than any other."""
    shares: dict[str, float] = defaultdict(float)
    for voice in voices:
        shares[voice.text] += max(0, min(mark.end, voice.end) - max(mark.start, voice.start))
    longest, half = max(shares.values(), default=0), (mark.end - mark.start) / 2
    speakers = [name for name, share in shares.items() if share == longest > half]
    return speakers[0] if len(speakers) == 1 else ""
