"""One person's speech in whole recordings, and an account of where the rest of their sound went."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from skae._utils.progress import track
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.audio import Heard, Visit, hear_voices, sort_voices
from skae.datasets._annotations.voices import shared_seconds
from skae.datasets._corpus import Corpus, segments_of, with_notes, with_stretches
from skae.datasets._listing import refuse
from skae.datasets._options import LoadOptions

_SECONDS = [f"seconds_{x}" for x in ("marked", "found", "others", "unassigned", "declined")]


def everybodys_turns(corpus: Corpus, options: LoadOptions) -> pd.DataFrame:
    """Each turn's path, start, end and voice, learnt from the marks of all recordings at once."""
    turns = [x.turns.assign(path=path) for path, x in _sort(corpus, options)[1].items()]
    return pd.concat(turns, ignore_index=True)[["path", "start", "end", "voice"]]


def keep_voice(corpus: Corpus, options: LoadOptions) -> Corpus:
    """Of whole recordings, the voice's turns. Of stretches, those that are mostly its own."""
    if not options.voice:
        return corpus
    corpus, visits = _sort(corpus, options)
    turns = {path: visit.turns for path, visit in visits.items()}
    times = {path: x[["start", "end"]].to_numpy() for path, x in turns.items()}
    signs = {path: np.where(x["voice"] == options.voice, 1, -1) for path, x in turns.items()}
    segments, kept = segments_of(corpus.table), list[Array]()
    for x in segments:
        own = np.array([[x.start, x.end]])
        if x.path not in visits:
            kept.append(own[:0])
        elif x.end == math.inf:
            kept.append(times[x.path][signs[x.path] > 0])
        else:
            kept.append(own[shared_seconds(own, times[x.path]) @ signs[x.path] > 0])
    is_whole = np.array([x.end == math.inf for x in segments])
    if counts := [len(x) for x, whole in zip(kept, is_whole, strict=True) if not whole]:
        if not any(counts):
            raise ValueError(f"{corpus.name}: none of its stretches is spoken by {corpus.voice!r}.")
        said = f"{sum(counts):,} of the {len(counts):,} stretches were taken for {corpus.voice!r}."
        corpus = with_notes(corpus, said)
    people = corpus.people | set(corpus.table[is_whole].get("speaker", ()))
    return with_stretches(replace(corpus, people=people), kept)


def _sort(corpus: Corpus, options: LoadOptions) -> tuple[Corpus, dict[Path, Visit]]:
    """The corpus with its account of the visits, and those that can be used."""
    marks, voice = corpus.marks, str(options.voice)
    n_jobs = options.n_jobs if len(marks) > 1 else None
    parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
    found = parallel(delayed(_hear)(Path.cwd(), *item, options.cache) for item in marks.items())
    results = list(track(found, len(marks), "Telling voices apart", options.verbose))
    faults = [x for x in results if isinstance(x, str)]
    heard = {path: x for path, x in zip(marks, results, strict=True) if not isinstance(x, str)}
    if not (options.allow_missing and any(x.names for x in heard.values())):
        refuse(corpus.source, "recordings", faults)
    visits = dict(zip(heard, sort_voices(list(heard.values())), strict=True))
    table = _list_visits(visits, voice, corpus.table)
    said = [*(f"Skipped {x}" for x in faults), *_describe(table, visits, voice)]
    return with_notes(replace(corpus, visits=table), *said), visits


def _hear(folder: Path, recording: Path, marks: Mapping[str, Array], cache: bool) -> Heard | str:
    """What is in it, or what is wrong. `folder` is the caller's, which a worker may not be in."""
    try:
        return hear_voices(folder / recording, marks or None, cache)
    except ValueError as error:
        return str(error)


def _list_visits(visits: Mapping[Path, Visit], voice: str, rows: pd.DataFrame) -> pd.DataFrame:
    """`Corpus.visits`. Each visit takes from its `rows` the roles on which they agree."""
    by_path = rows.filter(["speaker", "label", "category"]).groupby(rows["path"])
    roles = by_path.first().where(by_path.nunique() == 1).reindex(list(visits))
    accounts = [[len(x.marks), *x.seconds(voice), x.check, x.has_passed] for x in visits.values()]
    parts = [
        roles.rename_axis("path").reset_index(),
        pd.DataFrame(accounts, columns=["marks", *_SECONDS, "check", "passed"]),
        pd.DataFrame([x.conversation(voice) for x in visits.values()]),
    ]
    return pd.concat(parts, axis=1).round(3)


def _describe(table: pd.DataFrame, visits: Mapping[Path, Visit], voice: str) -> Iterator[str]:
    """Sentences on what `_list_visits` gave."""
    marked, found, others, unassigned, declined = table[_SECONDS].sum()
    speakers = pd.concat([x.turns["voice"] for x in visits.values()]).dropna()
    yield (
        f"In {len(table):,} recording{'s' * (len(table) > 1)}, {marked + found:,.0f} s in "
        f"{(speakers == voice).sum():,} turns were taken for {voice!r}, of which {marked:,.0f} s "
        f"were marked. Left out: {others:,.0f} s of "
        f"{some_of(sorted(map(repr, set(speakers) - {voice})))}, {unassigned:,.0f} s that could "
        f"not be assigned, and {declined:,.0f} s of sound that is not speech."
    )
    has_marks, passed = table["marks"] > 0, table["passed"].astype(bool)
    if names := _names(table, has_marks & ~passed):
        yield (
            "Only the marked turns are used where the sorting failed its check. Mark more turns "
            f"of each person, in different moods, and look for marks on a wrong tier, in: {names}."
        )
    if count := (~has_marks & passed).sum():
        yield f"The marked recordings taught who speaks in {count} without marks."
    if names := _names(table, ~has_marks & ~passed):
        yield (
            "Nothing is used where nothing is marked and the marked recordings do not surely tell "
            f"who speaks. Mark about three turns of each person in: {names}."
        )


def _names(table: pd.DataFrame, chosen: pd.Series) -> str:
    """Every one, with its folder if that is needed to tell it."""
    depth = 1 if len({x.name for x in table["path"]}) == len(table) else 2
    return ", ".join("/".join(x.parts[-depth:]) for x in table["path"][chosen])
