"""More recordings to learn from, which have no labels: their turns, and whose they are."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skae._utils.cells import person
from skae._utils.options import OptionError, as_list, notes
from skae._utils.progress import track
from skae._utils.wording import some_of
from skae.audio import AudioError, Segment, audio_duration, find_overlaps, find_turns
from skae.datasets import Corpus, NotMarkedError, load_unlabelled
from skae.study._model import ModelOptions
from skae.study._run import Run

Source = str | os.PathLike[str] | Corpus

#: A recording so many times as long as any labelled row is no clip, and is taken turn by turn.
_LONGER = 2
_COLUMNS = ["path", "start", "end", "channel", "speaker"]


def read_unlabelled(
    sources: Source | Sequence[Source],
    pattern: str | None,
    corpora: Sequence[Corpus],
    options: ModelOptions,
    run: Run,
    *,
    allow_strangers: bool = True,
) -> Corpus | None:
    """The clips and turns that `corpora` do not use, as rows without a label.

    A recording whose speaker is not known counts as a speaker of its own. Without
    `allow_strangers` it is refused, as is an id that is only like one in `corpora`.
    """
    if not (sources := [sources] if isinstance(sources, Corpus) else as_list(sources)):
        if pattern:
            raise OptionError("`unlabelled_pattern` goes with `unlabelled`.")
        return None
    if options.feature_columns:
        raise ValueError(f"{corpora[0].name}: a table of features cannot learn from recordings.")
    used = [recording for corpus in corpora for recording in corpus.paths]
    longest, parts = max(map(_seconds, used)), []
    for source in sources:
        found = (
            source if isinstance(source, Corpus) else _read(Path(source), pattern, corpora[0], run)
        )
        if not (rows := _in_turns(found, _LONGER * longest, run)):
            raise ValueError(f"{found.name}: no speech was found in it.")
        pairs = find_overlaps([*used, *(segment for segment, _ in rows)]) - len(used)
        taken = set(pairs[pairs[:, 0] < 0, 1].tolist())
        if not (rows := [row for at, row in enumerate(rows) if at not in taken]):
            raise ValueError(f"{found.name}: it has no recordings besides those of the corpus.")
        parts.append((found, rows))
    speaker_of = {segment: speaker for _, rows in parts for segment, speaker in rows}
    cells = [(x.path, x.start, x.end, x.channel or "", who) for x, who in speaker_of.items()]
    table = pd.DataFrame(cells, columns=_COLUMNS).assign(label="")
    if not any(table["channel"]):
        table = table.drop(columns="channel")
        if all(x == Segment(x.path) for x in speaker_of):
            table = table.drop(columns=["start", "end"])
    listings = [file for found, _ in parts for file in (found.sheet, *found.annotations) if file]
    unlabelled = Corpus(table, annotations=tuple(listings), source=Path(parts[0][0].name))
    if not allow_strangers:
        check_speakers(unlabelled, corpora)
    ids = table["speaker"].mask(table["speaker"] == "", table["path"].map(str))
    return replace(unlabelled, table=table.assign(speaker=ids))


def check_speakers(unlabelled: Corpus, corpora: Sequence[Corpus]) -> None:
    """Refuse recordings that may be a tested speaker's without bearing their id."""
    table = unlabelled.table
    advice = (
        "Say who speaks with `unlabelled_pattern`, or give a sheet with the columns path and "
        "speaker. If none of them is anyone in the corpus, say so with `other_speakers=True`."
    )
    if unknown := list(dict.fromkeys(x.name for x in table["path"][table["speaker"] == ""])):
        raise ValueError(
            f"{unlabelled.name}: no fold may learn from the speakers that it tests, but who "
            f"speaks in {some_of(unknown)} is not known. {advice}"
        )
    known = {person(x): x for corpus in corpora for x in set(corpus.table["speaker"])}
    holding = {part: name for name in sorted(known.values()) for part in _parts(name)}
    for name in sorted(set(table["speaker"])):
        alike = [known[part] for part in _parts(name) if part in known]
        if person(name) not in known and (
            other := holding.get(person(name), min(alike, default=None))
        ):
            raise ValueError(f"{unlabelled.name}: is {name!r} the corpus's {other!r}? {advice}")


def _parts(name: str) -> set[str]:
    """Each run of the words and numbers in an id: anna_2b holds anna, anna_2 and 2b."""
    spans = [found.span() for found in re.finditer(r"[^\W\d_]+|\d+", name)]
    runs = [*spans, *((first[0], last[1]) for first, last in combinations(spans, 2))]
    return {person(name[start:end]) for start, end in runs}


def _read(source: Path, pattern: str | None, corpus: Corpus, run: Run) -> Corpus:
    """Read it as the corpus was, as far as its names fit and its recordings are marked."""
    if not source.exists():
        raise FileNotFoundError(f"{source}: there is no such file or folder.")
    load = partial(load_unlabelled, [source], pattern=pattern, encoding=corpus.encoding)
    if not pattern and source.is_dir():
        load = partial(load, pattern=corpus.speaker_pattern, must_fit=False)
    if corpus.voice:
        with suppress(NotMarkedError):
            return load(voice=run.voice_finder(corpus.voice, None, corpus.encoding))
        notes.warning(f"{source}: nothing is marked there, so everybody's turns are learned from.")
    return load()


def _as_rows(corpus: Corpus) -> list[tuple[Segment, str]]:
    segments = [x if isinstance(x, Segment) else Segment(x) for x in corpus.paths]
    speakers = corpus.table.get("speaker", [""] * len(corpus))
    return [
        (replace(x, path=x.path.resolve()), who) for x, who in zip(segments, speakers, strict=True)
    ]


def _in_turns(corpus: Corpus, most: float, run: Run) -> list[tuple[Segment, str]]:
    """The rows, with each whole recording of more than `most` seconds replaced by its turns."""
    rows = _as_rows(corpus)
    long = [x for x, _ in rows if x.end == math.inf and _seconds(x) > most]
    n_jobs = run.n_jobs if len(long) > 1 else None
    parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
    found = track(parallel(map(delayed(_turns), long)), len(long), "Finding turns", run.verbose)
    turns = dict(zip(long, found, strict=True))
    if turns:
        notes.warning(
            f"{corpus.name}: {len(turns)} of its {len(rows)} recordings are over twice as long as "
            f"any labelled row, and are taken as {sum(map(len, turns.values())):,} turns, whoever "
            "speaks in them."
        )
    if silent := [x.path.name for x, parts in turns.items() if not parts]:
        notes.warning(f"{corpus.name}: no speech was found in {some_of(silent)}.")
    return [(part, speaker) for x, speaker in rows for part in turns.get(x, [x])]


def _turns(whole: Segment) -> list[Segment]:
    """A recording that cannot be read stays whole, to be reported with the others."""
    with suppress(AudioError):
        return [replace(whole, start=start, end=end) for start, end in find_turns(whole).tolist()]
    return [whole]


def _seconds(recording: Path | Segment) -> float:
    if isinstance(recording, Segment) and np.isfinite(recording.end):
        return recording.end - recording.start
    with suppress(AudioError):
        return audio_duration(recording)
    return 0.0
