"""A corpus from a sheet, whose rows are files, segments of files, or features."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from skae._utils.cells import is_missing, tidy
from skae._utils.names import is_called
from skae.datasets._corpus import ROLES, Corpus, is_bookkeeping
from skae.datasets._files import SOUND_NAME
from skae.datasets._numbers import find_words, is_no_number
from skae.datasets._sheets.cells import Grid, read_grids
from skae.datasets._sheets.channels import read_channels
from skae.datasets._sheets.header import (
    NoHeaderError,
    Table,
    Wanted,
    as_found,
    column_of_files,
    find_table,
    is_our_output,
)
from skae.datasets._sheets.locate import find_elsewhere, literal_path, locate_all
from skae.datasets._sheets.times import read_times, refuse_unread_times
from skae.datasets._table.check import Check
from skae.datasets._table.listing import Listing

_NO_FILES: Wanted = {"path": False, "start": False, "end": False}
#: With this many numeric columns, a sheet whose files are all absent is a table of features. Two
#: are enough if the participants' sheet lists the files as well.
_MANY_FEATURES = 10


@dataclass(frozen=True)
class SheetReader:
    check: Check
    wanted: Wanted
    worksheet: str | None = None
    encoding: str | None = None
    #: The roles that a sheet of participants has a column for, so that this one need not.
    elsewhere: Collection[str] = ()
    needs_labels: bool = True

    def read(self, path: Path) -> Corpus:
        """The sheet as a list of recordings, or else as a table of features."""
        grids = self._grids(path)
        has_files = self.wanted["path"] is not False
        with suppress(NoHeaderError):
            features = self._find(path, grids, has_files=False)
            if not has_files or self._has_only_features(features, path.absolute().parent):
                return self._corpus(path, features)
        return self._corpus(path, self._find(path, grids, has_files))

    def read_if_listing(self, path: Path) -> Corpus | None:
        """For a file found in a folder: None unless somebody lists recordings in it."""
        grids = self._grids(path)
        with suppress(NoHeaderError):
            if not is_our_output(grids):
                return self._corpus(path, self._find(path, grids, has_files=True))
        return None

    def read_rows(self, path: Path, needed: Collection[str] = ("path",)) -> Listing:
        """A sheet that need not have labels."""
        grids = self._grids(path)
        wanted = as_found(self.wanted, grids, self.elsewhere)
        return self._listing(path, find_table(path, grids, wanted, needed))

    def _find(self, path: Path, grids: dict[str, Grid], has_files: bool) -> Table:
        wanted = {
            **as_found(self.wanted, grids, self.elsewhere),
            **({} if has_files else _NO_FILES),
        }
        if needed := ["path"] * has_files + ["label"] * self.needs_labels:
            return find_table(path, grids, wanted, needed)
        # The participants' sheet has the labels, so this one needs only what joins the two.
        top = [cell for grid in grids.values() for row in grid[:10] for cell in row]
        if "path" in self.elsewhere and (name := column_of_files(top, self.wanted)):
            return find_table(path, grids, {**wanted, "file": name}, ["file"])
        return find_table(path, grids, wanted, ["speaker"])

    def _has_only_features(self, table: Table, folder: Path) -> bool:
        """Whether it has columns of numbers, and none that names recordings to use instead."""
        sample = list(table.rows.values())[:50]
        n_numeric, names_files = 0, bool(self.wanted["path"])
        files = column_of_files(table.header, self.wanted)
        many = 2 if "path" in self.elsewhere else _MANY_FEATURES
        for at, header in enumerate(table.header):
            cells = [row[at] for row in sample if not is_no_number(row[at])]
            if at in table.columns.values() or not cells:
                continue
            if not (find_words(cells) or is_bookkeeping(header) or header == files):
                n_numeric += 1
            elif any(locate_all(folder, {row[at] for row in table.rows.values()} - {""}).values()):
                return False
            else:
                names_files |= any(map(SOUND_NAME.fullmatch, cells)) or is_called(header, "path")
        return n_numeric >= (many if names_files else 1)

    def _grids(self, path: Path) -> dict[str, Grid]:
        grids = read_grids(path, self.encoding)
        if self.worksheet is None:
            return grids
        if self.worksheet not in grids:
            raise ValueError(f"{path}: there is no worksheet {self.worksheet!r}.")
        return {self.worksheet: grids[self.worksheet]}

    def _corpus(self, path: Path, table: Table) -> Corpus:
        listing, check = self._listing(path, table), self.check
        if "label" not in listing.table:
            listing.table["label"], check = "", replace(check, allow_unlabelled=True)
        headers = table.role_headers
        origins = {role: f"the column {name!r} of {path.name}" for role, name in headers.items()}
        return replace(check.corpus(listing), sheet=path, headers=headers, origins=origins)

    def _listing(self, path: Path, table: Table) -> Listing:
        """The rows, with files found and times read."""
        frame = (listing := as_typed(path, table)).table
        if "start" in frame:
            read_times(listing, table)
        if "path" in frame:
            _find_files(listing, self.check.allow_missing)
            if "start" not in frame and False not in (self.wanted["start"], self.wanted["end"]):
                refuse_unread_times(listing)
            if "channel" in frame:
                read_channels(listing)
        return listing


def as_typed(path: Path, table: Table) -> Listing:
    """The cells by role or header, and by the row numbers that a spreadsheet shows."""
    frame = pd.DataFrame(
        {name: [row[at] for row in table.rows.values()] for at, name in _names(table).items()},
        index=list(table.rows),
    )
    listing = Listing(path, frame, {number: f"row {number}" for number in table.rows})
    _check_shape(listing, table)
    return listing


def _check_shape(listing: Listing, table: Table) -> None:
    for number, row in table.rows.items():
        if any("\n" in row[at] and '"' not in row[at] for at in table.columns.values()):
            listing.add_fault(
                number, "a cell runs over several lines; is a quotation mark left open?"
            )
        if any(row[len(table.header) :]):
            listing.add_fault(
                number, "more cells than the header has; is a separator in a cell not quoted?"
            )


def _find_files(listing: Listing, allow_missing: bool) -> None:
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
    if found and not any(found.values()) and (there := find_elsewhere(folder, found)):
        name = Path(os.path.relpath(there, folder.resolve())).as_posix()
        listing.add_cause(
            f"Files of these names are in {there}. If they are the ones, move the sheet there, "
            f"or start each path with '{name}/'."
        )
    elif found and not any(found.values()):
        listing.add_cause("To use its numbers and no recordings, name them as `feature_columns`.")


def _names(table: Table) -> dict[int, str]:
    """A name for each column that has a header: its role, or that header in lower case."""
    names = {at: role for role, at in table.columns.items()}
    seen = Counter(names.values())
    for at, name in enumerate(tidy(cell).lower() for cell in table.header):
        if name and name not in ROLES and at not in names:
            names[at] = f"{name}.{seen[name]}" if seen[name] else name
            seen[name] += 1
    return names
