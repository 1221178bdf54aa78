"""Whether each speaker id stands for one person, and each person has one id."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd
from scipy.linalg import svdvals
from scipy.special import bdtrc
from sklearn.metrics import euclidean_distances

from skae._utils.cells import find_missing
from skae._utils.codes import find_code
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.evaluation._checks.columns import are_items
from skae.evaluation._checks.finding import Finding
from skae.evaluation._predict.folds import Folds, linked
from skae.evaluation._predict.numbers import standardise

#: If no more than this share of the speakers have several labels, the label is a speaker's own.
_FEW_MIXED = 0.25
#: Twins are at most this share as far from each other as from the next speaker.
_CLOSER = 0.5
#: Among random points of the same spread, this share may pass for twins.
_BY_CHANCE = 0.01
_BEYOND_LUCK = 1e-3
_FAR_MORE = 0.2
#: Rows this near in a sheet may be one person's.
_RUN = 5
#: A person has no more than this share of the ids, so a sex or a site is not taken for one.
_LARGEST_SHARE = 0.2
_FEWEST_IDS, _FEWEST_COLUMNS = 8, 3
_MOST_TESTED = 500


def check_gaps(cells: Array, role: str) -> Iterator[Finding]:
    names, counts = np.unique(cells, return_counts=True)
    if (gaps := np.array(find_missing(names))).any():
        marks = some_of([*map(repr, names[gaps].tolist())])
        yield Finding(
            "missing",
            f"In {counts[gaps].sum()} rows the {role} is {marks}, which counted as a {role} like "
            f"any other. If it means that the {role} is not known, leave those rows out.",
        )


def check_codes(*tables: pd.DataFrame) -> Iterator[Finding]:
    columns = (item for table in tables for item in table.select_dtypes("number").items())
    found = {f"{x} in {name!r}": 0 for name, cells in columns if (x := find_code(cells.to_numpy()))}
    if found:
        yield Finding(
            "missing",
            f"Far from the other values lies {some_of(list(found))}, which counted as a number. If "
            "it stands for a gap, put NaN in its place, or leave those rows out.",
        )


def check_mixed_labels(labels: Array, ids: Array) -> Iterator[Finding]:
    by_speaker = pd.Series(labels).groupby(ids)
    counts = by_speaker.nunique()[by_speaker.size() > 1]
    mixed = counts.index[counts > 1].tolist()
    if 0 < len(mixed) <= _FEW_MIXED * len(counts):
        yield Finding(
            "mixed-speakers",
            f"Each speaker has one label, except {some_of(mixed)}. If such an id stands for two "
            "people, as when each group is numbered on its own, give each their own; if a label is "
            "wrong, mend it. Until then there is no AUC, and no decision for each speaker.",
        )


def check_twins(table: pd.DataFrame, labels: Array, ids: Array, folds: Folds) -> Iterator[Finding]:
    """Tested speakers who are far closer to a training speaker than people are to each other."""
    names, speakers = np.unique(ids, return_inverse=True)
    measured = table.loc[:, ~are_items(table) & table.notna().any().to_numpy()].to_numpy(float)
    if len(names) < _FEWEST_IDS or measured.shape[1] < _FEWEST_COLUMNS:
        return
    rows = pd.DataFrame(standardise(measured, measured[:0])[0])
    if labels.dtype.kind != "f":  # people with the same label are rightly alike
        rows -= rows.groupby(labels).transform("mean")
    voices, rng = rows.groupby(speakers).mean().to_numpy(), np.random.default_rng(0)
    fold, trains = np.full(len(names), -1), np.zeros((len(folds), len(names)), bool)
    for number, (train, test) in enumerate(folds):
        fold[speakers[test]], trains[number, speakers[train]] = number, True
    tested = np.sort(rng.permutation(np.flatnonzero(fold >= 0))[:_MOST_TESTED])

    order, gaps = _neighbours(voices, tested)
    pairs = _namesakes(names, tested, order[:, 0])
    if not len(pairs):
        pairs = _close_pairs(voices, tested, order, gaps, rng)
    parted = pairs[trains[fold[pairs[:, 0]], pairs[:, 1]]]
    if len(parted):
        one_each = parted[np.unique(parted[:, 0], return_index=True)[1]]
        examples = dict.fromkeys(" and ".join(map(str, names[np.sort(x)])) for x in one_each)
        people = linked(pairs, len(names)).max() + 1
        count = f" The {len(names)} speakers may be {people} people."
        yield Finding(
            "twins",
            f"Of {len(tested)} tested speakers, {len(one_each)} have a near twin in training under "
            f"another id ({some_of(list(examples), '; ')})."
            f"{count if len(tested) == np.sum(fold >= 0) else ''} If so, the score is too high for "
            "new speakers: give all the rows of one person the same id.",
        )
    elif len(names) == len(ids) and not len(pairs):
        yield from _check_runs(np.argsort(speakers), labels, tested, order[:, 0])


def _check_runs(rows: Array, labels: Array, tested: Array, nearest: Array) -> Iterator[Finding]:
    """Where each row has its own id, one person's rows still stand together in the sheet."""
    is_near = np.abs(rows[tested] - rows[nearest]) <= _RUN
    # A sheet may be sorted by label, which leaves a row fewer others to be like.
    n_labels = 1 if labels.dtype.kind == "f" else len(np.unique(labels))
    if _are_too_many(is_near, 2 * _RUN * n_labels / len(rows)):
        yield Finding(
            "twins",
            f"Each row has a speaker id of its own, yet for {is_near.mean():.0%} of them the most "
            f"similar row is no more than {_RUN} rows away. If such rows are one person's, the "
            "score is too high for new speakers: give them the same id.",
        )


def _are_too_many(hits: Array, rate: float) -> bool:
    """Whether far more nearest neighbours are of some kind than the `rate` of chance."""
    if hits.mean() < rate + _FAR_MORE:
        return False
    # Two nearest neighbours are often each other's, and count once.
    return bool(bdtrc(hits.sum() // 2 - 1, len(hits) // 2, rate) < _BEYOND_LUCK)


def _neighbours(voices: Array, chosen: Array) -> tuple[Array, Array]:
    """The nearest others of each chosen speaker, and their distances as shares of the next's."""
    distances = euclidean_distances(voices[chosen], voices)
    distances[np.arange(len(chosen)), chosen] = np.inf
    order = np.argsort(distances, axis=1)[:, : int(_LARGEST_SHARE * len(voices)) + 1]
    nearest = np.take_along_axis(distances, order, axis=1) + 1e-6
    return order[:, :-1], nearest[:, :-1] / nearest[:, 1:]


def _close_pairs(
    voices: Array, tested: Array, order: Array, gaps: Array, rng: np.random.Generator
) -> Array:
    """Those before a gap in the distances, if more have one than random points would."""
    spreads = svdvals(voices[tested] - voices[tested].mean(axis=0))
    draws = rng.standard_normal((-(-_MOST_TESTED // len(tested)), len(voices), len(spreads)))
    usual = np.concatenate([_neighbours(x * spreads, tested)[1].min(axis=1) for x in draws])
    is_gap = gaps < min(_CLOSER, np.quantile(usual, _BY_CHANCE))
    near, has_twin = is_gap[:, ::-1].cumsum(axis=1)[:, ::-1] > 0, is_gap.any(axis=1)
    pairs = np.column_stack([np.repeat(tested, near.sum(axis=1)), order[near]])
    n_people = len(np.unique(linked(pairs, len(voices))[pairs[:, 0]]))
    rate = np.mean(usual < gaps.min(axis=1)[has_twin].max(initial=0)) + 1 / len(usual)
    is_luck = bdtrc(n_people - 1, len(tested), rate) > _BEYOND_LUCK
    return pairs[:0] if is_luck else pairs


def _namesakes(names: Array, tested: Array, nearest: Array) -> Array:
    """Pairs of ids such as P01_1 and P01_2, if many speakers' nearest other is such a namesake."""
    words = [re.findall(r"\d+|[^\W\d_]+", str(name)) for name in names]
    parts = pd.DataFrame(zip_longest(*words, fillvalue=""), dtype=object).T
    starts = parts.add(" ").cumsum(axis=1)
    for _, stems in (*starts.iloc[:, ::-1].items(), *parts.items()):
        person = stems.factorize()[0]
        sizes = np.bincount(person)
        if sizes.max() > _LARGEST_SHARE * len(names) or np.median(sizes) < 2:
            continue
        if _are_too_many(person[tested] == person[nearest], (sizes.max() - 1) / len(names)):
            same = (person[tested, None] == person) & (tested[:, None] != np.arange(len(names)))
            return np.column_stack([np.repeat(tested, same.sum(axis=1)), same.nonzero()[1]])
    return np.empty((0, 2), int)
