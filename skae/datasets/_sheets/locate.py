"""From a path as it was typed to the file that was meant."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from skae._utils.cells import is_missing
from skae._utils.wording import some_of
from skae.datasets._files import fold, is_recording, is_stray
from skae.datasets._listing import Listing

_MOST_FOLDERS = 200


def find_files(listing: Listing, allow_missing: bool) -> None:
    """Put files in the column of paths, with None where a row has none."""
    folder, column = listing.source.absolute().parent, listing.table["path"]
    found = locate_all(folder, {typed for typed in column if not is_missing(typed)})

    def file_of(row: int, typed: str) -> Path | None:
        if typed not in found:
            listing.add_fault(row, "no path")
        elif len(found[typed]) > 1:
            names = " or ".join(str(x.relative_to(x.parents[1])) for x in found[typed])
            listing.add_fault(row, f"{typed} could be {names}; give its whole name")
        elif found[typed] or allow_missing:
            return (found[typed] or [literal_path(folder, typed)])[0]
        else:
            listing.add_fault(row, f"no such file: {typed}")
        return None

    listing.table["path"] = [file_of(row, typed) for row, typed in column.items()]
    if found and not any(found.values()) and (there := _find_elsewhere(folder, found)):
        name = Path(os.path.relpath(there, folder.resolve())).as_posix()
        listing.causes.append(
            f"Files of these names are in {there}. If they are the ones, move the sheet there, "
            f"or start each path with '{name}/'."
        )
    elif found and not any(found.values()):
        advice = "To use its numbers and no recordings, name them as `feature_columns`."
        listing.causes.append(advice)


def locate_all(folder: Path, typed: Collection[str]) -> dict[str, list[Path]]:
    """The files that each name may mean.

    If none is beside the sheet, they are looked for in each subfolder that has them all.
    """
    locate = partial(_locate, cache(_list_by_folded_name))
    found = {name: locate(folder, name) for name in typed}
    if any(found.values()):
        return found
    for name in sorted(os.listdir(folder)):
        if not is_stray(name) and all(locate(folder / name, x) for x in typed):
            found = {x: found[x] + locate(folder / name, x) for x in typed}
    return found


def _find_elsewhere(folder: Path, typed: Collection[str]) -> Path | None:
    """A folder near the sheet's that has all these files. They may be another study's."""
    locate, parent = partial(_locate, cache(_list_by_folded_name)), folder.resolve().parent
    near = chain([parent], parent.glob("[!.]*/"), parent.glob("[!.]*/[!.]*/"))
    has_all = (x for x in islice(near, _MOST_FOLDERS) if all(locate(x, name) for name in typed))
    return next(has_all, None)


def match_recordings(sheet: Path, column: pd.Series, recordings: Collection[Path]) -> pd.Series:
    """The recording that each row names: from the sheet's folder, or else by its path's end."""
    endings, wholes = defaultdict(set), defaultdict(set)
    for path in recordings:
        wholes[tuple(map(fold, path.parts))].add(path)
        for parts in (path.resolve().parts, path.parts, path.with_suffix("").parts):
            for first in range(len(parts)):
                endings[tuple(map(fold, parts[first:]))].add(path)

    def find(row: int, typed: str) -> Path | None:
        path = literal_path(Path(), typed or "?")
        beside = literal_path(sheet.parent, typed).resolve()
        choices = [endings[tuple(map(fold, x.parts))] for x in (beside, path)]
        # A table of features may give less of a name than the sheet does.
        for parts in (path.parts, path.with_suffix("").parts)[: 1 + is_recording(path)]:
            choices += [wholes[tuple(map(fold, parts[at:]))] for at in range(len(parts))]
        if len(found := next(filter(None, choices), set())) > 1:
            raise ValueError(
                f"{sheet}: in row {row}, {typed} could be "
                f"{some_of(sorted(found), ' or ', 2)}. Give more of its path."
            )
        return next(iter(found), None)

    return pd.Series([find(*item) for item in column.items()], column.index, object)


def literal_path(folder: Path, typed: str) -> Path:
    return folder / typed.strip('"').replace("\\", "/").replace("\0", "")


def _locate(listing: Callable[[Path], Any], folder: Path, typed: str) -> list[Path]:
    """Find a file as the Windows or Mac that typed the sheet would.

    That is in any case or composition, and perhaps without the extension, which they hide.
    """
    if os.path.isfile(folder / typed):
        return [folder / typed]
    literal = literal_path(folder, typed)
    parent = Path(literal.anchor)
    for part in literal.parts[1:-1]:
        matches = [part] if os.path.isdir(parent / part) else listing(parent)[0][fold(part)]
        if len(matches) != 1:
            return []
        parent /= matches[0]
    if os.path.isfile(parent / literal.name):
        return [parent / literal.name]
    for names in listing(parent):
        paths = [parent / name for name in names[fold(literal.name)]]
        if files := list(filter(os.path.isfile, paths)):
            return files
    return []


def _list_by_folded_name(folder: Path) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """All that a folder holds by name, and its recordings by name without the extension."""
    names, stems = defaultdict(list), defaultdict(list)
    readable = os.path.isdir(folder) and os.access(folder, os.R_OK)
    for name in sorted(os.listdir(folder)) if readable else ():
        names[fold(name)].append(name)
        if is_recording(folder / name):
            stems[fold(os.path.splitext(name)[0])].append(name)
    return names, stems
