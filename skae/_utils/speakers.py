"""Speaker ids travel as the last column of X, where no splitter or pipeline can lose them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from skae._utils.cells import one_spelling, person
from skae._utils.typing import Array

if TYPE_CHECKING:
    import pandas as pd

SPEAKER_COLUMN = "speaker"
_PREFIX = "speaker "
_MISSING = ("None", "nan", "<NA>", "NaT", "inf", "-inf")


def with_speakers(features: "Array | pd.DataFrame", speakers: Iterable[object]) -> "pd.DataFrame":
    """A data frame of the features, which keep their types, and then the ids.

    The ids are text that is no number, so that a classifier refuses rather than uses them. Columns
    that had no names are numbered, which scikit-learn takes as having none.
    """
    import pandas as pd

    table = pd.DataFrame(features).copy(deep=False)
    is_named = all(isinstance(name, str) for name in table.columns)
    ids = [_PREFIX + name for name in one_id_each(id_texts(speakers, "speaker"))]
    width = table.shape[1]
    table.insert(width, SPEAKER_COLUMN if is_named else width, ids, allow_duplicates=True)
    return table


def id_texts(ids: Iterable[object], kind: str) -> list[str]:
    """Ids as text, in which 3, 3.0 and "3" are one id. Missing ones are refused."""
    texts = []
    for row, value in enumerate(ids):
        text = str(value)
        if not text.strip() or (not isinstance(value, str) and text in _MISSING):
            raise ValueError(f"The {kind} of row {row} is missing or NaN.")
        texts.append(text.removesuffix(".0") if isinstance(value, float | np.floating) else text)
    return texts


def one_id_each(ids: Iterable[str]) -> list[str]:
    """Each id as its person's rows spell it most often."""
    ids = list(ids)
    people = {name: person(name) for name in set(ids)}
    return one_spelling(ids, map(people.__getitem__, ids))


def is_constant_per_speaker(labels: Array, speakers: Array) -> bool:
    return len(set(zip(speakers.tolist(), labels.tolist(), strict=True))) == len(
        set(speakers.tolist())
    )


def check_labels_vary(labels: Array, speakers: Array) -> None:
    if is_constant_per_speaker(labels, speakers):
        raise ValueError(
            "Scaling by speaker erases whatever is constant for a speaker, and here each speaker "
            "has only one label."
        )


def decide(probabilities: Array, given: Array, speakers: Array) -> tuple[Array, Array]:
    """Each speaker's class and mean probabilities. Classes and speakers are indices from 0.

    The likeliest class is the decision. But a model with a threshold of its own, whose `given`
    labels are not the likeliest, decides by the label that it gave most often.
    """
    sums, votes = np.zeros((2, speakers.max() + 1, probabilities.shape[1]))
    np.add.at(sums, speakers, probabilities)
    if not np.allclose(probabilities[np.arange(len(given)), given], probabilities.max(axis=1)):
        np.add.at(votes, (speakers, given), 1)
    means = sums / np.bincount(speakers)[:, None]
    return np.where(votes == votes.max(axis=1, keepdims=True), means, -1).argmax(axis=1), means
