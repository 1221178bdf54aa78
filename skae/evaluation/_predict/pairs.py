"""Folds held out two at a time, so that one model scores speakers of different classes."""

from itertools import combinations

import numpy as np

from skae._utils.typing import Array
from skae.evaluation._predict.folds import Folds

#: Comparing a speaker with more than so many of other classes adds fits, and little precision.
_ENOUGH_MET = 5
#: Two folds are not joined if less than this share of their training speakers would be left.
_LEAST_LEFT = 0.7


def pair_folds(folds: Folds, classes: Array, speakers: Array) -> Folds:
    """Join folds until each speaker has been held out with a few of other classes.

    Each speaker has one class. Large folds hold enough already, so a large study gets none.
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
