"""Which reader a sheet or a folder calls for."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from skae.datasets._annotations.choose import has_label_tier, is_relevant
from skae.datasets._annotations.find import (
    annotations_beside,
    annotations_of,
    no_annotations,
    relevant,
    unread_in,
)
from skae.datasets._annotations.pairs import is_annotation
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.tier import Annotation
from skae.datasets._corpus import Corpus, divide, whole_recordings
from skae.datasets._files import folder_of, is_stray, list_recordings, warn_left_out
from skae.datasets._folder import are_label_folders, read_folder
from skae.datasets._participants import Participants
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.header import NoHeaderError, Wanted
from skae.datasets._sheets.rows import SheetReader
from skae.datasets._table.check import Check


@dataclass(frozen=True)
class CorpusReader:
    """The fields are the parameters of `load_corpus`."""

    check: Check
    wanted: Wanted
    pattern: str | None
    tier: str | None
    speaker_tier: str | None
    voice: str | None
    people: Participants | None
    worksheet: str | None
    encoding: str | None

    def read(self, source: Path) -> Corpus:
        """The rows before `people` are joined. A `voice` is yet to be found in them."""
        if corpus := self._listed(source):
            return self._divided(source, corpus) if self._has_tiers else corpus
        if (named := self._named_columns) and self.people:
            raise ValueError(f"There is no column {named[0]!r}: {self.people.describe()}")
        if named:
            raise ValueError(
                f"{source}: the columns {named} were named, but no sheet is being read. For a "
                "sheet of people, give `participants`."
            )
        recordings = list_recordings(source.absolute()) if source.is_dir() else []
        if annotations := self._annotations(source, recordings):
            corpus = self._marked(folder_of(source), annotations, self._labels_elsewhere)
            left = warn_left_out(source, recordings, corpus.files, "nothing is marked in")
            return replace(corpus, table=self._without_ignored(corpus.table), left_out=left)
        if self.voice and not (self.tier or source.is_dir()):
            raise ValueError(f"{source}: with `voice`, give the folder or a sheet of recordings.")
        if self._has_tiers or not source.is_dir():
            raise no_annotations(source, self.tier)
        return self._named(source, recordings)

    @property
    def _has_tiers(self) -> bool:
        return bool(self.tier or self.speaker_tier)

    @property
    def _elsewhere(self) -> Collection[str]:
        """The roles that the participants' sheet has a column for."""
        return self.people.roles if self.people else ()

    @property
    def _labels_elsewhere(self) -> bool:
        return "label" in self._elsewhere

    @property
    def _named_columns(self) -> list[str | bool]:
        return [x for role, x in self.wanted.items() if x and role not in self._elsewhere]

    @property
    def _advice(self) -> str:
        """Lines to add to an error, on where else labels may come from."""
        advice = ""
        if self.people:
            advice += f"\nFor labels from a sheet, give `label_column`: {self.people.describe()}"
        if self.voice and not self.tier:
            advice += "\nFor labels from the annotation files, give `tier` too."
        return advice

    def _listed(self, source: Path) -> Corpus | None:
        """From the sheet that `source` is, or from the one in it."""
        needs_labels = not (self._labels_elsewhere or self._has_tiers)
        sheets = SheetReader(
            self.check, self.wanted, self.worksheet, self.encoding, self._elsewhere, needs_labels
        )
        if not (source.is_dir() or is_annotation(source)):
            if self.pattern:
                raise ValueError(f"{source}: a pattern describes a folder, but this is a file.")
            try:
                return sheets.read(source)
            except NoHeaderError as error:
                raise ValueError(f"{error}{self._advice}") from None
        if not source.is_dir() or self.pattern or (self._has_tiers and not self._named_columns):
            return None
        found = {
            file.name: corpus
            for file in sorted(source.iterdir())
            if file.suffix.lower() in SHEET_SUFFIXES and not is_stray(file.name)
            if not (self.people and file.samefile(self.people.path))
            if (corpus := sheets.read_if_listing(file))
        }
        if len(found) > 1:
            raise ValueError(f"{source}: {list(found)} all list recordings; pass the one to use.")
        for name, corpus in found.items():
            left = warn_left_out(
                source, list_recordings(source), corpus.files, f"{name} leaves out"
            )
            return replace(corpus, left_out=left)
        return None

    def _divided(self, source: Path, listed: Corpus) -> Corpus:
        """A sheet with one row a recording, and the stretches that a tier marks in each."""
        recordings = whole_recordings(listed, "`tier`")
        annotations = relevant(source, annotations_beside(recordings, self.encoding), self.tier)
        labels_elsewhere = self._labels_elsewhere or "label" in listed.headers
        has_speakers = "speaker" in listed.table and not self.speaker_tier
        marked = self._marked(folder_of(source), annotations, labels_elsewhere, has_speakers)
        own = [role for role in ("label", "speaker") if any(marked.table.get(role, ()))]
        listed = replace(listed, table=listed.table.drop(columns=own, errors="ignore"))
        left = warn_left_out(source, recordings, marked.files, "nothing is marked in")
        return divide(listed, replace(marked, left_out=left))

    def _annotations(self, source: Path, recordings: list[Path]) -> list[Annotation]:
        """Those that mark the rows."""
        if not self._has_tiers and (self.voice or "{label" in (self.pattern or "")):
            return []
        found = [x for x in annotations_of(source, self.encoding) if is_relevant(x, self.tier)]
        if not found or self.pattern or self._has_tiers:
            return found
        if not are_label_folders(source, recordings):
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

    def _marked(
        self,
        folder: Path,
        annotations: list[Annotation],
        labels_elsewhere: bool,
        speakers_elsewhere: bool = False,
    ) -> Corpus:
        if labels_elsewhere and "{label" in (self.pattern or ""):
            self._refuse_two_labels(folder, "the names")
        if labels_elsewhere and has_label_tier(annotations, self.tier):
            self._refuse_two_labels(folder, "the annotation files")
        has_speakers = self.wanted["speaker"] is not False and not speakers_elsewhere
        tiers = TierReader(self.check, self.tier, has_speakers and self.speaker_tier, self.pattern)
        if not len(corpus := tiers.read_corpus(folder, annotations, not labels_elsewhere)):
            raise ValueError(f"{folder}: none of the marked stretches has a label.{self._advice}")
        return corpus

    def _refuse_two_labels(self, source: Path, other: str) -> None:
        """A sheet's column takes the place of other labels only if it was named."""
        if not self.wanted["label"]:
            raise ValueError(
                f"{source}: are the labels in {other}, or in the sheet's column of labels? For the "
                "first, rename that column. For the second, give its name as `label_column`."
            )

    def _named(self, folder: Path, recordings: list[Path]) -> Corpus:
        """From the names of folders and files."""
        check = replace(self.check, allow_unlabelled=True) if self._labels_elsewhere else self.check
        try:
            listing = read_folder(folder, recordings, self.pattern, check.allow_unlabelled)
        except ValueError as error:
            advice = "" if check.allow_unlabelled else self._advice
            raise ValueError(f"{error}{unread_in(folder)}{advice}") from None
        if self._labels_elsewhere and any(listing.table["label"]):
            self._refuse_two_labels(folder, "the names")
        listing.table = self._without_ignored(listing.table)
        origin = (
            f"the pattern {self.pattern!r}" if self.pattern else "the names of folders and files"
        )
        return replace(check.corpus(listing), origins=dict.fromkeys(listing.table, origin))

    def _without_ignored(self, table: pd.DataFrame) -> pd.DataFrame:
        ignored = [role for role in ("speaker", "category") if self.wanted[role] is False]
        return table.drop(columns=ignored, errors="ignore")
