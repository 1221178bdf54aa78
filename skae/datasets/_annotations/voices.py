"""For `voice`: which marks of each recording are the turns of which person."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from skae._utils.cells import one_spelling
from skae._utils.typing import Array
from skae.datasets._annotations.find import AnnotationFinder, is_annotation, not_marked
from skae.datasets._annotations.rows import pair
from skae.datasets._annotations.tier import (
    Annotation,
    Mark,
    is_about_speech,
    is_relevant,
    marked_by_people,
    named_tiers,
)
from skae.datasets._corpus import Corpus, is_divided, whole_recordings
from skae.datasets._files import fold, folder_of
from skae.datasets._listing import refuse
from skae.datasets._options import LoadOptions


def with_marks(
    corpus: Corpus, parts: Sequence[Corpus], finder: AnnotationFinder, options: LoadOptions
) -> Corpus:
    """With the `marks` of each recording, which may be none. `parts` are its sources' own rows."""
    for part in parts:
        if not is_divided(part):
            whole_recordings(part, "`voice`")
    wanted = {path.absolute(): path for path in corpus.table["path"]}
    marks: dict[Path, dict[str, Array]] = {}
    files = list(corpus.annotations)
    for part in parts:
        source = part.source or Path()
        own = {x: wanted[x] for x in map(Path.absolute, part.table["path"]) if x in wanted}
        has_files = source.is_dir() or is_annotation(source)
        found = finder.of(source) if has_files else finder.beside(own)
        found = [x for x in found if is_relevant(x, options.voice)]
        marks |= _marks(source, found, own, options)
        files += [x.path for x in found]
    if not marks:
        raise not_marked(corpus.source or Path(), options.voice)
    names = [name for own in marks.values() for name in own]
    spelt = dict(zip(names, one_spelling(names), strict=True))
    # The same name with another extension is the video that the sound was taken from.
    first = {x.with_suffix(""): x for x in reversed([*marks, *wanted.values()])}
    marks = {
        path: {spelt[name]: times for name, times in marks.get(path, {}).items()}
        for path in wanted.values()
        if path in marks or path == first[path.with_suffix("")]
    }
    return replace(corpus, voice=options.voice, marks=marks, annotations=tuple(files))


def _marks(
    source: Path, found: list[Annotation], wanted: Mapping[Path, Path], options: LoadOptions
) -> dict[Path, dict[str, Array]]:
    """Each marked recording's marks, in its own time."""
    folder, voice, marks = folder_of(source), str(options.voice), {}
    ours = [x for x in found if not wanted.keys().isdisjoint(x.recordings)]
    voices = {file: x for file in ours if (x := _voices_in(file, voice, options.tier))}
    paired, faults = pair(folder, ours, list(voices), voice, LoadOptions())
    for recording, (file, offset) in sorted(paired.items()):
        marks[wanted[recording]] = {name: x + offset for name, x in voices[file].items()}
        if len(voices[file]) < 2:
            faults.append(
                f"{os.path.relpath(file.path, folder)}: only {voice!r} is marked. Mark a few turns "
                "of whoever else speaks too, on a tier of their own"
            )
    refuse(source, "annotations", faults)
    return marks


def _voices_in(file: Annotation, name: str, label_tier: str | None) -> dict[str, Array]:
    """The start and end of each person's marks, first those of `name`. Empty if it has none.

    Each person has a tier. Or else they share one, as in Audacity, and the marks bear their names.
    """
    own, labels = named_tiers(file, name), named_tiers(file, label_tier) if label_tier else []
    tiers = [tier for tier in marked_by_people(file) if tier not in labels]
    people: dict[str, list[Mark]] = defaultdict(list)
    if own:
        people[name] = [mark for tier in own for mark in tier.marks]
        for tier in tiers:
            if tier not in own and not is_about_speech(tier):
                people[tier.name.removeprefix("speaker@")] += tier.marks
    elif shared := [x for x in tiers if any(fold(mark.text) == fold(name) for mark in x.marks)]:
        people[name] = []
        for mark in filter(lambda mark: mark.text, shared[0].marks):
            people[name if fold(mark.text) == fold(name) else fold(mark.text)].append(mark)

    voices: dict[str, Array] = {}
    for person, marks in people.items():
        times = np.array([x[:2] for x in marks if not x.fault and x.start < x.end])
        if len(times) and not any(_coincide(times, other) for other in voices.values()):
            voices[person] = times
    return voices if name in voices else {}


def shared_seconds(one: Array, other: Array) -> Array:
    """How long each start and end of `one` overlaps each of `other`."""
    ends = np.minimum.outer(one[:, 1], other[:, 1])
    return (ends - np.maximum.outer(one[:, 0], other[:, 0])).clip(0)


def _coincide(one: Array, other: Array) -> bool:
    """Whether most of either lies in the other, as with a person's words, or a visit's tasks."""
    shared = sum(shared_seconds(mark[None], other).sum() for mark in one)
    return bool(shared > min(np.diff(one).sum(), np.diff(other).sum()) / 2)
