"""Rows without labels for a study's folds, and the speakers that each may give away."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from skae._utils.cells import person
from skae._utils.indexing import indexable, n_rows
from skae._utils.speakers import id_texts
from skae._utils.typing import Array, Matrix
from skae.audio import Segment, find_copies
from skae.evaluation._checks.finding import Finding
from skae.evaluation._checks.leaks import equal_rows
from skae.evaluation._inputs import Recordings, Table, read_inputs
from skae.evaluation._predict.task import Unlabelled
from skae.evaluation._study import Study
from skae.speech import check_takes_unlabelled


def with_unlabelled(
    study: Study, X: Matrix | None, speakers: ArrayLike | None, n_jobs: int | None, verbose: bool
) -> Study:
    """The study, whose folds then learn from the rows of `X` that their test rows allow."""
    if X is None or not n_rows(X := indexable(X)):
        return study
    task, size = study.task, n_rows(X)
    if task.model.is_trained:
        raise ValueError("A model that is tested as it is cannot learn from X_unlabelled.")
    check_takes_unlabelled(task.model.whole)
    given = np.asarray(range(size) if study.split_by_clip else speakers, object)
    if given.shape != (size,):
        raise ValueError(
            f"unlabelled_speakers must say who speaks in each of the {size} rows of X_unlabelled, "
            "so that no fold learns from the speakers that it tests."
        )
    ids = np.array([person(x) for x in id_texts(given, "unlabelled speaker")])
    inputs = read_inputs(task.model, X, n_jobs, verbose)
    with task.measurements:
        inputs.measure(task.model, np.arange(size), ids)
        rows, units = _same_sound(study.inputs, task.units, inputs).T

    voices = np.unique(ids, return_inverse=True)[1]
    ties = np.column_stack([voices[rows], units])
    if study.speakers is not None and not study.split_by_clip:
        known = pd.DataFrame({"id": map(person, id_texts(study.speakers, "speaker"))})
        known = known.assign(unit=task.units).drop_duplicates()
        same = pd.DataFrame({"id": ids, "voice": voices}).drop_duplicates().merge(known)
        ties = np.vstack([ties, same[["voice", "unit"]].to_numpy(int)])
    unlabelled = Unlabelled(inputs.for_model(task.model, ids), voices, np.unique(ties, axis=0))
    return replace(
        study,
        task=replace(task, unlabelled=unlabelled),
        findings=[*study.findings, _describe(study, unlabelled)],
    )


def _same_sound(labelled: Table | Recordings, units: Array, others: Table | Recordings) -> Array:
    """Pairs of an unlabelled row and a unit that has a copy of it, or a part of its file."""
    size = len(units)
    if isinstance(labelled, Recordings) and isinstance(others, Recordings):
        both = [*labelled.recordings, *others.recordings]
        pairs = find_copies(both, cache=labelled.cache, n_jobs=labelled.n_jobs)
        files = pd.DataFrame({"file": map(_file_of, both), "row": range(len(both))}).dropna()
        ours = files[files["row"] < size]
        ours = ours[~ours.assign(row=units[ours["row"]]).duplicated()]  # one for each unit
        shared = ours.merge(files[files["row"] >= size], on="file")
        pairs = np.vstack([pairs, shared[["row_x", "row_y"]].to_numpy(int)])
    else:
        pairs = equal_rows(_stacked(labelled.X, others.X))
    pairs = pairs[(pairs[:, 0] < size) & (pairs[:, 1] >= size)]
    return np.column_stack([pairs[:, 1] - size, units[pairs[:, 0]]])


def _stacked(first: Matrix, second: Matrix) -> Matrix:
    if sparse.issparse(first):
        return sparse.vstack([first, second])
    return pd.concat([first, second]) if hasattr(first, "iloc") else np.concatenate([first, second])


def _file_of(recording: object) -> str | None:
    path = recording.path if isinstance(recording, Segment) else recording
    return str(path.resolve()) if isinstance(path, Path) else None


def _describe(study: Study, unlabelled: Unlabelled) -> Finding:
    counts = [len(unlabelled.allowed(study.task.units[test])) for _, test in study.folds]
    used = min(counts) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    message = f"Each fold also learned from {used} of the {len(unlabelled.voices)} unlabelled rows"
    if study.split_by_clip:
        return Finding("unlabelled", f"{message}.")
    n_new = len(np.setdiff1d(unlabelled.voices, unlabelled.ties[:, 0]))
    return Finding(
        "unlabelled",
        f"{message}: all but those of the speakers that it tested. By their ids, {n_new} of the "
        f"{unlabelled.voices.max() + 1} unlabelled speakers are not in the corpus.",
    )
