"""Whatever a model's last step takes, as standardised numbers that simple models can take."""

import numpy as np
import pandas as pd
from scipy import sparse

from skae._utils.indexing import n_rows
from skae._utils.typing import Array, Matrix

_FURTHEST = 4
_MOST_LEVELS = 50
_MOST_SPARSE_COLUMNS = 2000


def standardise(train: Matrix, test: Matrix) -> tuple[Array, Array]:
    """Clipped z-scores by the training rows. Text becomes indicators, and a gap the mean."""
    size, rows = n_rows(train), _as_numbers(train, test)
    gaps = ~np.isfinite(rows)
    rows[gaps] = 0
    count = (size - gaps[:size].sum(axis=0)).clip(1)
    rows -= (mean := rows[:size].sum(axis=0) / count)
    rows[gaps] = 0
    deviation = np.sqrt(np.einsum("ij,ij->j", rows[:size], rows[:size]) / count)
    if (varies := deviation > 1e-9 * np.abs(mean)).any():
        rows /= np.where(varies, deviation, np.inf)
        rows = rows.clip(-_FURTHEST, _FURTHEST, out=rows)
    else:  # all that can be done is to guess
        rows = np.random.default_rng(0).standard_normal((len(rows), 1))
    return rows[:size], rows[size:]


def _as_numbers(train: Matrix, test: Matrix) -> Array:
    """The one above the other, in a new array."""
    if sparse.issparse(train):
        if train.shape[1] > _MOST_SPARSE_COLUMNS:
            from sklearn.decomposition import TruncatedSVD

            reduce = TruncatedSVD(min(200, train.shape[0]), random_state=0)
            return np.vstack([reduce.fit_transform(train), reduce.transform(test)], dtype=float)
        train, test = train.toarray(), test.toarray()
    if isinstance(train, np.ndarray) and train.dtype.kind in "biuf":
        return np.concatenate([train, test], dtype=float).reshape(len(train) + len(test), -1)
    table = pd.concat([pd.DataFrame(train), pd.DataFrame(test)]).infer_objects()
    columns = [table.select_dtypes(["number", "bool"]).to_numpy(float, na_value=np.nan)]
    for _, column in table.select_dtypes(exclude=["number", "bool"]).astype(str).items():
        levels = column.iloc[: len(train)].value_counts().index[:_MOST_LEVELS]
        columns.append(column.to_numpy(object)[:, None] == levels.to_numpy(object))
    return np.hstack(columns, dtype=float)
