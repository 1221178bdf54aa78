"""More recordings to learn from, which have no labels: their turns, and whose they are."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skae._utils.cells import person
from skae._utils.options import OptionError, as_list, notes
from skae._utils.progress import track
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.audio import AudioError, Segment, audio_duration, find_overlaps, find_turns
from skae.datasets import (
    Corpus,
    NotMarkedError,
    keep_voice,
    read_corpus,
    segments_of,
    stack_rows,
    with_stretches,
)
from skae.study._model import ModelOptions
from skae.study._run import Run

Source = str | os.PathLike[str] | Corpus

#: A recording so many times as long as any labelled row is no clip, and is taken turn by turn.
_LONGER = 2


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
    used = [segment for corpus in corpora for segment in segments_of(corpus.table)]
    longest, parts = max(map(_seconds, used)), []
    for source in sources:
        part = source if isinstance(source, Corpus) else _read(source, pattern, corpora[0], run)
        if not (part := _in_turns(part, _LONGER * longest, run)):
            raise ValueError(f"{part.name}: no speech was found in it.")
        pairs = find_overlaps([*used, *part.paths]) - len(used)
        if not (part := part.select(~part.table.index.isin(pairs[pairs[:, 0] < 0, 1]))):
            raise ValueError(f"{part.name}: it has no recordings besides those of the corpus.")
        parts.append(part)
    unlabelled = _each_once(parts)
    table = unlabelled.table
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


def _read(source: str | os.PathLike[str], pattern: str | None, like: Corpus, run: Run) -> Corpus:
    """Read it as the corpus was, as far as its names fit and its recordings are marked."""
    if not (source := Path(source)).exists():
        raise FileNotFoundError(f"{source}: there is no such file or folder.")
    options = run.loading(pattern=pattern, voice=like.voice, encoding=like.encoding)
    if not pattern and source.is_dir():
        options = replace(options, pattern=like.speaker_pattern, must_fit=False)
    if like.voice:
        with suppress(NotMarkedError):
            return keep_voice(read_corpus([source], options), options)
        notes.warning(f"{source}: nothing is marked there, so everybody's turns are learned from.")
    return read_corpus([source], replace(options, voice=None))


def _in_turns(corpus: Corpus, most: float, run: Run) -> Corpus:
    """With each whole recording of more than `most` seconds replaced by its turns."""
    paths = [x.path if isinstance(x, Segment) else Path(x) for x in corpus.paths]
    table = corpus.table.assign(path=[path.resolve() for path in paths])
    segments = segments_of(table)
    long = [x for x in segments if x.end == math.inf and _seconds(x) > most]
    n_jobs = run.n_jobs if len(long) > 1 else None
    parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
    found = track(parallel(map(delayed(_turns), long)), len(long), "Finding turns", run.verbose)
    if turns := dict(zip(long, found, strict=True)):
        notes.warning(
            f"{corpus.name}: {len(turns)} of its {len(corpus)} recordings are over twice as long "
            f"as any labelled row, and are taken as {sum(map(len, turns.values())):,} turns, "
            "whoever speaks in them."
        )
    if silent := [x.path.name for x, times in turns.items() if not len(times)]:
        notes.warning(f"{corpus.name}: no speech was found in {some_of(silent)}.")
    times = [turns.get(x, np.array([[x.start, x.end]])) for x in segments]
    return with_stretches(replace(corpus, table=table), times)


def _turns(whole: Segment) -> Array:
    """A recording that cannot be read stays whole, to be reported with the others."""
    with suppress(AudioError):
        return find_turns(whole)
    return np.array([[whole.start, whole.end]])


def _each_once(parts: list[Corpus]) -> Corpus:
    """One corpus, with no columns but the speaker and those that say which sound a row is."""
    table = stack_rows(part.table for part in parts).assign(label="")
    segments = segments_of(table)
    table["channel"] = pd.Series([x.channel or "" for x in segments], dtype=object)
    table["speaker"] = table.get("speaker", "")
    sound = ["path"]
    if any(x != Segment(x.path) for x in segments):
        sound += ["start", "end", "channel"] if any(table["channel"]) else ["start", "end"]
    table = table.groupby(sound, sort=False, as_index=False)[["speaker", "label"]].last()
    listings = [file for part in parts for file in (part.sheet, *part.annotations) if file]
    return Corpus(table, annotations=tuple(listings), source=Path(parts[0].name))


def _seconds(recording: Segment) -> float:
    if recording.end < math.inf:
        return recording.end - recording.start
    with suppress(AudioError):
        return audio_duration(recording)
    return 0.0
