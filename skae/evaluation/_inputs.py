"""The door through which `X` comes in. Behind it there are only numbers, whatever `X` held."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from skae._utils.composition import contains, fitted_parts, steps_of
from skae._utils.indexing import indexable, join_rows, n_rows
from skae._utils.speakers import with_speakers
from skae._utils.typing import Array, Matrix
from skae.audio import (
    AcousticFeatures,
    AudioError,
    ClipTransformer,
    Segment,
    find_copies,
    heard_seconds,
    parse_recordings,
    recording_conditions,
)
from skae.evaluation._checks.leaks import equal_rows
from skae.evaluation._predict.model import ends_on_recordings
from skae.speech import SpeakerScaler, listen_for, transformers_of

_MOST_WORDS = 12


class Given(NamedTuple):
    """Rows as a user gave them."""

    X: Matrix
    #: None for a table of features. They can be checked whatever the model makes of them.
    recordings: list[object] | None

    @classmethod
    def of(cls, model: BaseEstimator, X: Matrix) -> Self:
        column, own = (X := indexable(X)), transformers_of(model)
        if isinstance(X, pd.DataFrame):
            column = next((x for _, x in X.items() if _is_file(x.iloc[0])), X)
        if own or (not sparse.issparse(X) and _is_file(np.asarray(column[:1], object).flat[0])):
            rate = (own or [AcousticFeatures()])[0].sample_rate
            return cls(X, parse_recordings(column, rate)[0])
        is_grid = isinstance(X, list) and isinstance(X[0], list) and len(set(map(len, X))) == 1
        return cls(pd.DataFrame(X) if is_grid else X, None)

    def for_model(self, model: BaseEstimator, speakers: Array) -> Matrix:
        """`X`, with a last column of speakers if the model scales them and it has none."""
        X = self.X
        if not contains(model, SpeakerScaler) or sparse.issparse(X):
            return X
        if self.recordings is None:
            last = pd.DataFrame(X).iloc[:, -1].infer_objects()
            n_pairs = len(set(zip(last, speakers, strict=True)))
            has_ids = n_pairs == last.nunique() == len(set(speakers))
            return X if has_ids else with_speakers(X, speakers)
        has_ids = X.shape[1] > 1 if isinstance(X, pd.DataFrame) else parse_recordings(X)[1]
        return X if has_ids else pd.DataFrame({"recording": self.recordings, "speaker": speakers})


@dataclass(frozen=True)
class Facts:
    """What is known of the rows apart from the model's answers."""

    names: list[str]
    #: A dense table's columns, or the features that skae measures for the model.
    numbers: pd.DataFrame
    #: Pairs of rows that are the same. Unlabelled rows count on from the labelled ones.
    copies: Array
    #: Of a table, if they have names.
    columns: list[str] | None = None
    #: Of recordings: the file of each row, labelled or not, or None for a signal.
    files: list[Path | None] = field(default_factory=list)
    #: Of the tested recordings.
    conditions: dict[str, pd.DataFrame] = field(default_factory=dict)
    seconds: Array | None = None
    #: For the baselines, in case even the model's last step takes recordings.
    features: Array | None = None


def read_table(X: Matrix, unlabelled: Matrix | None) -> Facts:
    names = list(getattr(X, "columns", ()))
    return Facts(
        [f"row {row}" for row in range(n_rows(X))],
        _numbers(X),
        equal_rows(X if unlabelled is None else join_rows(X, unlabelled)),
        names if names and all(isinstance(name, str) for name in names) else None,
    )


def read_recordings(
    model: BaseEstimator,
    recordings: list[object],
    unlabelled: list[object],
    trained: Array,
    tested: Array,
    n_jobs: int | None,
    verbose: bool,
) -> Facts:
    """Hear each once. The folds then find their features in the current `Measurements`."""
    own = transformers_of(model)
    features = (own or [AcousticFeatures()])[0]
    is_opaque = len(trained) > 0 and ends_on_recordings(steps_of(model, to_fit=True))
    heard = model if own else [features] * is_opaque
    listen = partial(listen_for, heard, conditions=True, n_jobs=n_jobs, verbose=verbose)
    if len(trained):  # only these need a denoiser's copies
        listen([recordings[row] for row in trained], trains=True)
    for part, trains in ((recordings, False), (unlabelled, True)):
        if part and (problems := listen(part, trains=trains)) and own:
            raise AudioError.listing(problems, len(part))

    numbers = np.empty((len(recordings), 0))
    if len(trained) and (own or is_opaque):
        found = clone(features).fit(recordings).measure(recordings)
        numbers = np.full((len(recordings), found.rows.shape[1]), np.nan)
        numbers[found.kept] = found.rows
    everything, scored = [*recordings, *unlabelled], [recordings[row] for row in tested]
    cache = all(x.cache for x in (*own, *fitted_parts(model, ClipTransformer)))
    return Facts(
        [f"signal {at}" if isinstance(x, tuple) else str(x) for at, x in enumerate(recordings)],
        pd.DataFrame(numbers if own else numbers[:, :0]),
        find_copies(everything, cache=cache, n_jobs=n_jobs),
        files=[_file_of(x) for x in everything] if unlabelled else [],
        conditions=recording_conditions(scored, cache=cache),
        seconds=heard_seconds(scored, cache),
        features=numbers if is_opaque else None,
    )


def _numbers(X: Matrix) -> pd.DataFrame:
    """The columns of a dense table, with an indicator for each value of a few words."""
    if not (isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2):
        return pd.DataFrame(index=range(n_rows(X)))
    table = pd.DataFrame(X).reset_index(drop=True).infer_objects()
    parts = [
        table.select_dtypes(["number", "bool"]),
        table.select_dtypes("datetime").apply(pd.Series.rank),
    ]
    for name, words in table.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        if words.astype(str).nunique() <= _MOST_WORDS:
            parts.append(pd.get_dummies(words.astype(str), prefix=str(name), prefix_sep="="))
    return pd.concat(parts, axis=1).astype(float).replace([np.inf, -np.inf], np.nan)


def _is_file(value: object) -> bool:
    return isinstance(value, Segment | os.PathLike) or (
        isinstance(value, str) and os.path.isfile(value)
    )


def _file_of(recording: object) -> Path | None:
    path = recording.path if isinstance(recording, Segment) else recording
    return path.resolve() if isinstance(path, Path) else None
