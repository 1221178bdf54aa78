"""What a corpus's columns and groups were taken for, said before the work starts."""

import re
from collections.abc import Sequence

import pandas as pd

from skae._utils.cells import tidy
from skae._utils.names import in_order, is_control
from skae._utils.wording import some_of
from skae.datasets import ROLES, Corpus
from skae.evaluation import Reading
from skae.study._held_out import spelt_as

_MOST_NAMED = 12


def groups_of(corpus: Corpus, is_rated: bool) -> pd.Series | None:
    """Each row's group: its label if each speaker has one, or else its category."""
    table = corpus.table[corpus.table["label"] != ""]
    is_own = "speaker" in table and table.groupby("speaker")["label"].nunique().max() == 1
    return table["label"] if is_own and not is_rated else table.get("category")


def choose_sides(
    tested: Corpus, is_rated: bool, reference: object, positive: object
) -> tuple[object, object, dict[str, str]]:
    """The reference group, the positive label, and what to say of them. Each settles the other."""
    if positive is not None:
        [positive] = spelt_as(
            [*tested.table.get("category", ()), *tested.labels.tolist()], [positive]
        )
    if (groups := groups_of(tested, is_rated)) is None or groups.nunique() < 2:
        if reference is not None:
            raise ValueError("`reference` names one of several groups, and there are none.")
        return None, positive, {}
    if reference is None and groups.nunique() == 2 and positive in set(groups):
        order, why = in_order(groups, positive)[::-1], "as you named the other as positive"
    else:
        order = in_order(groups, reference)
        why = "by its name" if is_control(order[0]) else "as it is first in the alphabet"
        why = why if reference is None else "as you named it"
    positive = order[1] if positive is None and len(order) == 2 else positive
    return order[0], positive, {"reference group": f"{order[0]}, {why}"}


def describe(
    corpora: Sequence[Corpus],
    is_rated: bool,
    used: Sequence[str],
    choices: dict[str, str],
    reference: object = None,
) -> Reading:
    """A second corpus is the one to test on. The `used` columns have no role, yet count."""
    counts, said = [], {}
    for corpus, side in zip(corpora, ["", "test "], strict=False):
        sizes = _counts(corpus, groups_of(corpus, is_rated), reference)
        counts.append(sizes.add_prefix(side, axis=0))
        for role in (*ROLES, "participants"):
            if role in corpus.origins and role in (*corpus.table, "participants"):
                said[side + role] = corpus.origins[role]
    known = {*ROLES, "duration", "channel", *(tidy(name).lower() for name in used)}
    if unused := list(dict.fromkeys(x for part in corpora for x in part.table if x not in known)):
        choices = choices | {"columns not used": some_of(unused, most=_MOST_NAMED)}
    words = {role: corpora[0].headers.get(role, role) for role in ("label", "category")}
    if tier := re.fullmatch("the tier '(.+)'", corpora[0].origins.get("label", "")):
        words["label"] = tier[1]
    if words["label"].lower() == words["category"]:  # two headings must differ
        words["label"] = f"{words['label']} (the label)"
    if is_rated and words["label"] == "label":
        words["label"] = "rating"
    return Reading(pd.concat(counts), said | choices, words)


def _counts(corpus: Corpus, groups: pd.Series | None, reference: object) -> pd.DataFrame:
    parts = (
        {} if groups is None or groups.nunique() < 2 else dict(list(corpus.table.groupby(groups)))
    )
    order = sorted(parts, key=lambda group: group != reference)
    names = {"speaker": "people", "path": "recordings"}
    rows = [
        {**part.filter(names).nunique().rename(names), "rows": len(part)}
        for part in (*map(parts.__getitem__, order), corpus.table)
    ]
    return pd.DataFrame(rows, [*order, "all"])
