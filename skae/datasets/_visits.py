"""The account of a study's visits: where each one's sound went, and which need more marks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from skae._utils.wording import some_of
from skae.audio import Visit

_SECONDS = [f"seconds_{x}" for x in ("marked", "found", "others", "unassigned", "declined")]


def list_visits(visits: Mapping[Path, Visit], voice: str, rows: pd.DataFrame) -> pd.DataFrame:
    """`Corpus.visits`. Each visit takes from its `rows` the roles on which they agree."""
    by_path = rows.filter(["speaker", "label", "category"]).groupby(rows["path"])
    roles = by_path.first().where(by_path.nunique() == 1).reindex(list(visits))
    accounts = [[len(x.marks), *x.seconds(voice), x.check, x.has_passed] for x in visits.values()]
    parts = [
        roles.rename_axis("path").reset_index(),
        pd.DataFrame(accounts, columns=["marks", *_SECONDS, "check", "passed"]),
        pd.DataFrame([x.conversation(voice) for x in visits.values()]),
    ]
    return pd.concat(parts, axis=1).round(3)


def describe_visits(table: pd.DataFrame, visits: Mapping[Path, Visit], voice: str) -> Iterator[str]:
    """Sentences on what `list_visits` gave."""
    marked, found, others, unassigned, declined = table[_SECONDS].sum()
    speakers = pd.concat([x.turns["voice"] for x in visits.values()]).dropna()
    yield (
        f"In {len(table):,} recording{'s' * (len(table) > 1)}, {marked + found:,.0f} s in "
        f"{(speakers == voice).sum():,} turns were taken for {voice!r}, of which {marked:,.0f} s "
        f"were marked. Left out: {others:,.0f} s of "
        f"{some_of(sorted(map(repr, set(speakers) - {voice})))}, {unassigned:,.0f} s that could "
        f"not be assigned, and {declined:,.0f} s of sound that is not speech."
    )
    has_marks, passed = table["marks"] > 0, table["passed"].astype(bool)
    if names := _names(table, has_marks & ~passed):
        yield (
            "Only the marked turns are used where the sorting failed its check. Mark more turns "
            f"of each person, in different moods, and look for marks on a wrong tier, in: {names}."
        )
    if count := (~has_marks & passed).sum():
        yield f"The marked recordings taught who speaks in {count} without marks."
    if names := _names(table, ~has_marks & ~passed):
        yield (
            "Nothing is used where nothing is marked and the marked recordings do not surely tell "
            f"who speaks. Mark about three turns of each person in: {names}."
        )


def _names(table: pd.DataFrame, chosen: pd.Series) -> str:
    """Every one, with its folder if that is needed to tell it."""
    depth = 1 if len({x.name for x in table["path"]}) == len(table) else 2
    return ", ".join("/".join(x.parts[-depth:]) for x in table["path"][chosen])
