"""From tiers to rows: a row for each mark, with its recording's times and who is speaking."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from skae.datasets._annotations.choose import evident_tier, label_tiers, speaker_tiers
from skae.datasets._annotations.pairs import MismatchError, offset_in, own_recordings, the_recording
from skae.datasets._annotations.tier import Annotation, Mark, Tier
from skae.datasets._corpus import Corpus
from skae.datasets._folder import match_pattern
from skae.datasets._table.check import Check
from skae.datasets._table.listing import Listing


@dataclass(frozen=True)
class TierReader:
    check: Check
    tier: str | None = None
    #: A name, None to recognise one, or False for no speakers.
    speaker_tier: str | bool | None = None
    pattern: str | None = None

    def read_corpus(self, folder: Path, annotations: list[Annotation], has_labels: bool) -> Corpus:
        """Unless the marks have labels, whatever is written on them is ignored."""
        check = self.check if has_labels else replace(self.check, allow_unlabelled=True)
        listing = self.read_rows(folder, annotations)
        table = listing.table if has_labels else listing.table.assign(label="")
        tier = self.tier or evident_tier(folder, annotations)
        origins = {"label": f"the tier {tier!r}", "speaker": "the annotation files"}
        if self.pattern:
            paths = list(dict.fromkeys(table["path"]))
            fields = match_pattern(folder, paths, self.pattern, False).set_index("path")
            fields = fields.drop(columns=["speaker"] * bool(self.speaker_tier), errors="ignore")
            table = table.assign(**{x: table["path"].map(fields[x].to_dict()) for x in fields})
            origins |= dict.fromkeys(fields, f"the pattern {self.pattern!r}")
        if not check.allow_unlabelled:
            table = self._labelled(folder, table)
        if self.speaker_tier is False or not (self.speaker_tier or table["speaker"].any()):
            table = table.drop(columns="speaker")
        listing.table = table
        files = tuple(dict.fromkeys(x.path for x in annotations))
        return replace(check.corpus(listing), annotations=files, origins=origins)

    def read_rows(self, folder: Path, annotations: list[Annotation]) -> Listing:
        """A row for each mark of the chosen tier, by recording and time."""
        name = self.tier or evident_tier(folder, annotations)
        having = [file for file in annotations if label_tiers(file, name)]
        paired, file_faults = self.pair(folder, annotations, having, name)
        rows, places, marks = [], [], []
        for recording, (file, offset) in sorted(paired.items(), key=lambda pair: pair[0]):
            where = os.path.relpath(file.path, folder)
            for mark, speaker in sorted(self._spoken(file, name), key=lambda x: x[0].start):
                start, end = (round(x + offset, 9) if offset else x for x in mark[:2])
                rows.append((recording, mark.text, speaker, start, end))
                places.append(f"{where}, {mark.start:.2f} to {mark.end:.2f} s")
                marks.append(mark)
        table = pd.DataFrame(rows, columns=["path", "label", "speaker", "start", "end"])
        listing = Listing(folder, table, dict(enumerate(places)), "annotations", file_faults)
        if not rows:
            listing.refuse_faults()
            raise ValueError(f"{folder}: nothing is marked on the tier {name!r}.")
        if any(mark.channel for mark in marks):
            table["channel"] = pd.Series([mark.channel or "" for mark in marks], dtype=object)
        for row, mark in enumerate(marks):
            if mark.fault:
                listing.add_fault(row, mark.fault)
                table.loc[row, ["start", "end"]] = float("nan")
        return listing

    def _labelled(self, folder: Path, table: pd.DataFrame) -> pd.DataFrame:
        """Annotators mark more than they label, so a stretch without a label is no fault."""
        is_labelled = self.check.without_gaps(table["label"]) != ""
        if marks := [text for text in table["label"][~is_labelled] if text]:
            warnings.warn(
                f"{folder}: {len(marks)} stretches have no label but a mark such as {marks[0]!r}, "
                "and are left out.",
                stacklevel=2,
            )
        return table[is_labelled]

    def pair(
        self, folder: Path, annotations: list[Annotation], having: list[Annotation], name: str
    ) -> tuple[dict[Path, tuple[Annotation, float]], list[str]]:
        """For each recording the one file that has the tier, and its offset; and others' faults."""
        covered = {recording for file in having for recording in file.recordings}
        faults = [
            f"{os.path.relpath(file.path, folder)}: no tier {name!r} among "
            f"{[tier.name for tier in file.tiers]}"
            for file in annotations
            if file not in having and covered.isdisjoint(file.recordings)
        ]
        paired: dict[Path, tuple[Annotation, float]] = {}
        for file, own in zip(having, own_recordings(folder, having, self.pattern), strict=True):
            if not own and self.check.allow_missing:
                warnings.warn(f"{file.path}: it has no recording, and is left out.", stacklevel=2)
                continue
            try:
                if (recording := the_recording(folder, file, own)) in paired:
                    first = os.path.relpath(paired[recording][0].path, folder)
                    raise MismatchError(f"{first} marks the same recording; keep one")
                paired[recording] = file, offset_in(recording, file)
            except MismatchError as fault:
                faults.append(f"{os.path.relpath(file.path, folder)}: {fault}")
        return paired, faults

    def _spoken(self, file: Annotation, name: str) -> Iterator[tuple[Mark, str]]:
        """The marks of a tier, each with its speaker."""
        wanted = self.speaker_tier
        tiers = [] if wanted is False else speaker_tiers(file, str(wanted) if wanted else None)
        voices = sorted(mark for tier in tiers for mark in tier.marks if not mark.fault)
        for tier in label_tiers(file, name):
            if tier in tiers:
                yield from ((mark, mark.text) for mark in tier.marks)
            elif voices or wanted:
                yield from _with_voices(tier, voices)
            else:
                yield from ((mark, tier.participant) for mark in tier.marks)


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
