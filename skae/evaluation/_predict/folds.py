"""Folds that share neither a speaker nor a recording."""

import warnings
from collections.abc import Iterable
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skae._utils.parameters import check_number
from skae._utils.speakers import id_texts, one_id_each
from skae._utils.typing import Array

Folds = list[tuple[Array, Array]]

_DEFAULT_FOLDS = 10
#: Names in a column of folds that mean a held-out set, and whether such a row is tested.
_SIDES = {"train": False, "training": False, "test": True, "testing": True}
#: Rows so named help to train, since nothing is tuned by hand here.
_DEVELOPMENT = ("dev", "devel", "development", "val", "valid", "validation")
#: Comparing a speaker with more than so many of other classes adds fits, and little precision.
_ENOUGH_MET = 5
#: Two folds are not joined if less than this share of their training speakers would be left.
_LEAST_LEFT = 0.7


@runtime_checkable
class Splitter(Protocol):
    def split(self, X: Array, y: Array, groups: Array, /) -> Iterable[tuple[Array, Array]]: ...


#: A number of folds, each row's fold, a splitter, or (train, test) pairs.
FoldPlan = int | Iterable[object] | Splitter | None


def speaker_folds(
    y: ArrayLike, speakers: ArrayLike, n_folds: int = 3, *, random_state: int = 0
) -> Folds:
    """Split rows into folds that keep each speaker whole, and balance the labels.

    Give these to a search that you fit yourself. :func:`evaluate` does that for a search in the
    model that it is given.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Labels. Floats are taken for ratings, and are not balanced.
    speakers : array-like of shape (n_samples,)
        Who speaks in each row. Ids that differ only in case, spacing or leading zeros are one.
    n_folds : int, default=3
        How many. With fewer speakers than that, there is one fold a speaker.
    random_state : int, default=0
        Seeds which speakers go together.

    Returns
    -------
    list of (train, test)
        Positions of rows, as the `cv` of scikit-learn takes them.

    See Also
    --------
    sklearn.model_selection.StratifiedGroupKFold : The splitter behind it.

    Examples
    --------
    >>> from skae.evaluation import speaker_folds
    >>> folds = speaker_folds(["calm", "sad"] * 2, ["anna", "anna", "ben", "ben"])
    >>> [test.tolist() for train, test in folds]
    [[0, 1], [2, 3]]
    """
    from sklearn.model_selection import GroupKFold, PredefinedSplit, StratifiedGroupKFold

    if not pd.api.types.is_numeric_dtype(pd.Series(speakers).infer_objects()):
        speakers = one_id_each(id_texts(np.asarray(speakers, object), "speaker"))
    y, (voices, speakers) = np.asarray(y), np.unique(speakers, return_inverse=True)
    if len(voices) < 2:
        raise ValueError("There is only one speaker, so none is left to test on.")
    if n_folds >= len(voices):
        return list(PredefinedSplit(speakers).split())
    strata = np.unique(y, return_inverse=True)[1]
    balance = y.dtype.kind != "f" and np.bincount(strata).max() >= n_folds
    splitter = (StratifiedGroupKFold if balance else GroupKFold)(
        n_folds, shuffle=True, random_state=random_state
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare labels
        return [fold for fold in splitter.split(strata, strata, speakers) if len(fold[1])]


def make_folds(cv: FoldPlan, strata: Array, speakers: Array, seed: int) -> Folds:
    n_speakers = len(np.unique(speakers))
    if cv is None:
        return speaker_folds(strata, speakers, _DEFAULT_FOLDS, random_state=seed)
    if not isinstance(cv, Iterable | Splitter) or isinstance(cv, str):
        check_number("cv, as a number of folds,", cv, 2, max(2, n_speakers), integer=True)
        return speaker_folds(strata, speakers, cv, random_state=seed)  # type: ignore[arg-type]
    items: list[Any] = list(
        cv.split(np.zeros(len(strata)), strata, speakers) if isinstance(cv, Splitter) else cv
    )
    if items and not isinstance(items[0], tuple | list):
        items = _named_folds(items, len(strata))
    rows = np.arange(len(strata))
    folds = [(_positions(train, rows), _positions(test, rows)) for train, test in items]
    _check_folds(folds, speakers)
    return folds


def _named_folds(names: list[object], n_rows: int) -> Folds:
    if len(names) != n_rows:
        raise ValueError(f"cv names the folds of {len(names)} rows, but X has {n_rows}.")
    kinds, fold = np.unique(np.asarray(names), return_inverse=True)
    sides = [str(kind).strip().lower() for kind in kinds]
    if not _SIDES.keys() & sides:
        return [(fold != number, fold == number) for number in range(len(kinds))]
    if unknown := set(sides).difference(_SIDES, _DEVELOPMENT):
        raise ValueError(f"The folds are named train and test, but some {min(unknown)!r}.")
    tested = np.array([_SIDES.get(side, False) for side in sides])[fold]
    return [(~tested, tested)]


def _positions(chosen: ArrayLike, rows: Array) -> Array:
    chosen = np.asarray(chosen)
    try:
        return rows[chosen] if chosen.size else rows[:0]
    except IndexError as error:
        raise ValueError(f"cv must give positions among the {len(rows)} rows of X.") from error


def _check_folds(folds: Folds, speakers: Array) -> None:
    if not folds or not all(len(test) for _, test in folds):
        raise ValueError("cv must have a fold, and each fold must have rows to test.")
    if np.bincount(np.concatenate([test for _, test in folds])).max() > 1:
        raise ValueError("cv tests some rows more than once. A row may be tested once at most.")
    for number, (train, test) in enumerate(folds):
        if len(shared := np.intersect1d(speakers[train], speakers[test])):
            raise ValueError(
                f"{len(shared)} speakers are in both the training and the test rows of fold "
                f"{number}, which would inflate the score. Give folds (cv) that keep them whole."
            )


def in_order_of_rows(folds: Folds) -> tuple[Array, Array]:
    """The tested rows, sorted, and the number of the fold that tests each."""
    rows = np.concatenate([test for _, test in folds])
    numbers = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    order = np.argsort(rows, kind="stable")
    return rows[order], numbers[order]


def linked(pairs: Array, size: int) -> Array:
    """A group for each row, which it shares with those that it is paired with."""
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(size, size))
    return connected_components(links, directed=False)[1]


def keep_apart(folds: Folds, pairs: Array) -> tuple[Folds, Array]:
    """Drop from training the partner of every test row. Also return the pairs that needed it."""
    cleaned, parted = [], np.zeros(len(pairs), bool)
    for train, test in folds:
        partners = np.isin(pairs, train) & np.isin(pairs, test)[:, ::-1]
        cleaned.append((train[~np.isin(train, pairs[partners])], test))
        parted |= partners.any(axis=1)
    return cleaned, pairs[parted]


def pair_folds(folds: Folds, classes: Array, speakers: Array) -> Folds:
    """Join folds until each speaker has been held out with a few of other classes.

    Each speaker has one class, and only scores of one model can be compared. Large folds hold
    enough classes already, so a large study gets none.
    """
    # By fold and class: its speakers, and how many of other classes each of those has met.
    sizes = np.zeros((len(folds), classes.max() + 1), int)
    for size, (_, test) in zip(sizes, folds, strict=True):
        np.add.at(size, classes[test[np.unique(speakers[test], return_index=True)[1]]], 1)
    others = sizes.sum(axis=1, keepdims=True) - sizes
    met, pairs = others.copy(), []
    differ = ~np.eye(sizes.shape[1], dtype=bool)
    for a, b in sorted(combinations(range(len(folds)), 2), key=lambda x: x[1] - x[0]):
        meeting = np.outer(sizes[a], sizes[b]).astype(bool) & differ
        both_need = np.maximum.outer(met[a], met[b]) < _ENOUGH_MET
        one_has_none = np.minimum.outer(met[a], met[b]) == 0
        if not (meeting & (both_need | one_has_none)).any():
            continue
        train = np.intersect1d(folds[a][0], folds[b][0])
        left, *before = (len(np.unique(speakers[x])) for x in (train, folds[a][0], folds[b][0]))
        if left and left >= _LEAST_LEFT * min(before):
            pairs.append((train, np.union1d(folds[a][1], folds[b][1])))
            met[a] += others[b]
            met[b] += others[a]
    return pairs


def compares_all_classes(folds: Folds, classes: Array) -> bool:
    """Whether each tested class is held out together with another, in some fold."""
    together = [set(classes[test].tolist()) for _, test in folds]
    return set().union(*together) == set().union(*(x for x in together if len(x) > 1))
