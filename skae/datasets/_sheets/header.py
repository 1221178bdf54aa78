"""Where a sheet's table is, and what its columns are for."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skae._utils.cells import identity, tidy
from skae._utils.names import header_key, is_called
from skae.datasets._corpus import ROLES
from skae.datasets._listing import Listing
from skae.datasets._options import Wanted
from skae.datasets._sheets.cells import Grid

#: A header is within so many rows.
_TOP = 100
_FEATURE_NAME = re.compile(r"\w+(\.\w+)+")


class NoHeaderError(ValueError):
    """The file has no row that names the columns that are needed."""


@dataclass(frozen=True)
class Table:
    """A header, the column of each role, and the rows by the numbers that a spreadsheet shows.

    A column of durations may stand in for that of ends, under the role "duration".
    """

    path: Path
    header: list[str]
    columns: dict[str, int]
    rows: dict[int, list[str]]

    def as_typed(self) -> Listing:
        """Each column that has a header, under its role or else that header in lower case."""
        headers = [tidy(cell).lower() for cell in self.header]
        names = {at: role for role, at in self.columns.items()}
        seen = Counter(names.values())
        for at, name in enumerate(headers):
            if name and name not in ROLES and at not in names:
                names[at] = f"{name}.{seen[name]}" if seen[name] else name
                seen[name] += 1
        cells = {name: [row[at] for row in self.rows.values()] for at, name in names.items()}
        places = {number: f"row {number}" for number in self.rows}
        listing = Listing(self.path, pd.DataFrame(cells, index=list(self.rows)), places)
        for role, at in self.columns.items():
            listing.headers[role] = headers[at]
            listing.origins[role] = f"the column {headers[at]!r} of {self.path.name}"
        for number, row in self.rows.items():
            if any("\n" in row[at] and '"' not in row[at] for at in self.columns.values()):
                fault = "a cell runs over several lines; is a quotation mark left open?"
                listing.add_fault(number, fault)
            if any(row[len(self.header) :]):
                fault = "more cells than the header has; is a separator in a cell not quoted?"
                listing.add_fault(number, fault)
        return listing


def find_table(
    path: Path, grids: dict[str, Grid], wanted: Wanted, needed: Collection[str]
) -> Table:
    """The one grid that has a header with the needed roles."""
    found = {}
    is_list = all(len(row) <= 1 for grid in grids.values() for row in grid)  # else that is a title
    for name, grid in grids.items():
        for index, row in enumerate(grid[:_TOP]):
            if (len(row) > 1 or is_list) and all(_candidates(row, role, wanted) for role in needed):
                found[name] = grid, index
                break
    if len(found) > 1:
        raise ValueError(f"{path}: {list(found)} all list recordings; name the worksheet to use.")
    if not found:
        top = [row for grid in grids.values() for row in grid[:10]]
        widest = max(top, key=lambda row: sum(map(bool, row)), default=[])
        names = [wanted[role] or {"label": "emotion"}.get(role, role) for role in needed]
        options = " and ".join(f"`{role}_column`" for role in needed)
        raise NoHeaderError(
            f"{path}: no header has columns {' and '.join(map(repr, names))}; the likeliest row "
            f"has {str(widest)[:200]}. Rename them, or give them as {options}."
        )
    [(grid, at)] = found.values()
    header = grid[at]
    rows = {
        number: [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        for number, row in enumerate(grid, 1)
        if number > at + 1 and any(map(tidy, row)) and row != header
    }
    if not rows:
        raise ValueError(f"{path}: there are no rows below the header.")
    table = Table(path, header, {}, rows)
    for role in ROLES:
        if found_at := _candidates(header, role, wanted):
            table.columns[role] = _the_one(table, role, found_at)
        elif isinstance(wanted[role], str):
            raise ValueError(f"{path}: there is no column {wanted[role]!r} among {header}.")
    _settle_times(path, header, wanted, table.columns)
    return table


def find_people(path: Path, grids: dict[str, Grid], wanted: Wanted) -> Table:
    """A table with one row a person or a recording. A named column may be another sheet's."""
    grids = {x: grid for x, grid in grids.items() if header_key(x) == "participants"} or grids
    wanted = {**wanted, "path": wanted["path"] or None, "start": False, "end": False}
    wanted = as_found(wanted, grids, ROLES)
    if wanted["label"] is None:  # a child's class is one at school
        wanted = {**wanted, "school": "class"}
    # An id is a person's only for want of another column: beside a file, it counts the visits.
    attempts = [("speaker", wanted), ("path", wanted), ("speaker", {**wanted, "speaker": "id"})]
    for key, attempt in attempts[: 3 if wanted["speaker"] is None else 2]:
        with suppress(NoHeaderError):
            return find_table(path, grids, attempt, [key])
    raise ValueError(
        f"{path}: no header has a column 'speaker', 'participant_id' or 'file'. Rename the "
        "column that says whose row it is, or give it as `speaker_column`."
    )


def as_found(wanted: Wanted, grids: dict[str, Grid], roles: Collection[str]) -> dict:
    """`wanted`, for a sheet that may lack the columns that were named for these `roles`.

    Two sheets may each have their own header for the speaker or the file. A label or a category
    that was named is that column and no other.
    """
    cells = {header_key(cell) for grid in grids.values() for row in grid[:_TOP] for cell in row}
    lacking = [x for x in roles if wanted[x] and header_key(wanted[x]) not in cells]
    return {**wanted, **{x: None if x in ("speaker", "path") else False for x in lacking}}


def column_of_files(headers: Collection[str], named: str | bool | None) -> str | None:
    """In a table of features: the one that was named, one on the list, or openSMILE's "name"."""
    chosen = [x for x in headers if named and header_key(x) == header_key(named)]
    listed = [x for x in headers if is_called(x, "path")]
    return next(iter(chosen or listed or {"name"} & set(headers)), None)


def is_our_output(grids: dict[str, Grid]) -> bool:
    """Whether this is a table of predictions or of features, as the command line writes them."""
    headers = [grid[0] for grid in grids.values() if grid and grid[0][:1] == ["path"]]
    return any(
        any(re.fullmatch(r"predicted(_\w+)?", name) for name in header)
        or sum(bool(_FEATURE_NAME.fullmatch(name)) for name in header) >= 20
        for header in headers
    )


def _candidates(header: list[str], role: str, wanted: Wanted) -> list[int]:
    """The column that the user named, or else all that the list names. None has two roles."""
    taken = {header_key(x) for other, x in wanted.items() if other != role and x}
    free = {at: name for at, name in enumerate(header) if header_key(name) not in taken}
    if (choice := wanted[role]) is None:
        return [at for at, name in free.items() if is_called(name, role)]
    return [at for at, name in free.items() if choice and header_key(name) == header_key(choice)]


def _the_one(table: Table, role: str, found: list[int]) -> int:
    """Of the columns that could have a role. Which it is matters only if their cells differ."""
    if found[1:] and any(
        len({identity(row[at]) for at in found}) > 1 for row in table.rows.values()
    ):
        raise ValueError(
            f"{table.path}: each of the columns {[table.header[at] for at in found]} could be the "
            f"{role}. Give the right one as `{role}_column`, or rename the others."
        )
    return found[0]


def _settle_times(path: Path, header: list[str], wanted: Wanted, columns: dict[str, int]) -> None:
    """Leave a start with an end or a duration among the roles, or else no times at all."""
    keys = list(map(header_key, header))
    durations = [at for at, key in enumerate(keys) if is_called(key, "duration")]
    if durations and False not in (wanted["start"], wanted["end"]):
        # Beside a duration, a lone "offset" is how far into the file a stretch starts.
        if "start" not in columns and "end" in columns and keys[columns["end"]].startswith("off"):
            columns["start"] = columns.pop("end")
        if "start" in columns and columns.get("end", durations[0]) in durations:
            columns["duration"] = columns.pop("end", durations[0])
    times = [role for role in ("start", "end", "duration") if role in columns]
    if len(times) == 1:
        name = header[columns.pop(times[0])]
        # On its own, an "onset" is more likely that of an illness.
        is_time = wanted[times[0]] or header_key(name).startswith(("start", "begin", "end"))
        if is_time and False not in (wanted["start"], wanted["end"]):
            raise ValueError(
                f"{path}: segments need a column 'start' and a column 'end' or 'duration', but "
                f"there is only {name!r}. Add the other; or rename this one, if each file is to "
                "be used whole."
            )
