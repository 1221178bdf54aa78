"""The annotation files of a folder or of recordings, and which recording each is about."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from skae.datasets._annotations.audacity import is_labels
from skae.datasets._annotations.tier import Annotation, Mark
from skae.datasets._check import length_of
from skae.datasets._files import files_in, fold, is_recording, list_files, unread_in

#: The module for each extension.
FORMATS = {".textgrid": "textgrid", ".eaf": "elan", ".txt": "audacity", ".rttm": "rttm"}
#: The formats that name their recordings, so that a file may have any name itself.
_LINKING = (".eaf", ".rttm")


class NotMarkedError(ValueError):
    """Nobody has marked anything in these recordings."""


class AnnotationFinder:
    """It reads a file and indexes a folder once, however many of their recordings are asked for."""

    def __init__(self, encoding: str | None) -> None:
        self._read = cache(lambda path: _read(path, encoding))
        self._recordings_in = cache(lambda folder: _by_name(files_in(folder)))
        self._annotations_in, self.of = cache(self._index), cache(self._of)

    def _of(self, source: Path) -> list[Annotation]:
        """Those in a folder, an annotation file itself, or those beside a recording."""
        source = source.absolute()
        if source.is_dir():
            files = list_files(source)
            paths, recordings = list(filter(is_annotation, files)), _by_name(files)
        elif is_annotation(source):
            paths, recordings = [source], self._recordings_in(source.parent)
        else:
            return self.beside([source])
        return [_with_recordings(x, recordings) for path in paths for x in self._read(path)]

    def beside(self, recordings: Iterable[Path]) -> list[Annotation]:
        by_folder, found = defaultdict(list), []
        for recording in dict.fromkeys(x.absolute() for x in recordings):
            by_folder[recording.parent].append(recording)
        for folder, own in by_folder.items():
            by_name, index = _by_name(own), self._annotations_in(folder)
            places = sorted({place for name in by_name for place in index[name]})
            found += [_with_recordings(self._read(path)[at], by_name) for path, at in places]
        return found

    def _index(self, folder: Path) -> dict[str, list[tuple[Path, int]]]:
        """For each name that a recording may have, its annotations: a file, and which in it."""
        index = defaultdict(list)
        for path in filter(is_annotation, files_in(folder)):
            is_linking = path.suffix.lower() in _LINKING
            names = map(_names, self._read(path)) if is_linking else [_stems(path.stem)]
            for at, own in enumerate(names):
                for name in own:
                    index[name].append((path, at))
        return index


def is_annotation(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in FORMATS and path.is_file() and (suffix != ".txt" or is_labels(path))


def format_of(path: Path) -> ModuleType:
    """The module that reads and writes such a file. It is imported only if there is one."""
    return import_module(f"{__package__}.{FORMATS[path.suffix.lower()]}")


def not_marked(source: Path, tier: str | None) -> ValueError:
    return NotMarkedError(
        f"{source}: there is no TextGrid, ELAN file, RTTM file or file of Audacity labels with "
        f"{f'the tier {tier!r}' if tier else 'marks of your own'}. It must have the same name as "
        f"its recording.{unread_in(source)}"
    )


def distance(annotation: Path, recording: Path) -> int:
    """How many of the folders that hold an annotation have no namesake above the recording."""
    common = Path(os.path.commonpath([annotation, recording]))
    ours, theirs = (
        set(map(fold, x.parent.relative_to(common).parts)) for x in (annotation, recording)
    )
    return len(ours - theirs)


def _read(path: Path, encoding: str | None) -> list[Annotation]:
    return format_of(path).read(path, encoding)


def _by_name(files: Iterable[Path]) -> dict[str, list[Path]]:
    by_name = defaultdict(list)
    for file in filter(is_recording, files):
        by_name[fold(file.stem)].append(file)
    return by_name


def _names(file: Annotation) -> list[str]:
    """What its recording may be called, less the extension; likeliest first."""
    names = file.subject, *(link.name for link in file.links)
    return list(dict.fromkeys(stem for name in names for stem in _stems(name)))


def _stems(name: str) -> list[str]:
    stems = name, os.path.splitext(name)[0], re.sub(r"(?i)[ _.-]labels?$", "", name)
    return list(map(fold, stems))


def _with_recordings(file: Annotation, by_name: dict[str, list[Path]]) -> Annotation:
    """The nearest comes first, then the likeliest name, then a wav before the video it is from."""
    found = {path: at for at, name in enumerate(_names(file)) for path in by_name.get(name, ())}
    beside = [path for path in found if path.parent == file.path.parent]
    ranks = {
        path: (distance(file.path, path), found[path], path.suffix.lower() != ".wav")
        for path in beside or found
    }
    best = min(ranks.values(), default=None)
    return _without_padding(replace(file, recordings=[x for x in ranks if ranks[x] == best]))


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
