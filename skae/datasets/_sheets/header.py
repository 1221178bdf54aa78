"""Where a sheet's table is, and what its columns are for."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skae._utils.cells import tidy
from skae.datasets._corpus import ROLES
from skae.datasets._sheets.cells import Grid

#: For each role: the header that the user named, None to recognise one, or False for none.
Wanted = Mapping[str, str | bool | None]

_UNIT = "(?:time)?(?:in)?(?:s|secs?|seconds|ms|msec|milliseconds|(?:hh)?(?:mm)?ss(?:s|ms|msec)?)?"
#: Headers that are recognised, as patterns of falling priority.
_HEADERS = {
    "path": ("path|filepath", "file|filename", "recording|audio|wav|clip"),
    "label": ("label|emotion", "class"),
    "speaker": ("speaker|speakerid", "participant|participantid|subject|actor"),
    "category": ("category", "group"),
    "start": ("start", f"(?:start|begin){_UNIT}", f"(?:onset|tmin|xmin|tstart|tbeg|from){_UNIT}"),
    "end": ("end", f"(?:end|stop){_UNIT}", f"(?:offset|tmax|xmax|tend|to){_UNIT}"),
    # In a sheet of people, these stand for the speaker too.
    "person": ("(?:subject|child|patient|person|participant)(?:id|code)", "id|code", "child|name"),
}
_DURATION = re.compile(f"(?:duration|t?dur|length|len){_UNIT}")
_OFFSET = re.compile(f"offset{_UNIT}")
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

    header: list[str]
    columns: dict[str, int]
    rows: dict[int, list[str]]

    @property
    def role_headers(self) -> dict[str, str]:
        return {role: tidy(self.header[at]).lower() for role, at in self.columns.items()}

    def is_in_milliseconds(self, role: str) -> bool:
        return bool(
            re.search(r"(?<!ss)(ms|msec|milliseconds)$", _key(self.header[self.columns[role]]))
        )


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
        raise NoHeaderError(
            f"{path}: no header has columns {' and '.join(map(repr, names))}; the likeliest row "
            f"has {str(widest)[:200]}. Rename them, or name the {' and '.join(needed)} columns to "
            "use."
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
    return Table(header, _assign_roles(path, header, wanted), rows)


def find_people(path: Path, grids: dict[str, Grid], wanted: Wanted) -> Table:
    """A table with one row a person or a recording. A named column may be another sheet's."""
    grids = {name: grid for name, grid in grids.items() if _key(name) == "participants"} or grids
    wanted = {**wanted, "start": False, "end": False, "person": None}
    wanted = as_found(wanted, grids, ROLES)
    for key in ("speaker", "path", "person"):
        with suppress(NoHeaderError):
            table = find_table(path, grids, wanted, [key])
            break
    else:
        raise ValueError(
            f"{path}: no header has a column 'speaker', 'participant_id' or 'file'. Rename the "
            "column that says whose row it is, or give it as `speaker_column`."
        )
    columns = dict(table.columns)
    if "speaker" not in columns and (found := _candidates(table.header, "person", wanted)):
        columns["speaker"] = found[0]
    if (
        not wanted["label"]
        and "label" in columns
        and _key(table.header[columns["label"]]) == "class"
    ):
        del columns["label"]  # a child's class is more likely one at school
    return replace(table, columns=columns)


def as_found(wanted: Wanted, grids: dict[str, Grid], roles: Collection[str]) -> Wanted:
    """`wanted`, for a sheet that may lack the columns that were named for these `roles`.

    Two sheets may each have their own header for the speaker or the file. A label or a category
    that was named is that column and no other.
    """
    cells = {_key(cell) for grid in grids.values() for row in grid[:_TOP] for cell in row}
    lacking = [x for x in roles if isinstance(name := wanted[x], str) and _key(name) not in cells]
    return {**wanted, **{x: None if x in ("speaker", "path") else False for x in lacking}}


def is_our_output(grids: dict[str, Grid]) -> bool:
    """Whether this is a table of predictions or of features, as the command line writes them."""
    headers = [grid[0] for grid in grids.values() if grid and grid[0][:1] == ["path"]]
    return any(
        any(re.fullmatch(r"predicted(_\w+)?", name) for name in header)
        or sum(bool(_FEATURE_NAME.fullmatch(name)) for name in header) >= 20
        for header in headers
    )


def is_path_header(header: str) -> bool:
    return any(re.fullmatch(pattern, _key(header)) for pattern in _HEADERS["path"])


def _key(header: str) -> str:
    return re.sub(r"[\s_.:#()\[\]-]", "", tidy(header).casefold())


def _candidates(header: list[str], role: str, wanted: Wanted) -> list[int]:
    choice = wanted[role]
    if choice is False:
        return []
    taken = {_key(x) for other, x in wanted.items() if other != role and isinstance(x, str)}
    keys = {at: key for at, key in enumerate(map(_key, header)) if key not in taken}
    for pattern in [re.escape(_key(choice))] if isinstance(choice, str) else _HEADERS[role]:
        if found := [at for at, key in keys.items() if re.fullmatch(pattern, key)]:
            return found
    return []


def _assign_roles(path: Path, header: list[str], wanted: Wanted) -> dict[str, int]:
    columns = {}
    for role in ROLES:
        found = _candidates(header, role, wanted)
        if len(found) > 1:
            raise ValueError(
                f"{path}: each of the columns {[header[at] for at in found]} could be the "
                f"{role}; name the {role} column to use."
            )
        if found:
            columns[role] = found[0]
        elif isinstance(wanted[role], str):
            raise ValueError(f"{path}: there is no column {wanted[role]!r} among {header}.")
    _settle_times(path, header, wanted, columns)
    return columns


def _settle_times(path: Path, header: list[str], wanted: Wanted, columns: dict[str, int]) -> None:
    """Leave a start with an end or a duration among the roles, or else no times at all."""
    keys = list(map(_key, header))
    durations = [at for at, key in enumerate(keys) if _DURATION.fullmatch(key)]
    if durations and False not in (wanted["start"], wanted["end"]):
        # Beside a duration, a lone "offset" is how far into the file a stretch starts.
        if "start" not in columns and "end" in columns and _OFFSET.fullmatch(keys[columns["end"]]):
            columns["start"] = columns.pop("end")
        if "start" in columns and columns.get("end", durations[0]) in durations:
            columns["duration"] = columns.pop("end", durations[0])
    times = [role for role in ("start", "end", "duration") if role in columns]
    if len(times) == 1:
        name = header[columns.pop(times[0])]
        # On its own, an "onset" is more likely that of an illness.
        is_time = wanted[times[0]] or _key(name).startswith(("start", "begin", "end"))
        if is_time and False not in (wanted["start"], wanted["end"]):
            raise ValueError(
                f"{path}: segments need a column 'start' and a column 'end' or 'duration', but "
                f"there is only {name!r}. Add the other; or rename this one, if each file is to "
                "be used whole."
            )
