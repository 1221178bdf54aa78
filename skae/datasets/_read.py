"""The one loader: from sheets, folders, annotation files and recordings to a corpus."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.options import OptionError
from skae._utils.speakers import one_id_each
from skae._utils.wording import some_of
from skae.datasets._annotations.find import FORMATS, AnnotationFinder, is_annotation, not_marked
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
    with_warnings,
)
from skae.datasets._files import existing, folder_of, list_recordings, unread_in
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

    def read(self, source: Path) -> Corpus:
        options = self.options
        if options.tier or options.voice or source.suffix.lower() in (*SHEET_SUFFIXES, *FORMATS):
            existing(source)  # a plain recording that is missing is reported with the unusable ones
        if listing := self._sheet(source):
            return self._from_sheet(source, listing)
        top = source.absolute() if options.read_labels else source
        recordings = list_recordings(top) if source.is_dir() else []
        if self._is_marked(source, recordings):
            return self._from_marks(source, self.finder.of(source), recordings, options)
        if is_annotation(source):  # it has the marks of a voice, and stands for its recordings
            if not (recordings := [x for file in self.finder.of(source) for x in file.recordings]):
                raise ValueError(f"{source}: there is no recording of the same name.")
        elif not source.is_dir():
            recordings = [source]
        return self._from_names(source, recordings)

    def _sheet(self, source: Path) -> Listing | None:
        """The sheet that `source` is; or, if labels are looked for, the one that it holds."""
        options = self.options
        if not options.read_labels:
            return read_sheet(source, options) if source.suffix.lower() in SHEET_SUFFIXES else None
        if not (source.is_dir() or is_annotation(source)):
            if options.pattern:
                raise ValueError(f"{source}: a pattern describes a folder, but this is a file.")
            try:
                return read_sheet(source, options)
            except NoHeaderError as error:
                raise ValueError(f"{error}{self._advice()}") from None
        named = [x for role, x in options.wanted.items() if x and role not in options.elsewhere]
        may_hold_one = not options.pattern and (named or not options.names_tiers)
        listing = find_sheet(source, options) if source.is_dir() and may_hold_one else None
        if listing or not named:
            return listing
        if self.people:
            raise ValueError(f"There is no column {named[0]!r}: {self.people.describe()}")
        raise ValueError(
            f"{source}: the columns {named} were named, but no sheet is being read. For a sheet of "
            "people, give `participants`."
        )

    def _is_marked(self, source: Path, recordings: list[Path]) -> bool:
        """Whether the rows are the stretches in annotation files, rather than whole recordings."""
        options = self.options
        if options.names_tiers or options.marked_only:
            return True
        if options.voice and options.read_labels and not source.is_dir():
            raise ValueError(f"{source}: with `voice`, give the folder or a sheet of recordings.")
        if not source.is_dir():
            return source.suffix.lower() in FORMATS and not options.voice
        if options.voice or "{label" in (options.pattern or "") or not options.read_labels:
            return False
        found = list(filter(is_relevant, self.finder.of(source)))
        if not found or options.pattern or not are_label_folders(source, recordings):
            return bool(found)
        if len(found) < len(recordings) / 2:  # a few clips that somebody looked into
            return False
        if has_label_tier(found):
            return True
        raise ValueError(
            f"{source}: are the labels the folders' names, or in the annotation files? Give the "
            "pattern '{label}/*' for the first; for the second, name the tier, or give a pattern "
            "such as '{speaker}/*'."
        )

    def _from_sheet(self, source: Path, listing: Listing) -> Corpus:
        """Its rows; or, with a tier, the stretches that are marked in the recordings it lists."""
        options, sheet = self.options, listing.source
        apply_pattern(listing, source, options)
        listed = replace(self._checked(listing), sheet=sheet)
        if source.is_dir():
            why = f"{sheet.name} leaves out"
            listed = _naming_unused(listed, source, list_recordings(source), why)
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
        has_marks = options.tier or any(map(is_relevant, found))
        if not (has_marks or options.read_labels) and is_annotation(source):
            options = replace(options, tier="predicted")  # one of our own files was asked for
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
        corpus = replace(corpus, annotations=tuple(dict.fromkeys(x.path for x in annotations)))
        return _naming_unused(corpus, source, recordings, "nothing is marked in")

    def _from_names(self, source: Path, recordings: list[Path]) -> Corpus:
        options = self.options
        try:
            listing = list_names(source, recordings, options)
        except ValueError as error:
            advice = unread_in(source) + self._advice() if options.needs_labels else ""
            raise ValueError(f"{error}{advice}") from None
        if "label" in options.elsewhere and "label" in listing.table:
            self._give_way(listing, "the names")
        return self._checked(listing)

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


def _naming_unused(corpus: Corpus, source: Path, recordings: list[Path], why: str) -> Corpus:
    # The same name with another extension is the video that the sound was taken from.
    used = {path.resolve().with_suffix("") for path in set(corpus.table["path"])}
    if not (left := [path for path in recordings if path.resolve().with_suffix("") not in used]):
        return corpus
    names = some_of([os.path.relpath(path, folder_of(source)) for path in left], most=10)
    said = f"{why} {len(left)} of the {len(recordings)} recordings here: {names}"
    return with_warnings(corpus, source, said)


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
