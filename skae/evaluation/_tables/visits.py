"""Whether a study's visits were sorted alike in each group, and how their conversations differ."""

import pandas as pd

from skae._utils.wording import some_of
from skae.evaluation._checks.finding import Finding
from skae.evaluation._tables.groups import compare_groups

#: These tell of the sorting and not of the child. All are in per cent.
_OF_SORTING = "unassigned (% of the speech)", "declined (% of the sound)", "check (%)", "failed (%)"
#: A smaller difference in them moves too little speech to matter, however sure it is.
_LEAST_POINTS = 2


def with_groups(
    visits: pd.DataFrame, speaker_of: dict[object, str], group_of: pd.Series, role: str
) -> pd.DataFrame:
    """With each tested visit's "speaker" and "group". For one without rows, that is its `role`."""
    speakers = visits["path"].map(speaker_of)
    given = visits.reindex(columns=["speaker", role])
    is_empty = visits["seconds_marked"] + visits["seconds_found"] == 0
    lost = given[role].where(is_empty & given[role].isin(group_of))
    table = visits.drop(columns=["speaker", "label", "category"], errors="ignore")
    table.insert(1, "speaker", speakers.fillna(given["speaker"]))
    table.insert(2, "group", speakers.map(group_of).astype(object).fillna(lost))
    return table


def compare_sorting(visits: pd.DataFrame, reference: object) -> pd.DataFrame:
    """How the groups differ in what was marked, found and left out."""
    visits = visits.dropna(subset=["speaker", "group"])
    sound = visits.filter(regex=r"^seconds_\w+$").sum(axis=1)
    shares = (
        visits["seconds_unassigned"] / (sound - visits["seconds_declined"]),
        visits["seconds_declined"] / sound,
        visits["check"],
        1.0 - visits["passed"],
    )
    measures = pd.DataFrame(
        {"marked (s)": visits["seconds_marked"], "found (s)": visits["seconds_found"]}
        | {name: 100 * share for name, share in zip(_OF_SORTING, shares, strict=True)}
    )
    return compare_groups(
        measures, visits["group"], speakers=visits["speaker"], reference=reference
    )


def conversation_measures(visits: pd.DataFrame, paths: pd.Series) -> pd.DataFrame:
    """A row for each of the `paths`. Only a visit's first has values, so that it counts once."""
    measures = visits.set_index("path").loc[:, "passed":].drop(columns="passed")
    return measures.reindex(paths.mask(paths.duplicated()))


def check_sorting(differences: pd.DataFrame) -> list[Finding]:
    """`differences` are from `compare_sorting`."""
    apart = (differences["mean"] - differences["reference_mean"]).abs() >= _LEAST_POINTS
    rows = differences[
        differences.index.isin(_OF_SORTING) & apart & (differences["q_value"] < 0.05)
    ]
    found = [
        f"{x.Index} is {x.mean:.0f} for {x.group} and {x.reference_mean:.0f} for {x.reference}"
        for x in rows.itertuples()
    ]
    message = (
        f"The groups' turns were not sorted alike: {some_of(found, '; ')}. So they may differ in "
        "what was left out, and not in how they speak. Mark more turns in the visits that fare "
        "worst in tables/visits.csv."
    )
    return [Finding("sorting", message)] if found else []
