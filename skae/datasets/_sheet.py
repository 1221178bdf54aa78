"""A corpus from a sheet with one row a recording."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from skae.datasets._cells import Grid, read_grids
from skae.datasets._corpus import ROLES, Corpus, build_corpus, tidy

#: Headers that are recognised, in groups of falling priority.
_HEADERS = {
    "path": (("path", "filepath"), ("file", "filename"), ("recording", "audio", "wav", "clip")),
    "label": (("label", "emotion"), ("class",)),
    "speaker": (("speaker", "speakerid"), ("participant", "participantid", "subject", "actor")),
    "category": (("category",), ("group",)),
}
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!")

Wanted = Mapping[str, str | bool | None]


class NoHeaderError(ValueError):
    """The file has no row that names the columns of paths and labels."""


def read_sheet(
    path: Path, wanted: Wanted, worksheet: str | None, encoding: str | None, allow_missing: bool
) -> Corpus:
    grid, header_at = _find_table(path, read_grids(path, encoding), wanted, worksheet)
    header = grid[header_at]
    columns = _assign_roles(path, header, wanted)
    rows = {
        number: [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        for number, row in enumerate(grid, 1)
        if number > header_at + 1 and any(map(tidy, row)) and row != header
    }
    if not rows:
        raise ValueError(f"{path}: there are no rows below the header.")

    locate = _Locator(path.absolute().parent)
    paths = {number: locate(row[columns["path"]]) for number, row in rows.items()}
    problems = []
    first_seen: dict[Path, int] = {}
    for number, row in rows.items():
        faults = [
            f"no {role}"
            for role, column in columns.items()
            if not tidy(row[column]) or row[column] in _SPREADSHEET_ERRORS
        ]
        if any("\n" in row[column] and '"' not in row[column] for column in columns.values()):
            faults.append("a cell runs over several lines; is a quotation mark left open?")
        if any(row[len(header) :]):
            faults.append("more cells than the header has; is a separator in a name not quoted?")
        if typed := row[columns["path"]]:
            if not (allow_missing or os.path.isfile(paths[number])):
                faults.append(f"no such file: {typed}")
            elif (first := first_seen.setdefault(paths[number].resolve(), number)) != number:
                faults.append(f"{typed} is already listed in row {first}")
        problems += [f"\n  row {number}: {fault}" for fault in faults]
    if problems:
        raise ValueError(f"{path}: these rows need mending:{''.join(problems)}")

    names = {column: role for role, column in columns.items()}
    for column, name in enumerate(tidy(cell).lower() for cell in header):
        if name and name not in (*ROLES, *names.values()):
            names.setdefault(column, name)
    table = pd.DataFrame({name: [row[at] for row in rows.values()] for at, name in names.items()})
    return build_corpus(table.assign(path=list(paths.values())), path)


def _key(header: str) -> str:
    return re.sub(r"[\s_.#-]", "", tidy(header).casefold())


def _candidates(header: list[str], role: str, wanted: Wanted) -> list[int]:
    choice, keys = wanted[role], [_key(cell) for cell in header]
    if choice is False:
        return []
    taken = {
        _key(name) for other, name in wanted.items() if other != role and isinstance(name, str)
    }
    groups = ((_key(choice),),) if isinstance(choice, str) else _HEADERS[role]
    for group in groups:
        if found := [at for at, key in enumerate(keys) if key in group and key not in taken]:
            return found
    return []


def _find_table(
    path: Path, grids: dict[str, Grid], wanted: Wanted, worksheet: str | None
) -> tuple[Grid, int]:
    """The one grid with a header, and where that is."""
    if worksheet is not None:
        if worksheet not in grids:
            raise ValueError(f"{path}: there is no worksheet {worksheet!r}.")
        grids = {worksheet: grids[worksheet]}
    found = {}
    for name, grid in grids.items():
        for index, row in enumerate(grid[:100]):
            if _candidates(row, "path", wanted) and _candidates(row, "label", wanted):
                found[name] = grid, index
                break
    if len(found) > 1:
        raise ValueError(f"{path}: {list(found)} all list recordings; name the worksheet to use.")
    if not found:
        rows = [row for grid in grids.values() for row in grid[:10]]
        widest = max(rows, key=lambda row: sum(map(bool, row)), default=[])
        raise NoHeaderError(
            f"{path}: no header has columns {wanted['path'] or 'path'!r} and "
            f"{wanted['label'] or 'emotion'!r}; the likeliest row has {str(widest)[:200]}. "
            "Rename them, or name the path and label columns to use."
        )
    return next(iter(found.values()))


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
    return columns


class _Locator:
    """Finds files as the Windows or Mac that typed the sheet would: in any case or composition."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(_list_by_folded_name)

    def __call__(self, typed: str) -> Path:
        if os.path.isfile(self._folder / typed):
            return self._folder / typed
        literal = self._folder / typed.strip('"').replace("\\", "/").replace("\0", "")
        found = Path(literal.anchor)
        for part in literal.parts[1:]:
            if not os.path.exists(found / part):
                matches = self._listing(found).get(tidy(part).casefold(), [])
                if len(matches) != 1:
                    return literal
                part = matches[0]
            found /= part
        return found


def _list_by_folded_name(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        names.setdefault(tidy(name).casefold(), []).append(name)
    return names
