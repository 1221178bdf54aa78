"""Recordings and rows that need no labels: those to label, or to learn from as they are."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skae._utils.speakers import one_id_each
from skae.datasets._annotations.write import ANNOTATION_SUFFIXES
from skae.datasets._corpus import Corpus, stack_rows
from skae.datasets._files import existing
from skae.datasets._folder import fields_of, match_pattern
from skae.datasets._marked import list_whole, read_marked, read_recordings, without_labels
from skae.datasets._participants import Participants
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.header import NoHeaderError
from skae.datasets._sheets.rows import SheetReader
from skae.datasets._table.check import Check
from skae.datasets._table.codes import empty_codes
from skae.datasets._voice import VoiceFinder

_LISTINGS = (*SHEET_SUFFIXES, *ANNOTATION_SUFFIXES, ".rttm")


def load_unlabelled(
    sources: Sequence[Path],
    *,
    pattern: str | None = None,
    must_fit: bool = True,
    tier: str | None = None,
    voice: VoiceFinder | None = None,
    speaker_column: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> Corpus:
    """All that recordings, folders, annotation files and sheets hold or list, without labels.

    The rows have speakers if any is known, and ``""`` for the others. Unless the names
    `must_fit`, the pattern gives the speakers of those that do.
    """
    people = _read_people(participants, speaker_column, encoding)
    parts = []
    for source in sources:
        if voice and not tier:
            part = read_recordings(existing(source), encoding, speaker_column, people)
        elif tier or source.suffix.lower() in _LISTINGS:
            part = read_marked(existing(source), tier, encoding, speaker_column, people)
        else:
            part = list_whole(source)
        parts.append(_with_pattern(part, source, pattern, must_fit) if pattern else part)
    return _joined(voice.keep(parts) if voice else parts, people)


def load_turns(sources: Sequence[Path], voice: VoiceFinder) -> Corpus:
    """Everybody's turns in these recordings, with the column "voice"."""
    parts = voice.sort([read_recordings(existing(x), voice.encoding, False, None) for x in sources])
    annotations = tuple(path for part in parts for path in part.annotations)
    return Corpus(pd.concat([x.table for x in parts], ignore_index=True), annotations=annotations)


def load_features(
    sheets: Sequence[Path],
    columns: Sequence[str],
    *,
    speaker_column: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    missing_values: str | float | Sequence[float] = (),
    as_written: bool = False,
) -> Corpus:
    """The rows of tables that have these columns, one after another and without labels."""
    people = _read_people(participants, speaker_column, encoding)
    # Named so, a feature takes no role, and the first shows which row is the header.
    wanted = {**without_labels(speaker_column), "path": False, "start": False, "end": False}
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
        parts.append(Corpus(table, sheet, source=sheet, as_written=as_written))
    return empty_codes(_joined(parts, people), missing_values, keep_unlabelled=True)


def _read_people(
    path: str | os.PathLike[str] | None, speaker_column: str | None, encoding: str | None
) -> Participants | None:
    return Participants.read(path, without_labels(speaker_column), None, encoding) if path else None


def _with_pattern(part: Corpus, source: Path, pattern: str, must_fit: bool) -> Corpus:
    """A pattern starts at a folder, and ends at a recording that was named or listed."""
    depth, by_top = pattern.replace("\\", "/").count("/"), defaultdict(list)
    paths = [path.absolute() for path in part.table["path"]]
    for path in dict.fromkeys(paths):
        by_top[source if source.is_dir() else path.parents[: depth + 1][-1]].append(path)
    speaker_of: dict[Path, str] = {}
    for top, below in by_top.items():
        fitting = [x for x in below if must_fit or fields_of(top, x, pattern) is not None]
        if "speaker" in (fields := match_pattern(top, fitting, pattern, False)):
            speaker_of.update(zip(fields["path"], fields["speaker"], strict=True))
    if not speaker_of:
        return part
    table = part.table.assign(speaker=[speaker_of.get(x, "") for x in paths])
    return replace(part, table=table, people=frozenset(speaker_of.values()))


def _joined(parts: list[Corpus], people: Participants | None) -> Corpus:
    table = stack_rows(part.table for part in parts).assign(label="")
    if any(table.get("speaker", ())):
        table["speaker"] = one_id_each(table["speaker"])
    else:
        table = table.drop(columns="speaker", errors="ignore")
    annotations = tuple(path for part in parts for path in part.annotations)
    left_out = tuple(sentence for part in parts for sentence in part.left_out)
    ids = frozenset(name for part in parts for name in part.people)
    corpus = replace(parts[0], table=table, annotations=annotations, left_out=left_out, people=ids)
    return people.join(corpus, Check(allow_unlabelled=True)) if people else corpus
