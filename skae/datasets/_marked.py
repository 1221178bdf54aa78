"""The recordings or stretches that one source holds, lists or marks, whatever their labels."""

import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skae.audio import Segment
from skae.datasets._annotations.choose import is_relevant
from skae.datasets._annotations.find import annotations_beside, annotations_of, relevant
from skae.datasets._annotations.pairs import is_annotation
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.tier import Annotation
from skae.datasets._corpus import ROLES, Corpus, divide, is_divided, segments_of, whole_recordings
from skae.datasets._files import folder_of, list_recordings, warn_left_out
from skae.datasets._participants import Participants
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.header import Wanted
from skae.datasets._sheets.rows import SheetReader
from skae.datasets._table.check import Check


def read_marked(
    source: Path,
    tier: str | None,
    encoding: str | None,
    speaker: str | bool | None,
    people: Participants | None = None,
) -> Corpus:
    """The stretches that a sheet lists or a tier marks. `speaker` is a sheet's column, or False."""
    if source.suffix.lower() in SHEET_SUFFIXES:
        sheets = SheetReader(
            Check(), without_labels(speaker), None, encoding, people.roles if people else ()
        )
        listed = Corpus(Check().segments(sheets.read_rows(source)), source, source=source)
        if tier and is_divided(listed):
            warnings.warn(f"{source}: its own segments are used, not the tier.", stacklevel=2)
        if not tier or is_divided(listed):
            return listed
        recordings = whole_recordings(listed := _without_times(listed), "`tier`")
        found = annotations_beside(recordings, encoding)
        return divide(listed, _on_tier(source, recordings, found, tier, speaker))
    found = annotations_of(source, encoding)
    if not (tier or any(is_relevant(x, None) for x in found)) and is_annotation(source):
        tier = "predicted"  # the file was asked for
    return _on_tier(
        source, list_recordings(source) if source.is_dir() else [], found, tier, speaker
    )


def read_recordings(
    source: Path, encoding: str | None, speaker: str | bool | None, people: Participants | None
) -> Corpus:
    """The whole recordings that `source` is, holds, lists or is about."""
    if source.suffix.lower() in SHEET_SUFFIXES:
        return _without_times(read_marked(source, None, encoding, speaker, people))
    if not is_annotation(source):
        return list_whole(source)
    if not (paths := [x for file in annotations_of(source, encoding) for x in file.recordings]):
        raise ValueError(f"{source}: there is no recording of the same name.")
    return Corpus(pd.DataFrame({"path": paths}), source=source)


def list_whole(source: Path) -> Corpus:
    if not (paths := list_recordings(source) if source.is_dir() else [source]):
        raise ValueError(f"{source}: there are no recordings in this folder.")
    return Corpus(pd.DataFrame({"path": paths}), source=source)


def without_labels(speaker: str | bool | None) -> Wanted:
    return dict.fromkeys(ROLES) | {"label": False, "category": False, "speaker": speaker}


def _on_tier(
    source: Path,
    recordings: list[Path],
    found: list[Annotation],
    tier: str | None,
    speaker: str | bool | None,
) -> Corpus:
    annotations = relevant(source, found, tier)
    tiers = TierReader(Check(), tier, speaker_tier=False if speaker is False else None)
    table = Check().segments(tiers.read_rows(folder_of(source), annotations))
    warn_left_out(source, recordings, table["path"], "nothing is marked in")
    return Corpus(table, annotations=tuple(x.path for x in annotations), source=source)


def _without_times(listed: Corpus) -> Corpus:
    """A sheet's rows as recordings, if each is a whole one."""
    is_whole = all(x == Segment(x.path) for x in segments_of(listed.table))
    return replace(listed, table=listed.table.drop(columns=["start", "end"] * is_whole))
