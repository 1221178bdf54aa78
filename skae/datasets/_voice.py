"""One person's speech in whole recordings, from a few marked turns of each who speaks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from skae._utils.options import OptionError, notes
from skae._utils.progress import track
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.audio import find_voices
from skae.datasets._annotations.choose import is_relevant
from skae.datasets._annotations.find import annotations_beside, annotations_of, no_annotations
from skae.datasets._annotations.pairs import is_annotation
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.voices import shared_seconds, voices_in
from skae.datasets._corpus import Corpus, divide, is_divided, whole_recordings
from skae.datasets._files import fold, folder_of, warn_left_out
from skae.datasets._table.check import Check
from skae.datasets._table.listing import refuse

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

    def keep(self, corpus: Corpus) -> Corpus:
        """Of whole recordings, this voice's turns. Of stretches, those that are mostly its own."""
        turns = self.sort(corpus)
        if is_divided(corpus):
            kept = self._own_stretches(corpus, turns)
        else:
            own = turns.table[turns.table["voice"] == self.voice].drop(columns="voice")
            kept = divide(corpus, replace(turns, table=own))
        return replace(kept, voice=self.voice)

    def sort(self, corpus: Corpus) -> Corpus:
        """Everybody's turns in the marked recordings. The column "voice" says whose, if known."""
        source = corpus.source or Path()
        if is_divided(corpus):
            recordings = list(dict.fromkeys(corpus.table["path"]))
        else:
            recordings = whole_recordings(corpus, "`voice`")
        marks, files = self._marks(source, recordings)
        unmarked = warn_left_out(source, recordings, marks, "nothing is marked in")
        n_jobs = self.n_jobs if len(marks) > 1 else None
        parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
        found = parallel(delayed(_turns)(Path.cwd(), *item, self.cache) for item in marks.items())
        results = list(track(found, len(marks), "Telling voices apart", self.verbose))
        faults = [x for x in results if isinstance(x, str)]
        tables = [x for x in results if not isinstance(x, str)]
        if not (self.allow_missing and tables):
            refuse(source, "recordings", faults)
        table = pd.concat(tables, ignore_index=True)
        said = [*(f"Skipped {x}" for x in faults), self._describe(source, table)]
        for sentence in said:
            notes.warning(sentence)
        return Corpus(table, annotations=files, source=source, left_out=(*unmarked, *said))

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
            raise no_annotations(source, self.voice)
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

    def _describe(self, source: Path, turns: pd.DataFrame) -> str:
        seconds, is_open = turns["end"] - turns["start"], turns["voice"].isna()
        is_kept = turns["voice"] == self.voice
        others = sorted(set(turns["voice"][~is_kept & ~is_open]))
        text = (
            f"Of {seconds.sum():,.0f} s of speech in {source.absolute().name}, "
            f"{seconds[is_kept].sum():,.0f} s in "
            f"{is_kept.sum():,} turns were taken for {self.voice!r}. Left out: "
            f"{seconds[~is_kept & ~is_open].sum():,.0f} s of {some_of([*map(repr, others)])}, and "
            f"{seconds[is_open].sum():,.0f} s ({seconds[is_open].sum() / seconds.sum():.0%}) that "
            "could not be assigned"
        )
        shares = (seconds * is_open).groupby(turns["path"]).sum()
        shares /= seconds.groupby(turns["path"]).sum()
        if len(shares) > 1 and shares.any():
            text += f", most of all in {shares.idxmax().name} ({shares.max():.0%})"
        return f"{text}."


def _turns(folder: Path, recording: Path, marks: Marks, cache: bool) -> pd.DataFrame | str:
    """The turns, or what is wrong. `folder` is the caller's, which a worker may not be in."""
    try:
        found = find_voices(folder / recording, marks, cache=cache)
    except ValueError as error:
        return str(error)
    return found.assign(path=recording)[["path", "start", "end", "voice"]]
