"""One person's speech in whole recordings, from a few marked turns of each who speaks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from skae._utils.cells import one_spelling
from skae._utils.options import OptionError, notes
from skae._utils.progress import track
from skae._utils.typing import Array
from skae.audio import Heard, Visit, hear_voices, sort_voices
from skae.datasets._annotations.choose import is_relevant
from skae.datasets._annotations.find import annotations_beside, annotations_of, no_annotations
from skae.datasets._annotations.pairs import is_annotation
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.voices import shared_seconds, voices_in
from skae.datasets._corpus import Corpus, divide, is_divided, stack_rows, whole_recordings
from skae.datasets._files import fold, folder_of
from skae.datasets._table.check import Check
from skae.datasets._table.listing import refuse
from skae.datasets._visits import describe_visits, list_visits

Marks = dict[str, Array]


@dataclass(frozen=True)
class VoiceFinder:
    """The fields are the parameters of `load_corpus`."""

    voice: str
    tier: str | None = None
    encoding: str | None = None
    allow_missing: bool = False
    cache: bool = True
    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.tier and fold(self.tier) == fold(self.voice):
            raise OptionError(
                f"Does {self.voice!r} mark a few of a person's turns, or all that is to be used? "
                "Give it as `voice` for the first, or as `tier` for the second."
            )

    def keep(self, corpora: Sequence[Corpus]) -> list[Corpus]:
        """Of whole recordings, this voice's turns. Of stretches, those that are mostly its own."""
        kept = []
        for corpus, turns in zip(corpora, self.sort(corpora), strict=True):
            if is_divided(corpus):
                own = self._own_stretches(corpus, turns)
            else:
                table = turns.table[turns.table["voice"] == self.voice].drop(columns="voice")
                own = divide(corpus, replace(turns, table=table))
            kept.append(replace(own, voice=self.voice, visits=turns.visits))
        return kept

    def sort(self, corpora: Sequence[Corpus]) -> list[Corpus]:
        """Everybody's turns, learnt from all recordings at once. The column "voice" says whose."""
        sources, recordings = [x.source or Path() for x in corpora], list(map(_recordings, corpora))
        read = list(map(self._marks, sources, recordings))
        if not (marks := {path: own for found, _ in read for path, own in found.items()}):
            raise no_annotations(sources[0], self.voice)
        visits, faults = self._sort(sources[0], _with_unmarked(marks, [*chain(*recordings)]))
        listed = list_visits(visits, self.voice, stack_rows(x.table for x in corpora))
        said = (*(f"Skipped {x}" for x in faults), *describe_visits(listed, visits, self.voice))
        for sentence in said:
            notes.warning(sentence)
        turns = pd.concat([x.turns.assign(path=path) for path, x in visits.items()])
        turns = turns[["path", "start", "end", "voice"]]
        return [
            Corpus(
                turns[turns["path"].isin(own)].reset_index(drop=True),
                annotations=files,
                source=source,
                left_out=said if at == 0 else (),
                visits=listed,
            )
            for at, (source, own, (_, files)) in enumerate(
                zip(sources, recordings, read, strict=True)
            )
        ]

    def _sort(
        self, source: Path, marks: Mapping[Path, Marks | None]
    ) -> tuple[dict[Path, Visit], list[str]]:
        """The recordings that can be used, and the others' faults."""
        n_jobs = self.n_jobs if len(marks) > 1 else None
        parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
        found = parallel(delayed(_hear)(Path.cwd(), *item, self.cache) for item in marks.items())
        results = list(track(found, len(marks), "Telling voices apart", self.verbose))
        faults = [x for x in results if isinstance(x, str)]
        heard = {path: x for path, x in zip(marks, results, strict=True) if not isinstance(x, str)}
        if not (self.allow_missing and any(x.names for x in heard.values())):
            refuse(source, "recordings", faults)
        return dict(zip(heard, sort_voices(list(heard.values())), strict=True)), faults

    def _own_stretches(self, corpus: Corpus, turns: Corpus) -> Corpus:
        """Those that hold more of this voice than of all other speech."""
        lead = np.zeros(len(corpus))
        times = corpus.table[["start", "end"]].to_numpy(float)
        rows_of = corpus.table.groupby("path", sort=False).indices
        for path, found in turns.table.groupby("path", sort=False):
            shared = shared_seconds(times[rows_of[path]], found[["start", "end"]].to_numpy())
            lead[rows_of[path]] = shared @ np.where(found["voice"] == self.voice, 1, -1)
        if not (count := (lead > 0).sum()):
            raise ValueError(f"{corpus.name}: none of its stretches is spoken by {self.voice!r}.")
        said = f"{count:,} of the {len(corpus):,} stretches were taken for {self.voice!r}."
        notes.warning(said)
        return replace(
            corpus.select(lead > 0),
            annotations=(*corpus.annotations, *turns.annotations),
            left_out=(*corpus.left_out, *turns.left_out, said),
        )

    def _marks(
        self, source: Path, recordings: Sequence[Path]
    ) -> tuple[dict[Path, Marks], tuple[Path, ...]]:
        """Each marked recording's marks in its own time, and all the files that hold any."""
        wanted = {path.absolute(): path for path in recordings}
        if source.is_dir() or is_annotation(source):
            found = annotations_of(source, self.encoding)
        else:
            found = annotations_beside(wanted, self.encoding)
        found = [x for x in found if is_relevant(x, self.voice)]
        if not (ours := [x for x in found if not wanted.keys().isdisjoint(x.recordings)]):
            return {}, ()
        voices = {file: x for file in ours if (x := voices_in(file, self.voice, self.tier))}
        folder, marks = folder_of(source), {}
        paired, faults = TierReader(Check()).pair(folder, ours, list(voices), self.voice)
        for recording, (file, offset) in sorted(paired.items(), key=lambda pair: pair[0]):
            marks[wanted[recording]] = {name: x + offset for name, x in voices[file].items()}
            if len(voices[file]) < 2:
                faults.append(
                    f"{os.path.relpath(file.path, folder)}: only {self.voice!r} is marked. Mark a "
                    "few turns of whoever else speaks too, on a tier of their own"
                )
        refuse(source, "annotations", faults)
        return marks, tuple(dict.fromkeys(file.path for file in found))


def _recordings(corpus: Corpus) -> list[Path]:
    if is_divided(corpus):
        return list(dict.fromkeys(corpus.table["path"]))
    return whole_recordings(corpus, "`voice`")


def _with_unmarked(marks: dict[Path, Marks], recordings: list[Path]) -> dict[Path, Marks | None]:
    """Every recording's marks, if any, with one spelling for each name."""
    names = [name for own in marks.values() for name in own]
    spelt = dict(zip(names, one_spelling(names), strict=True))
    # The same name with another extension is the video that the sound was taken from.
    first = {x.with_suffix(""): x for x in reversed([*marks, *recordings])}
    return {
        path: {spelt[name]: x for name, x in marks[path].items()} if path in marks else None
        for path in recordings
        if path in marks or path == first[path.with_suffix("")]
    }


def _hear(folder: Path, recording: Path, marks: Marks | None, cache: bool) -> Heard | str:
    """What is in it, or what is wrong. `folder` is the caller's, which a worker may not be in."""
    try:
        return hear_voices(folder / recording, marks, cache)
    except ValueError as error:
        return str(error)
