"""Testing on a corpus that the model was not made from: a second site, or a saved model."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skae._utils.cells import identity, person
from skae.datasets import Corpus, stack_rows
from skae.evaluation import Finding
from skae.persistence import find_heard

_MOST_NAMED = 5


def join(train: Corpus, test: Corpus) -> Corpus:
    """One corpus of both, spelt as the first is, in which no speaker id is on both sides."""
    tested = test.table.drop(
        columns=[] if train.categories is not None else "category", errors="ignore"
    )
    for role in tested.filter(["label", "category"]):
        tested[role] = spelt_as(train.table[role], tested[role])
    if test.speakers is not None:
        ids = tested["speaker"]
        tested["speaker"] = ids.mask(ids.isin(_shared(train, ids)), ids + " (test)")
    if train.categories is not None and test.categories is None:
        tested["category"] = train.categories[0]  # it is scored by labels alone
    left_out = (*train.left_out, *test.left_out)
    visits = [x.visits for x in (train, test) if x.visits is not None]
    both = pd.concat(visits).drop_duplicates("path", ignore_index=True) if visits else None
    return replace(train, table=stack_rows([train.table, tested]), left_out=left_out, visits=both)


def as_joined(ids: Iterable[str], test: Corpus, joined: Corpus) -> list[str]:
    """Ids, with each tested speaker's as it stands at the end of `joined`."""
    if test.speakers is None or joined.speakers is None:
        return list(ids)
    renamed = dict(zip(map(person, test.speakers), joined.speakers[-len(test) :], strict=True))
    return [str(renamed.get(person(name), name)) for name in ids]


def spelt_as(
    known: Iterable[object], names: Iterable[object], key: Callable[[object], str] = identity
) -> list[object]:
    known = list(dict.fromkeys(known))
    exact, alike = {str(x): x for x in known}, {key(x): x for x in known}
    return [exact.get(str(name), alike.get(key(name), name)) for name in names]


def check_participants(train: Corpus, test: Corpus) -> None:
    """Where two sites both number their people from 1, a row of one sheet seems to fit both."""
    shared = train.participants_rows & test.participants_rows
    if shared and train.participants and train.participants.samefile(str(test.participants)):
        raise ValueError(
            f"{train.participants}: its row {min(shared)} fits somebody in {train.name} and "
            f"somebody in {test.name}. Give the second corpus a sheet of its own, with "
            "--test-participants or in its own load_corpus."
        )


def check_ids(trained: Corpus | Path, test: Corpus) -> Iterator[Finding]:
    """Two corpora may both number their speakers from 1, so only the user can know."""
    if test.speakers is None:
        return
    if isinstance(trained, Corpus):
        shared = _shared(trained, test.speakers)
    else:
        with warnings.catch_warnings(record=True, action="always") as unchecked:
            shared = find_heard(trained, test.speakers)
        for warning in unchecked:
            advice = "If the tested speakers are new to it, say so with --other-speakers."
            yield Finding("leak", f"{warning.message} {advice}")
    if shared:
        yield Finding(
            "leak",
            f"{len(shared)} of the tested speakers have the id of a training speaker, such as "
            f"{', '.join(shared[:_MOST_NAMED])}. If they are the same people, the score is too "
            "high for new speakers. If they are not, say so with --other-speakers.",
        )


def _shared(train: Corpus, tested: Iterable[str]) -> list[str]:
    """The tested ids that a training speaker has too, in whatever spelling."""
    known = set(map(person, train.table.get("speaker", ())))
    return sorted({str(name) for name in tested if person(name) in known})
