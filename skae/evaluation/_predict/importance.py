"""Predictions with one family of features at a time replaced by other speakers' values."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from skae._utils.indexing import take_rows
from skae._utils.typing import Array, Matrix

#: True for families by the columns' names, or the names of each family's columns.
Families = bool | Mapping[str, Sequence[str]]

_REPEATS = 3
_MOST_FAMILIES = 30
#: By how the name of an acoustic feature starts. The first that fits counts.
_ACOUSTIC = {
    "states of the voice": r"\w+\.states\.",
    "pitch": r"pitch",
    "timing": r"timing|paus",
    "loudness": r"level|loudness|band\d\.",
    "voice quality": r"log_jitter|log_shimmer|periodicity|hnr|cpp|harmonicity|h\d_",
    "formants": r"log_(child_)?f\d",
    "spectral covariance": r"mfcc\d+_mfcc|band\d_band",
    "cepstrum": r"mfcc",
    "spectral balance": r"",
}


def find_families(names: Sequence[str], chosen: Families) -> dict[str, list[int]]:
    """The positions of each family's columns."""
    if isinstance(chosen, Mapping):
        families = {
            family: np.flatnonzero(np.isin(names, members)).tolist()
            for family, members in chosen.items()
        }
        if empty := [family for family, columns in families.items() if not columns]:
            raise ValueError(
                f"importance: the model's last step has no column of the family {empty[0]!r}. "
                f"Its columns have names such as {names[0]!r}."
            )
        return families
    named = dict(enumerate(names))
    if any(re.search(r"(^|__)(pitch\.voiced|mfcc\d+\.all)\.", name) for name in names):
        return _grouped(named, _acoustic_family)
    for family_of in (str, lambda name: re.split(r"[._ ]", name)[0]):
        if min(2, len(named)) <= len(families := _grouped(named, family_of)) <= _MOST_FAMILIES:
            return families
    blocks = np.array_split(list(named), 10)
    return {f"{names[block[0]]} to {names[block[-1]]}": block.tolist() for block in blocks}


def without_each(
    predict: Callable[[Matrix], Array],
    train: Matrix,
    test: Matrix,
    families: Mapping[str, list[int]],
    seed: int,
) -> dict[str, Array]:
    """For each family, predictions of shape (_REPEATS, n_test).

    Shuffling within the test rows would not do: a fold may hold a single speaker.
    """
    size = len(test)
    drawn = take_rows(train, np.random.default_rng(seed).integers(len(train), size=_REPEATS * size))
    repeated, found = take_rows(test, np.tile(np.arange(size), _REPEATS)), {}
    for family, columns in families.items():
        mixed = repeated.copy()
        if isinstance(mixed, pd.DataFrame):
            mixed.isetitem(columns, drawn.iloc[:, columns].set_axis(mixed.index))
        else:
            mixed[:, columns] = drawn[:, columns]
        found[family] = predict(mixed).reshape(_REPEATS, size)
    return found


def _acoustic_family(name: str) -> str:
    name = name.rpartition("__")[2]
    if name.count(".") != 2 or name.startswith("layer"):
        return name.partition(".")[0]
    return next(family for family, start in _ACOUSTIC.items() if re.match(start, name))


def _grouped(named: Mapping[int, str], family_of: Callable[[str], str]) -> dict[str, list[int]]:
    families = defaultdict(list)
    for at, name in named.items():
        families[family_of(name)].append(at)
    return dict(families)
