"""Ways in which a model may have met the test rows before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from skae._utils.composition import outermost, parts, steps_of
from skae._utils.typing import Array, Matrix
from skae._utils.wording import some_of
from skae.audio import ClipTransformer
from skae.autoencoders import NetworkEstimator
from skae.evaluation._checks.finding import Finding
from skae.speech import DenoisedFeatures, TwoStageClassifier

#: With fewer columns of measurements than this, equal rows can be a coincidence.
_COPY_COLUMNS = 20


def equal_rows(X: Matrix) -> Array:
    """The pairs of rows of a table that hold the same numbers."""
    if sparse.issparse(X):
        X = X @ np.random.default_rng(0).standard_normal((X.shape[1], _COPY_COLUMNS))
    elif isinstance(X, np.ndarray) and X.ndim > 2:
        X = X.reshape(len(X), -1)
    table = pd.DataFrame(X).infer_objects().select_dtypes("number")
    if table.shape[1] < _COPY_COLUMNS:
        return np.empty((0, 2), int)
    rows = table.to_numpy(np.float32, na_value=np.nan)
    alike = defaultdict(list)
    for at in np.flatnonzero(np.count_nonzero(np.nan_to_num(rows), axis=1) >= _COPY_COLUMNS / 2):
        alike[rows[at].tobytes()].append(at)
    return np.array([x for same in alike.values() for x in combinations(same, 2)], int).reshape(
        -1, 2
    )


def check_copies(pairs: Array, n_rows: int, names: Sequence[str]) -> Iterator[Finding]:
    if len(pairs):
        examples = some_of([f"{names[one]} = {names[other]}" for one, other in pairs], "; ")
        yield Finding(
            "duplicates",
            f"The same recording is on both sides of a fold, in {len(pairs)} cases ({examples}). "
            f"{n_rows} rows were kept out of training while a copy was tested. Check the speaker "
            "ids.",
        )


def tie_voices(
    units: Array, voices: Array, copies: Array, traits: Sequence[Sequence[object]]
) -> Array:
    """Pairs of an unlabelled voice and a labelled unit that are, or may be, the same person.

    Rows are counted through the `units` and then the `voices`. Two are tied by being `copies`, or
    by one of the `traits`, such as a file or an id. A trait has a value or None for each row.
    """
    owners, size = np.concatenate([units, voices]), len(units)
    across = copies[(copies[:, 0] < size) & (copies[:, 1] >= size)]
    ties = [owners[across[:, ::-1]]]
    for trait in filter(len, traits):
        rows = pd.DataFrame({"owner": owners, "trait": pd.Series(trait, dtype=object)})
        ours, theirs = (x.dropna().drop_duplicates() for x in (rows[:size], rows[size:]))
        ties.append(theirs.merge(ours, on="trait")[["owner_x", "owner_y"]].to_numpy(int))
    return np.unique(np.vstack(ties), axis=0)


def check_unlabelled(counts: list[int], voices: Array, ties: Array | None) -> Iterator[Finding]:
    """`counts` are the rows that each fold learned from. Without speakers there are no `ties`."""
    used = min(counts) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    message = f"Each fold also learned from {used} of the {len(voices)} unlabelled rows"
    if ties is not None:
        message += (
            ": all but those of the speakers that it tested. By their ids, "
            f"{len(np.setdiff1d(voices, ties[:, 0]))} of the {voices.max() + 1} unlabelled "
            "speakers are not in the corpus"
        )
    yield Finding("unlabelled", f"{message}.")


def check_fitted_parts(
    model: BaseEstimator, X: Matrix, y: Array, tested: Array
) -> Iterator[Finding]:
    """A part that comes fitted is not refitted in the folds, so it must not know the test rows.

    skae's networks remember which rows they were fitted on, and vouch for the steps that were
    frozen with them. Nothing else can be cleared.
    """
    frozen = [part for part in parts(model) if isinstance(part, FrozenEstimator)]
    networks = _fitted_networks(model)
    unknown = [network for network in networks if not len(network.row_digests_)]
    for part in frozen:
        if not _fitted_networks(part):
            unknown += [step for step in steps_of(part) if _learns(step)]
    if unknown:
        yield Finding(
            "leak",
            f"The {type(unknown[0]).__name__} came fitted, and cannot say on what. If that "
            "included any of the tested speakers, the score is too high. A step that is fitted "
            "in the folds leaves no such doubt.",
        )
    if not networks:
        return
    seen = np.zeros(len(y), bool)
    for rows in _rows_between_steps(model, X, y, {id(x) for x in parts(frozen)}):
        for network in networks:
            if rows.shape[1] == network.n_features_in_:
                seen |= network.has_seen(rows)
    if count := seen[tested].sum():
        yield Finding(
            "leak",
            f"A network that came fitted was trained on {count} of the {len(tested)} tested rows, "
            "so the score is too high for new speakers. Fit it on other speakers, or in the folds.",
        )


def _learns(step: BaseEstimator) -> bool:
    return not isinstance(step, ClipTransformer) and get_tags(step).requires_fit


def _fitted_networks(model: BaseEstimator) -> list[NetworkEstimator]:
    """Those among the parameters, and those that a frozen model ends in."""
    found = list(parts(model))
    for part in found.copy():
        if isinstance(part, FrozenEstimator):
            last = steps_of(part)[-1]
            stages = last.label_estimators_ if isinstance(last, TwoStageClassifier) else []
            first = [last.category_estimator_] if stages else []
            found += [steps_of(stage)[-1] for stage in (last, *first, *stages)]
    return [x for x in found if isinstance(x, NetworkEstimator) and hasattr(x, "network_")]


def _rows_between_steps(
    model: BaseEstimator, X: Matrix, y: Array, frozen: set[int]
) -> Iterator[Matrix]:
    """Every matrix of numbers that `X` turns into if the whole model is fitted on all of it."""
    *before, last = steps_of(model)
    tables = [X]
    for step in before:
        is_fitted = id(step) in frozen or isinstance(model, FrozenEstimator)
        step = step if is_fitted else clone(step).fit(X, y)
        if isinstance(step, DenoisedFeatures):
            tables.append(step.transformer_.measure(X).rows)
        tables.append(X := step.transform(X))
    for inner in outermost(last.get_params(deep=False)):  # such as what a search would try
        if hasattr(inner, "predict") and _fitted_networks(inner):
            yield from _rows_between_steps(inner, X, y, frozen)
    for table in tables:
        if sparse.issparse(table):
            yield table
        elif len(getattr(table, "shape", ())) == 2 or isinstance(table[0], list):
            numbers = pd.DataFrame(table).infer_objects().select_dtypes(["number", "bool"])
            if numbers.shape[1] and numbers.notna().all(axis=None):
                yield numbers
