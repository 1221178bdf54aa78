"""What `X` holds, and what must be done to it before the folds."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from skae._utils.indexing import n_rows
from skae._utils.speakers import with_speakers
from skae._utils.typing import Array, Matrix
from skae.audio import (
    AcousticFeatures,
    AudioError,
    ClipTransformer,
    Segment,
    find_copies,
    find_overlaps,
    parse_recordings,
    recording_conditions,
)
from skae.evaluation._checks.leaks import equal_rows
from skae.evaluation._predict.model import (
    Model,
    clip_transformer,
    ends_on_recordings,
    refitted_parts,
)
from skae.speech import DenoisedFeatures

_MOST_WORDS = 12


@dataclass(frozen=True)
class Table:
    """Rows of features."""

    X: Matrix

    @property
    def names(self) -> list[str]:
        return [f"row {row}" for row in range(n_rows(self.X))]

    @property
    def columns(self) -> list[str] | None:
        """Their names, if they have any."""
        names = list(getattr(self.X, "columns", ()))
        return names if names and all(isinstance(name, str) for name in names) else None

    def numbers(self, model: Model) -> pd.DataFrame:
        """The columns of a dense table, with an indicator for each value of a few words."""
        if not (isinstance(self.X, pd.DataFrame | np.ndarray) and self.X.ndim == 2):
            return pd.DataFrame(index=range(n_rows(self.X)))
        table = pd.DataFrame(self.X).reset_index(drop=True).infer_objects()
        parts = [
            table.select_dtypes(["number", "bool"]),
            table.select_dtypes("datetime").apply(pd.Series.rank),
        ]
        for name, words in table.select_dtypes(exclude=["number", "bool", "datetime"]).items():
            if words.astype(str).nunique() <= _MOST_WORDS:
                parts.append(pd.get_dummies(words.astype(str), prefix=str(name), prefix_sep="="))
        return pd.concat(parts, axis=1).astype(float).replace([np.inf, -np.inf], np.nan)

    def for_model(self, model: Model, speakers: Array) -> Matrix:
        """`X`, with a last column of speakers if the model scales them and it has none."""
        if not model.scales_speakers or sparse.issparse(self.X):
            return self.X
        last = pd.DataFrame(self.X).iloc[:, -1].infer_objects()
        n_pairs = len(set(zip(last, speakers, strict=True)))
        if n_pairs == last.nunique() == len(set(speakers)):
            return self.X
        return with_speakers(self.X, speakers)

    def measure(self, model: Model, trained: Array, speakers: Array) -> Matrix | None:
        return None

    def copies(self) -> Array:
        return equal_rows(self.X)

    def overlaps(self) -> Array:
        return np.empty((0, 2), int)

    def conditions(self, rows: Array) -> dict[str, pd.DataFrame]:
        return {}


@dataclass(frozen=True)
class Recordings:
    """Recordings, which can be checked whatever the model makes of them."""

    X: Matrix
    recordings: list[object]
    has_speakers: bool
    cache: bool
    n_jobs: int | None
    verbose: bool
    columns = None

    @property
    def names(self) -> list[str]:
        return [
            f"signal {at}" if isinstance(x, tuple) else str(x)
            for at, x in enumerate(self.recordings)
        ]

    def for_model(self, model: Model, speakers: Array) -> Matrix:
        if self.has_speakers or not model.scales_speakers:
            return self.X
        return pd.DataFrame({"recording": self.recordings, "speaker": speakers})

    def measure(self, model: Model, trained: Array, speakers: Array) -> Matrix | None:
        """Measure every recording once, so that the folds find it in the current `Measurements`.

        Return features for the baselines if the model may have no step that gives them.
        """
        for step in refitted_parts(model.whole):
            if not isinstance(step, ClipTransformer | DenoisedFeatures):
                continue
            transformer = clone(clip_transformer(step))
            transformer.set_params(verbose=self.verbose, n_jobs=transformer.n_jobs or self.n_jobs)
            transformer.fit(self.recordings)
            if isinstance(step, DenoisedFeatures):
                transformer.measure([self.recordings[row] for row in trained], step.degradations())
            if problems := transformer.measure(self.recordings).problems:
                raise AudioError.listing(problems, len(self.recordings))
        if not (len(trained) and ends_on_recordings([*model.measuring, model.rest])):
            return None
        features = self._features(model.transformer or AcousticFeatures())
        return with_speakers(features, speakers) if model.scales_speakers else features

    def numbers(self, model: Model) -> pd.DataFrame:
        """What the model measures, if skae does that for it."""
        own = model.transformer
        return pd.DataFrame(
            None if own is None else self._features(own), range(len(self.recordings))
        )

    def _features(self, transformer: ClipTransformer) -> Array:
        found = clone(transformer).fit(self.recordings).measure(self.recordings)
        features = np.full((len(self.recordings), found.rows.shape[1]), np.nan)
        features[found.kept] = found.rows
        return features

    def copies(self) -> Array:
        return find_copies(self.recordings, cache=self.cache, n_jobs=self.n_jobs)

    def overlaps(self) -> Array:
        return find_overlaps(self.recordings)

    def conditions(self, rows: Array) -> dict[str, pd.DataFrame]:
        return recording_conditions([self.recordings[row] for row in rows], cache=self.cache)


def read_inputs(model: Model, X: Matrix, n_jobs: int | None, verbose: bool) -> Table | Recordings:
    transformer = model.transformer
    columns = X
    if isinstance(X, pd.DataFrame):
        columns = next((column for _, column in X.items() if _is_file(column.iloc[0])), X)
    if transformer is None and (sparse.issparse(X) or not _is_file(_first_cell(columns))):
        is_grid = isinstance(X, list) and isinstance(X[0], list) and len(set(map(len, X))) == 1
        return Table(pd.DataFrame(X) if is_grid else X)
    transformer = transformer or AcousticFeatures()
    recordings, speakers = parse_recordings(columns, transformer.sample_rate)
    has_speakers = speakers is not None or (isinstance(X, pd.DataFrame) and X.shape[1] > 1)
    n_jobs = transformer.n_jobs or n_jobs
    return Recordings(X, recordings, has_speakers, transformer.cache, n_jobs, verbose)


def _first_cell(X: Matrix) -> object:
    return np.asarray(X[:1], dtype=object).flat[0]


def _is_file(value: object) -> bool:
    return isinstance(value, Segment | os.PathLike) or (
        isinstance(value, str) and os.path.isfile(value)
    )
