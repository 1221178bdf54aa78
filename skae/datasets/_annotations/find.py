"""The annotation files that belong to a folder or to recordings, or why there are none."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from skae.datasets._annotations.choose import is_relevant
from skae.datasets._annotations.pairs import is_annotation, may_be_about, read_annotations
from skae.datasets._annotations.tier import Annotation
from skae.datasets._files import UNREAD_FORMATS, is_stray, list_files, not_read


class NotMarkedError(ValueError):
    """Nobody has marked anything in these recordings."""


def annotations_of(source: Path, encoding: str | None) -> list[Annotation]:
    """Those in a folder, an annotation file itself, or those beside a recording."""
    source = source.absolute()
    if source.is_dir():
        files = list_files(source)
        return read_annotations(filter(is_annotation, files), files, encoding)
    if is_annotation(source):
        return read_annotations([source], _files_in(source.parent), encoding)
    return annotations_beside([source], encoding)


def annotations_beside(recordings: Iterable[Path], encoding: str | None) -> list[Annotation]:
    by_folder = defaultdict(list)
    for recording in dict.fromkeys(recordings):
        by_folder[recording.parent].append(recording)
    found = []
    for folder, own in by_folder.items():
        files = filter(is_annotation, _files_in(folder))
        paths = [x for x in files if any(may_be_about(x, recording) for recording in own)]
        found += [x for x in read_annotations(paths, own, encoding) if x.recordings]
    return found


def relevant(source: Path, found: Iterable[Annotation], tier: str | None) -> list[Annotation]:
    """Those that hold the tier or somebody's marks, of which there must be one."""
    if not (annotations := [x for x in found if is_relevant(x, tier)]):
        raise no_annotations(source, tier)
    return annotations


def no_annotations(source: Path, tier: str | None) -> ValueError:
    return NotMarkedError(
        f"{source}: there is no TextGrid, ELAN file, RTTM file or file of Audacity labels with "
        f"{f'the tier {tier!r}' if tier else 'marks of your own'}. It must have the same name as "
        f"its recording.{unread_in(source)}"
    )


def unread_in(source: Path) -> str:
    """A line to add to an error, if the labels may be in files of a format that is not read."""
    files = list_files(source) if source.is_dir() else _files_in(source.absolute().parent)
    unread = next((file for file in files if file.suffix.lower() in UNREAD_FORMATS), None)
    return f"\nAs for {unread.name}, {not_read(unread)}" if unread else ""


def _files_in(folder: Path) -> list[Path]:
    return sorted(x for x in folder.glob("*") if x.is_file() and not is_stray(x.name))
