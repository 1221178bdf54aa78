"""Recordings and rows that need no labels: those to label, or to learn from as they are."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skae._utils.cells import one_spelling
from skae.audio import Segment
from skae.datasets._annotations.choose import is_relevant
from skae.datasets._annotations.find import annotations_beside, annotations_of, no_annotations
from skae.datasets._annotations.pairs import is_annotation
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.tier import Annotation
from skae.datasets._annotations.write import ANNOTATION_SUFFIXES
from skae.datasets._corpus import ROLES, Corpus, divide, segments_of, stack_rows, whole_recordings
from skae.datasets._files import existing, folder_of, list_recordings, warn_left_out
from skae.datasets._folder import match_pattern
from skae.datasets._participants import Participants
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.header import NoHeaderError, Wanted
from skae.datasets._sheets.rows import SheetReader
from skae.datasets._table.check import Check
from skae.datasets._voice import VoiceFinder

_LISTINGS = (*SHEET_SUFFIXES, *ANNOTATION_SUFFIXES, ".rttm")


def load_unlabelled(
    sources: Sequence[Path],
    *,
    pattern: str | None = None,
    tier: str | None = None,
    voice: VoiceFinder | None = None,
    speaker_column: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> Corpus:
    """All that recordings, folders, annotation files and sheets hold or list, without labels.

    The rows have speakers if any is known, and ``""`` for the others.
    """
    people = _read_people(participants, speaker_column, encoding)
    parts = []
    for source in sources:
        if voice:
            part = _marked_recordings(existing(source), encoding, speaker_column, people)
        elif tier or source.suffix.lower() in _LISTINGS:
            part = read_marked(existing(source), tier, encoding, speaker_column, people)
        else:
            part = _whole(source)
        part = _with_pattern(part, source, pattern) if pattern else part
        parts.append(voice.keep(part) if voice else part)
    return _joined(parts, people)


def load_turns(sources: Sequence[Path], voice: VoiceFinder) -> Corpus:
    """Everybody's turns in these recordings, with the column "voice"."""
    parts = [
        voice.sort(_marked_recordings(existing(x), voice.encoding, False, None)) for x in sources
    ]
    annotations = tuple(path for part in parts for path in part.annotations)
    return Corpus(pd.concat([x.table for x in parts], ignore_index=True), annotations=annotations)


def load_features(
    sheets: Sequence[Path],
    columns: Sequence[str],
    *,
    speaker_column: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> Corpus:
    """The rows of tables that have these columns, one after another and without labels."""
    people = _read_people(participants, speaker_column, encoding)
    # Named so, a feature takes no role, and the first shows which row is the header.
    wanted = {**_wanted(speaker_column), "path": False, "start": False, "end": False}
    wanted |= {f"feature {at}": name for at, name in enumerate(columns)}
    reader, parts = SheetReader(Check(), wanted, None, encoding, people.roles if people else ()), []
    for sheet in map(existing, sheets):
        try:
            listing = reader.read_rows(sheet, ["feature 0"])
        except NoHeaderError:
            raise ValueError(f"{sheet}: no header has the model's column {columns[0]!r}.") from None
        listing.refuse_faults()
        table = listing.table
        if "speaker" in table:
            table = table.assign(speaker=Check().without_gaps(table["speaker"]))
        parts.append(Corpus(table, sheet, source=sheet))
    return _joined(parts, people)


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
            Check(), _wanted(speaker), None, encoding, people.roles if people else ()
        )
        listed = Corpus(Check().segments(sheets.read_rows(source)), source, source=source)
        if not tier:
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


def _on_tier(
    source: Path,
    recordings: list[Path],
    found: list[Annotation],
    tier: str | None,
    speaker: str | bool | None,
) -> Corpus:
    if not (annotations := [x for x in found if is_relevant(x, tier)]):
        raise no_annotations(source, tier)
    tiers = TierReader(Check(), tier, speaker_tier=False if speaker is False else None)
    table = Check().segments(tiers.read_rows(folder_of(source), annotations))
    warn_left_out(source, recordings, table["path"], "nothing is marked in")
    return Corpus(table, annotations=tuple(x.path for x in annotations), source=source)


def _without_times(listed: Corpus) -> Corpus:
    """A sheet's rows as recordings, if each is a whole one."""
    is_whole = all(x == Segment(x.path) for x in segments_of(listed.table))
    return replace(listed, table=listed.table.drop(columns=["start", "end"] * is_whole))


def _wanted(speaker: str | bool | None) -> Wanted:
    return dict.fromkeys(ROLES) | {"label": False, "category": False, "speaker": speaker}


def _read_people(
    path: str | os.PathLike[str] | None, speaker_column: str | None, encoding: str | None
) -> Participants | None:
    return Participants.read(path, _wanted(speaker_column), None, encoding) if path else None


def _whole(source: Path) -> Corpus:
    if not (paths := list_recordings(source) if source.is_dir() else [source]):
        raise ValueError(f"{source}: there are no recordings in this folder.")
    return Corpus(pd.DataFrame({"path": paths}), source=source)


def _marked_recordings(
    source: Path, encoding: str | None, speaker: str | bool | None, people: Participants | None
) -> Corpus:
    """The whole recordings that `source` is, holds, lists or is about."""
    if source.suffix.lower() in SHEET_SUFFIXES:
        return _without_times(read_marked(source, None, encoding, speaker, people))
    if not is_annotation(source):
        return _whole(source)
    if not (paths := [x for file in annotations_of(source, encoding) for x in file.recordings]):
        raise ValueError(f"{source}: there is no recording of the same name.")
    return Corpus(pd.DataFrame({"path": paths}), source=source)


def _with_pattern(part: Corpus, source: Path, pattern: str) -> Corpus:
    """A pattern starts at a folder, and ends at a recording that was named or listed."""
    depth, by_top = pattern.replace("\\", "/").count("/"), defaultdict(list)
    paths = [path.absolute() for path in part.table["path"]]
    for path in dict.fromkeys(paths):
        by_top[source if source.is_dir() else path.parents[: depth + 1][-1]].append(path)
    fields = pd.concat([match_pattern(top, x, pattern, False) for top, x in by_top.items()])
    if "speaker" not in fields:
        return part
    speaker_of = dict(zip(fields["path"], fields["speaker"], strict=True))
    return replace(part, table=part.table.assign(speaker=[speaker_of[path] for path in paths]))


def _joined(parts: list[Corpus], people: Participants | None) -> Corpus:
    table = stack_rows(part.table for part in parts).assign(label="")
    if any(table.get("speaker", ())):
        table["speaker"] = one_spelling(table["speaker"])
    else:
        table = table.drop(columns="speaker", errors="ignore")
    annotations = tuple(path for part in parts for path in part.annotations)
    left_out = tuple(sentence for part in parts for sentence in part.left_out)
    corpus = replace(parts[0], table=table, annotations=annotations, left_out=left_out)
    return people.join(corpus, Check(allow_unlabelled=True)) if people else corpus
