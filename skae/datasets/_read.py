"""The one loader: from sheets, folders, annotation files and recordings to a corpus."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.options import OptionError
from skae._utils.speakers import one_id_each
from skae.datasets._annotations.find import READERS, AnnotationFinder, is_annotation, not_marked
from skae.datasets._annotations.rows import list_marks, without_unlabelled
from skae.datasets._annotations.tier import Annotation, has_label_tier, is_relevant
from skae.datasets._annotations.voices import with_marks
from skae.datasets._check import check
from skae.datasets._corpus import (
    Corpus,
    divide,
    is_divided,
    stack_rows,
    whole_recordings,
    with_notes,
)
from skae.datasets._files import existing, folder_of, list_recordings, unread_in, warn_left_out
from skae.datasets._folder import apply_pattern, are_label_folders, list_names
from skae.datasets._listing import Listing
from skae.datasets._options import LoadOptions
from skae.datasets._participants import Participants
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.header import NoHeaderError
from skae.datasets._sheets.rows import find_sheet, read_sheet
from skae.datasets._spelling import without_gaps

_NEVER_GAPS = "path", "speaker", "start", "end", "channel"


def read_corpus(sources: Sequence[Path], options: LoadOptions) -> Corpus:
    """The rows of all `sources`, one after another, with the participants' columns.

    No sound is decoded. A `voice` has its marks read, and is yet to be found by `keep_voice`.
    Where no labels are read, each row's is ``""``, as is a speaker who is not known.
    """
    people = Participants(options) if options.participants else None
    options = replace(options, elsewhere=people.headers if people else ())
    reader = _Reader(options, people)
    parts = [replace(reader.read(source), source=source) for source in sources]
    corpus = parts[0] if options.read_labels else _stacked(parts, options)
    corpus = replace(corpus, encoding=options.encoding, as_written=options.as_written)
    corpus = _without_codes(people.join(corpus) if people else corpus, options)
    return with_marks(corpus, parts, reader.finder, options) if options.voice else corpus


class _Reader:
    """Chooses what gives a source's rows: a sheet, the marks on a tier, or the files' names."""

    def __init__(self, options: LoadOptions, people: Participants | None) -> None:
        self.options, self.people = options, people
        self.finder = AnnotationFinder(options.encoding)
        self.labels_elsewhere = "label" in options.elsewhere
        #: The columns that the user named, and that the participants' sheet does not have.
        self.named = [
            x for role, x in options.wanted.items() if x and role not in options.elsewhere
        ]

    def read(self, source: Path) -> Corpus:
        return self._labelled(source) if self.options.read_labels else self._any(source)

    def _labelled(self, source: Path) -> Corpus:
        options = self.options
        if not (source.is_dir() or is_annotation(source)):
            if options.pattern:
                raise ValueError(f"{source}: a pattern describes a folder, but this is a file.")
            try:
                return self._from_sheet(source, read_sheet(source, options))
            except NoHeaderError as error:
                raise ValueError(f"{error}{self._advice()}") from None
        may_have_sheet = not options.pattern and (self.named or not options.names_tiers)
        if source.is_dir() and may_have_sheet and (listing := find_sheet(source, options)):
            return self._from_sheet(source, listing)
        if self.named and self.people:
            raise ValueError(f"There is no column {self.named[0]!r}: {self.people.describe()}")
        if self.named:
            raise ValueError(
                f"{source}: the columns {self.named} were named, but no sheet is being read. For a "
                "sheet of people, give `participants`."
            )
        recordings = list_recordings(source.absolute()) if source.is_dir() else []
        if annotations := self._with_labels(source, recordings):
            return self._from_marks(source, annotations, recordings, options)
        if options.voice and not (options.tier or source.is_dir()):
            raise ValueError(f"{source}: with `voice`, give the folder or a sheet of recordings.")
        if options.names_tiers or not source.is_dir():
            raise not_marked(source, options.tier)
        try:
            listing = list_names(source, recordings, options)
        except ValueError as error:
            advice = "" if options.allow_unlabelled or self.labels_elsewhere else self._advice()
            raise ValueError(f"{error}{unread_in(source)}{advice}") from None
        if self.labels_elsewhere and "label" in listing.table:
            self._give_way(listing, "the names")
        return self._checked(listing)

    def _any(self, source: Path) -> Corpus:
        """All that a source is, holds, lists or marks, whatever its labels."""
        options, suffix = self.options, source.suffix.lower()
        is_marked = options.tier or options.marked_only or (suffix in READERS and not options.voice)
        if is_marked or options.voice or suffix in SHEET_SUFFIXES:
            existing(source)  # a recording that is missing is otherwise reported with the bad ones
        if suffix in SHEET_SUFFIXES:
            return self._from_sheet(source, read_sheet(source, options))
        recordings = list_recordings(source) if source.is_dir() else []
        if is_marked:
            found = self.finder.of(source)
            if is_annotation(source) and not (options.tier or any(map(is_relevant, found))):
                options = replace(options, tier="predicted")  # the file was asked for
            return self._from_marks(source, found, recordings, options)
        if is_annotation(source):
            if not (recordings := [x for file in self.finder.of(source) for x in file.recordings]):
                raise ValueError(f"{source}: there is no recording of the same name.")
        elif not source.is_dir():
            recordings = [source]
        return self._checked(list_names(source, recordings, options))

    def _from_sheet(self, source: Path, listing: Listing) -> Corpus:
        """Its rows; or, with a tier, the stretches that are marked in the recordings it lists."""
        options, sheet = self.options, listing.source
        apply_pattern(listing, source, options)
        listed = replace(self._checked(listing), sheet=sheet)
        if source.is_dir():
            why = f"{sheet.name} leaves out"
            left = warn_left_out(source, list_recordings(source), listed.files, why)
            listed = replace(listed, left_out=left)
        if not options.names_tiers:
            return listed
        if is_divided(listed) and not options.read_labels:
            warnings.warn(f"{source}: its own segments are used, not the tier.", stacklevel=2)
            return listed
        recordings = whole_recordings(listed, "`tier`")
        if "label" in listed.headers:
            options = replace(options, elsewhere=["label"])
        if "speaker" in listed.table and not options.speaker_tier:
            options = replace(options, speaker_column=False)
        found = self.finder.beside(recordings)
        return divide(listed, self._from_marks(source, found, recordings, options))

    def _from_marks(
        self, source: Path, found: list[Annotation], recordings: list[Path], options: LoadOptions
    ) -> Corpus:
        if not (annotations := [x for x in found if is_relevant(x, options.tier)]):
            raise not_marked(source, options.tier)
        listing = list_marks(folder_of(source), annotations, options)
        apply_pattern(listing, source, options)
        if "label" in options.elsewhere:
            is_named = "{label" in (options.pattern or "")
            has_labels = is_named or has_label_tier(annotations, options.tier)
            other = "the names" if is_named else "the annotation files"
            self._give_way(listing, other if has_labels else None)
        elif not options.allow_unlabelled:
            listing.table = without_unlabelled(listing, options)
        if not (options.speaker_tier or listing.table["speaker"].any()):
            del listing.table["speaker"]
        if not (corpus := self._checked(listing)):
            raise ValueError(
                f"{listing.source}: none of the marked stretches has a label.{self._advice()}"
            )
        files = tuple(dict.fromkeys(x.path for x in annotations))
        left = warn_left_out(source, recordings, corpus.table["path"], "nothing is marked in")
        return replace(corpus, annotations=files, left_out=left)

    def _with_labels(self, source: Path, recordings: list[Path]) -> list[Annotation]:
        """The annotations, unless the labels are to come from the names."""
        options = self.options
        if not options.names_tiers and (options.voice or "{label" in (options.pattern or "")):
            return []
        found = [x for x in self.finder.of(source) if is_relevant(x, options.tier)]
        is_settled = not found or options.pattern or options.names_tiers
        if is_settled or not are_label_folders(source, recordings):
            return found
        if len(found) < len(recordings) / 2:  # a few clips that somebody looked into
            return []
        if not has_label_tier(found):
            raise ValueError(
                f"{source}: are the labels the folders' names, or in the annotation files? Give "
                "the pattern '{label}/*' for the first; for the second, name the tier, or give a "
                "pattern such as '{speaker}/*'."
            )
        return found

    def _give_way(self, listing: Listing, labels_in: str | None) -> None:
        """A sheet's column takes the place of other labels only if it was named."""
        if labels_in and not self.options.label_column:
            raise ValueError(
                f"{listing.source}: are the labels in {labels_in}, or in the sheet's column of "
                "labels? For the first, rename that column. For the second, give its name as "
                "`label_column`."
            )
        del listing.table["label"]

    def _checked(self, listing: Listing) -> Corpus:
        options = self.options
        corpus = check(listing, options)
        if "{speaker" not in (options.pattern or "") or options.speaker_tier:
            return corpus
        pattern = options.pattern if options.read_labels else None
        ids = frozenset(corpus.table.get("speaker", ()))
        return replace(corpus, speaker_pattern=pattern, people=ids)

    def _advice(self) -> str:
        """Lines to add to an error, on where else labels may come from."""
        advice = ""
        if self.people:
            advice += f"\nFor labels from a sheet, give `label_column`: {self.people.describe()}"
        if self.options.voice and not self.options.tier:
            advice += "\nFor labels from the annotation files, give `tier` too."
        return advice


def _stacked(parts: list[Corpus], options: LoadOptions) -> Corpus:
    """One corpus without labels, and with speakers only if any is known."""
    table = stack_rows(part.table for part in parts).assign(label="")
    if "speaker" in table:
        table["speaker"] = one_id_each(without_gaps(table["speaker"], options.as_written))
        if not any(table["speaker"]):
            del table["speaker"]
    return replace(
        parts[0],
        table=table,
        annotations=tuple(path for part in parts for path in part.annotations),
        people=frozenset(name for part in parts for name in part.people),
    )


def _without_codes(corpus: Corpus, options: LoadOptions) -> Corpus:
    """With nothing in the cells that hold `missing_values`, and no rows that so lose a role."""
    codes = options.missing_values
    try:
        parts = re.findall("[^, ]+", codes) if isinstance(codes, str) else np.ravel(codes)
        numbers = list(map(float, parts))
    except (TypeError, ValueError):
        raise OptionError(f"`missing_values` takes numbers, as in 999,-9; got {codes!r}.") from None
    if not numbers:
        return corpus
    cells = corpus.table.drop(columns=list(corpus.table.filter(_NEVER_GAPS)))
    plain = cells.replace({",": ".", "−": "-", "^'": ""}, regex=True)
    is_code = plain.apply(pd.to_numeric, errors="coerce").isin(numbers)
    corpus = replace(corpus, table=corpus.table.assign(**cells.mask(is_code, "")))
    needed = ["category"] if options.allow_unlabelled else ["label", "category"]
    if not (is_lost := is_code.filter(needed).any(axis=1)).any():
        return corpus
    said = f"{is_lost.sum()} rows are left out, whose label or category is a code for a gap."
    return with_notes(corpus.select(~is_lost.to_numpy()), said)
