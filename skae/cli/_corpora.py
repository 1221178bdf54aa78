"""The corpora of skae evaluate, made into one set of rows that the model can take."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator

import skae
from skae._utils.cells import identity
from skae._utils.composition import parts, steps_of
from skae._utils.typing import Array, Matrix
from skae.audio import ClipTransformer
from skae.cli._design import Design
from skae.cli._job import Job
from skae.datasets import Corpus
from skae.evaluation import Finding

_MOST_NAMED = 5


def settle(job: Job, design: Design, corpora: Sequence[Corpus]) -> Job:
    """The training corpus decides what the labels are, and which columns are features."""
    train, test = corpora[0], corpora[-1]
    job.say_how_numbers_are_read(train)
    job = replace(job, task="ratings" if job.has_ratings(train) else "classes")
    if job.task == "ratings" and test.ratings is None:
        raise ValueError(f"{design.test}: the training labels are ratings, but these are not.")
    if train.has_recordings:
        return job
    others = {name.lower() for name in (design.fold_column, *(design.covariates or ())) if name}
    columns = job.feature_columns or [name for name in train.features() if name not in others]
    test.features(columns)
    return replace(job, feature_columns=columns)


def usable_rows(
    job: Job, model: BaseEstimator, corpora: list[Corpus]
) -> tuple[list[Corpus], list[str]]:
    """The rows whose recordings the model's own transformer can use, and the others' faults."""
    if not corpora[0].has_recordings:
        return corpora, []
    if isinstance(model, FrozenEstimator):
        if (transformer := _transformer_of(model)) is None:
            return corpora, []
    else:
        transformer = job.transformer().fit(corpora[0].paths)
    usable = []
    skipped: list[str] = []
    for corpus in corpora:
        found = transformer.measure(corpus.paths)
        job.accept(found.problems, len(corpus))
        usable.append(corpus.select(found.kept))
        skipped += found.problems.values()
    return usable, skipped


def _transformer_of(saved: BaseEstimator) -> ClipTransformer | None:
    first = steps_of(saved)[0]
    fitted = parts(getattr(first, "transformer_", first))
    return next((part for part in fitted if isinstance(part, ClipTransformer)), None)


def join(train: Corpus, test: Corpus) -> Corpus:
    """One corpus of both, spelt as the first is, in which no speaker id is on both sides."""
    tested = test.table.drop(
        columns=[] if train.categories is not None else "category", errors="ignore"
    )
    for role in tested.filter(["label", "category"]):
        tested[role] = _spelt_as(train.table[role], tested[role])
    if train.speakers is not None and test.speakers is not None:
        ids = tested["speaker"]
        tested["speaker"] = ids.mask(ids.isin(_shared(train.speakers, ids)), ids + " (test)")
    table = pd.concat([train.table, tested], ignore_index=True)
    gaps = {"start": 0.0, "end": math.inf}
    if train.categories is not None:  # a test set without categories is scored by labels alone
        gaps["category"] = train.categories[0]
    return replace(train, table=table.fillna(gaps).fillna(""))


def for_saved(model: BaseEstimator, corpus: Corpus) -> tuple[Matrix, Array]:
    """X and y as the model knows them, which may be with capitals or as numbers."""
    is_table = _transformer_of(model) is None
    X = corpus.features(getattr(model, "feature_names_in_", None)) if is_table else corpus.paths
    if is_regressor(model):
        return X, corpus.labels if corpus.ratings is None else corpus.ratings
    if model.classes_.dtype.kind in "iuf" and corpus.ratings is not None:
        return X, corpus.ratings
    return X, np.array(_spelt_as(model.classes_, corpus.labels))


def _spelt_as(known: Iterable[object], names: Iterable[str]) -> list[object]:
    known = list(dict.fromkeys(known))
    exact, alike = {str(x): x for x in known}, {identity(x): x for x in known}
    return [exact.get(name, alike.get(identity(name), name)) for name in names]


def _shared(trained: Iterable[str], tested: Iterable[str]) -> list[str]:
    """The tested ids that a training speaker has too, in whatever spelling."""
    known = set(map(identity, trained))
    return sorted({str(name) for name in tested if identity(name) in known})


def check_ids(design: Design, corpora: Sequence[Corpus]) -> Iterator[Finding]:
    """Two corpora may both number their speakers from 1, so only the user can know."""
    trained, tested = corpora[0].speakers, corpora[-1].speakers
    if design.other_speakers or trained is None or tested is None:
        return
    if design.model:
        with warnings.catch_warnings(record=True, action="always") as unchecked:
            shared = skae.find_heard(design.model, tested)
        for warning in unchecked:
            advice = "If the tested speakers are new to it, say so with --other-speakers."
            yield Finding("leak", f"{warning.message} {advice}")
    else:
        shared = _shared(trained, tested) if design.test else []
    if shared:
        yield Finding(
            "leak",
            f"{len(shared)} of the tested speakers have the id of a training speaker, such as "
            f"{', '.join(shared[:_MOST_NAMED])}. If they are the same people, the score is too "
            "high for new speakers. If they are not, say so with --other-speakers.",
        )


def check_skipped(skipped: Sequence[str], corpora: Sequence[Corpus]) -> Iterator[Finding]:
    if skipped:
        total = len(skipped) + sum(map(len, corpora))
        yield Finding(
            "skipped", f"{len(skipped)} of {total} recordings could not be used, and were skipped."
        )
