"""The tables of a paper: who took part, how the groups differ, and how well each was heard."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.indexing import indexable, n_rows, take_rows
from skae._utils.speakers import is_constant_per_speaker
from skae._utils.tables import format_table
from skae._utils.typing import Array, Matrix
from skae._utils.wording import some_of
from skae.audio import Segment, parse_recordings, readable_measures
from skae.evaluation._checks.covariates import Covariates, find_unreadable
from skae.evaluation._checks.finding import Finding
from skae.evaluation._per_speaker import SpeakerDecisions
from skae.evaluation._result import Evaluation
from skae.evaluation._tables.groups import (
    as_categories,
    compare_groups,
    group_of_each,
    in_several_groups,
    pairs_of,
    read_groups,
)
from skae.evaluation._tables.participants import all_covariates, are_children, describe_groups
from skae.evaluation._tables.recall import recall_by_group
from skae.evaluation._tables.visits import (
    check_sorting,
    compare_sorting,
    conversation_measures,
    with_groups,
)

_NAMES = (
    "participants",
    "group_differences",
    "speaker_confusion",
    "recall_by_group",
    "visits",
    "sorting_by_group",
)
#: In a visit, that is a matter of when the other person speaks.
_LENGTH = "length of a clip's speech (s)"


@dataclass(frozen=True, repr=False, eq=False)
class Tables:
    """What :func:`make_tables` gives. A table that the study does not call for is None.

    Attributes
    ----------
    participants : DataFrame
        A row for each group, or one for "all". Its columns are pairs: ("speakers", ""),
        ("recordings", "") if the clips are segments, ("clips", "") and ("seconds", ""); then for
        each covariate the speakers' "mean", "sd", "min" and "max", or how many have each value, and
        how many are "missing".
    group_differences : DataFrame or None
        From :func:`compare_groups`. For visits, the column "about" parts the measures of the
        "voice" from those of the "conversation", and each kind has its own q-values.
    speaker_confusion : DataFrame or None
        How many speakers of each group, in rows, were decided to be of each, in columns.
    recall_by_group : DataFrame or None
        For each pair of groups, by label and for the "mean" of those that both have: the
        "speakers" and "recall" of the "group" and of the "reference", their "difference", and its
        95% interval, "low" and "high".
    adjusted_for : list of str
        The covariates of the adjusted differences.
    notes : list of str
        What was left out of the tables, and why.
    visits : DataFrame or None
        A corpus's `visits`, by path, with the "group" of those that were tested.
    sorting_by_group : DataFrame or None
        From :func:`compare_groups`, for how much of the visits was marked, found and left out.

    See Also
    --------
    skae.report.make_report : Shows them.

    Examples
    --------
    >>> from skae.evaluation import Tables
    >>> [path.name for path in Tables.paths("results")][:2]
    ['participants.csv', 'group_differences.csv']
    """

    participants: pd.DataFrame
    group_differences: pd.DataFrame | None = None
    speaker_confusion: pd.DataFrame | None = None
    recall_by_group: pd.DataFrame | None = None
    adjusted_for: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    visits: pd.DataFrame | None = None
    sorting_by_group: pd.DataFrame | None = None

    @property
    def doubts(self) -> list[Finding]:
        """A finding, if the groups' visits were not sorted alike."""
        return [] if self.sorting_by_group is None else check_sorting(self.sorting_by_group)

    def files(self, folder: str | os.PathLike[str]) -> dict[Path, bytes]:
        """Return each table that there is, as a CSV file.

        Parameters
        ----------
        folder : str or Path
            The files would go in its subfolder ``tables``.

        Returns
        -------
        dict of Path to bytes
            Named like the attributes.
        """
        headers = ["_".join(filter(None, pair)) for pair in self.participants]
        flat = replace(self, participants=self.participants.set_axis(headers, axis=1))
        if self.speaker_confusion is not None:
            flat = replace(flat, speaker_confusion=self.speaker_confusion.add_prefix("decided_"))
        return {
            path: format_table(table.reset_index())
            for path in self.paths(folder)
            if (table := getattr(flat, path.stem)) is not None
        }

    @staticmethod
    def paths(folder: str | os.PathLike[str]) -> list[Path]:
        """Return the files that any study's tables may have.

        Parameters
        ----------
        folder : str or Path
            As in `files`.

        Returns
        -------
        list of Path
            All six.
        """
        return [Path(folder, "tables", f"{name}.csv") for name in _NAMES]


def make_tables(
    result: Evaluation,
    X: Matrix,
    *,
    groups: ArrayLike | None = None,
    covariates: Covariates = None,
    reference: object = None,
    visits: pd.DataFrame | None = None,
    use_level: bool = False,
    cache: bool = True,
    n_jobs: int | None = None,
) -> Tables:
    """Make the tables that a reviewer asks for, of the speakers whom an evaluation tested.

    Parameters
    ----------
    result : Evaluation
        From :func:`evaluate`, for any model.
    X : sequence of recordings, or DataFrame
        The rows that it was given. Groups are compared on the
        :func:`~skae.audio.readable_measures` of recordings, or on a table's columns of numbers.
        A signal needs its rate, unless that is 16 kHz.
    groups : array-like of shape (n_samples,), optional
        The group of each row's speaker. If each speaker has one class, that is the group instead.
    covariates : DataFrame or dict of columns, optional
        To describe, and to adjust the differences for. If an age is among them and most speakers
        are under 14, the formants are children's. Otherwise the voices decide that.
    reference : group, optional
        The one that the others are compared with, as in :func:`compare_groups`.
    visits : DataFrame, optional
        The `visits` of a corpus that was loaded with `voice`, whose rows `X` are. The groups are
        then also compared in their conversations, and in how their turns were sorted.
    use_level, cache, n_jobs
        As in :func:`skae.audio.readable_measures`.

    Returns
    -------
    Tables
        Pass them to :func:`skae.report.make_report`.

    See Also
    --------
    compare_groups : The differences alone, for any measures and without a model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate, make_tables
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = evaluate(GaussianNB(), X, y, speakers=y.index % 10)
    >>> tables = make_tables(result, X, groups=y.index % 2)
    >>> tables.participants["speakers"].tolist(), tables.recall_by_group.index.tolist()
    ([5, 5], [0, 1, 2, 'mean'])
    """
    predictions, size = result.predictions, n_rows(X := indexable(X))
    if (tested := predictions.index).max() >= size:
        raise ValueError(f"X must be the rows that were evaluated, but it has only {size}.")
    amounts = pd.DataFrame({"clips": 1}, range(len(tested)))
    if result.seconds is None:
        rows = pd.DataFrame(X).iloc[tested].infer_objects().select_dtypes(["number", "bool"])
    else:
        rows, amounts["seconds"] = take_rows(parse_recordings(X)[0], tested), result.seconds
    paths = pd.Series([x.path if isinstance(x, Segment) else None for x in rows], dtype=object)
    if paths.count() == len(tested):
        heard = pd.DataFrame({"path": paths, "speaker": predictions["speaker"].to_numpy()})
        amounts.insert(0, "recordings", ~heard.duplicated())
    if predictions["speaker"].isna().any():
        everyone = amounts.agg(["sum"]).set_axis(pd.Index(["all"], name="group"))
        everyone.columns = pd.MultiIndex.from_product([everyone.columns, [""]])
        notes = ["Without speaker ids, no groups can be compared."]
        return Tables(
            everyone, notes=notes, visits=visits if visits is None else visits.set_index("path")
        )

    speakers = predictions["speaker"].to_numpy(str)
    labels = predictions["label"].to_numpy()
    given = None if groups is None else read_groups(groups, size).iloc[tested]
    is_group = result.classes is not None and is_constant_per_speaker(labels, speakers)
    group_of, notes = _groups(read_groups(labels, len(labels)) if is_group else given, speakers)
    reference = reference if group_of.nunique() > 1 else None
    known = all_covariates(covariates, X).iloc[tested].reset_index(drop=True)
    if unread := list(find_unreadable(known, speakers)):
        notes.append(f"Left out as mostly missing, or unreadable: {some_of(unread)}.")
        known = known.drop(columns=unread)
    coded = as_categories(known, speakers)
    rated = {"rating": labels} if result.classes is None else {}
    participants = describe_groups(amounts, coded.assign(**rated), group_of, speakers, reference)
    tables = Tables(participants, speaker_confusion=_confusion(result), notes=notes)
    if visits is not None:
        speaker_of = dict(zip(paths, speakers, strict=True))
        visits = with_groups(visits, speaker_of, group_of, "label" if is_group else "category")
        tables = replace(tables, visits=visits.set_index("path"))
    if not pairs_of(group_of, reference):
        return tables

    members = group_of.reindex(speakers).to_numpy()
    if result.classes is not None and not is_group:
        tables = replace(tables, recall_by_group=recall_by_group(result, members, reference))
    if isinstance(rows, pd.DataFrame):
        names = {name.lower() for name in known}
        measures = rows.loc[:, [str(name).lower() not in names for name in rows]]
    else:
        children = are_children(known, speakers) or None
        measures = readable_measures(
            rows, children=children, use_level=use_level, cache=cache, n_jobs=n_jobs
        )
    if measures.empty:
        return tables
    known = known.loc[:, known.nunique() > 1]
    compare = partial(
        compare_groups, groups=members, speakers=speakers, covariates=known, reference=reference
    )
    differences = compare(measures if visits is None else measures.drop(columns=_LENGTH))
    notes = [*notes, *_gaps(differences, coded[list(known)], members, speakers)]
    if visits is not None:
        tables = replace(tables, sorting_by_group=compare_sorting(visits, reference))
        talk = conversation_measures(visits, paths)
        kinds = {"voice": differences} | ({} if talk.empty else {"conversation": compare(talk)})
        differences = pd.concat([x.assign(about=about) for about, x in kinds.items()])
    return replace(tables, group_differences=differences, adjusted_for=list(known), notes=notes)


def _groups(groups: pd.Series | None, speakers: Array) -> tuple[pd.Series, list[str]]:
    """Each speaker's group, or "all" for everyone if there are not two; and what to note."""
    everyone = pd.Series("all", np.unique(speakers))
    if groups is None or groups.nunique() < 2:
        return everyone, []
    if mixed := in_several_groups(groups, speakers):
        return everyone, [f"No groups are compared, as speakers are in several: {some_of(mixed)}."]
    group_of = group_of_each(groups, speakers)
    lacking = everyone.index.difference(group_of.index).tolist()
    return group_of, [f"Left out for having no group: {some_of(lacking)}."] if lacking else []


def _confusion(result: Evaluation) -> pd.DataFrame | None:
    for stage in filter(None, (result, result.category)):
        if isinstance(stage.per_speaker, SpeakerDecisions):
            decisions, order = stage.per_speaker.predictions, stage.per_speaker.recall.index
            counts = pd.crosstab(decisions["label"], decisions["predicted"])
            counts = counts.reindex(index=order, columns=order, fill_value=0)
            return counts.rename_axis(index="group", columns="decided")
    return None


def _gaps(
    differences: pd.DataFrame, covariates: pd.DataFrame, groups: Array, speakers: Array
) -> list[str]:
    """Why pairs of groups have no effects, or no adjusted ones."""
    pairs = defaultdict(list)
    for pair, table in differences.groupby(["group", "reference"], sort=False):
        if min(len(set(speakers[groups == group])) for group in pair) < 2:
            gap = "Not compared, as a group has only one speaker"
        elif table["effect"].count() and not table.get("adjusted_effect", table["effect"]).count():
            rows = pd.Series(groups).isin(pair).to_numpy()
            gap = f"Not adjusted, as {_obstacle(covariates[rows], groups[rows])}"
        else:
            continue
        pairs[gap].append("{} against {}".format(*pair))
    return [f"{gap}: {some_of(names)}." for gap, names in pairs.items()]


def _obstacle(covariates: pd.DataFrame, groups: Array) -> str:
    apart = [
        name
        for name, column in covariates.items()
        if (column.dtype.kind != "f" or column.nunique() == 2)
        and pd.crosstab(column.to_numpy(), groups).astype(bool).sum(axis=1).max() == 1
    ]
    if apart:
        return f"the groups have no {' or '.join(apart)} in common"
    return "too few speakers are alike in the covariates, or have them all"
