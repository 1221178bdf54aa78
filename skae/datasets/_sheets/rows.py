"""From a sheet to a listing, whose rows are files, segments of files, or features."""

import math
from contextlib import suppress
from pathlib import Path

from skae._utils.names import is_called
from skae.datasets._bookkeeping import is_bookkeeping
from skae.datasets._files import SOUND_NAME, is_stray
from skae.datasets._listing import Listing
from skae.datasets._numbers import find_words, is_no_number
from skae.datasets._options import LoadOptions
from skae.datasets._sheets.cells import SHEET_SUFFIXES, Grid, read_grids
from skae.datasets._sheets.header import (
    NoHeaderError,
    Table,
    as_found,
    column_of_files,
    find_table,
    is_our_output,
)
from skae.datasets._sheets.locate import find_files, locate_all
from skae.datasets._sheets.times import read_channels, read_times, refuse_unread_times

#: With this many numeric columns, a sheet whose files are all absent is a table of features. Two
#: are enough if the participants' sheet lists the files as well.
_MANY_FEATURES = 10


def read_sheet(path: Path, options: LoadOptions) -> Listing:
    """The sheet as a list of recordings, or else as a table of features."""
    grids = _grids(path, options)
    has_files = options.path_column is not False and not options.features
    if has_files and options.read_labels:
        with suppress(NoHeaderError):
            table = _table(path, grids, options, has_files=False)
            if _has_only_features(table, options):
                return _listing(table, options)
    return _listing(_table(path, grids, options, has_files), options)


def find_sheet(folder: Path, options: LoadOptions) -> Listing | None:
    """The one sheet in a folder in which somebody lists recordings, if there is one."""
    found = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() not in SHEET_SUFFIXES or is_stray(file.name):
            continue
        if options.participants and file.samefile(options.participants):
            continue
        if not is_our_output(grids := _grids(file, options)):
            with suppress(NoHeaderError):
                found[file.name] = _table(file, grids, options, has_files=True)
    if len(found) > 1:
        raise ValueError(f"{folder}: {list(found)} all list recordings; pass the one to use.")
    return _listing(found.popitem()[1], options) if found else None


def _grids(path: Path, options: LoadOptions) -> dict[str, Grid]:
    grids, name = read_grids(path, options.encoding), options.worksheet
    if name is not None and name not in grids:
        raise ValueError(f"{path}: there is no worksheet {name!r}.")
    return grids if name is None else {name: grids[name]}


def _table(path: Path, grids: dict[str, Grid], options: LoadOptions, has_files: bool) -> Table:
    """The header is the row that has the columns which no other source can give."""
    wanted = as_found(options.wanted, grids, options.elsewhere)
    if not has_files:
        wanted |= {"path": False, "start": False, "end": False}
    if features := options.features:
        # Named so, a feature takes no role, and the first shows which row is the header.
        wanted |= {f"feature {at}": name for at, name in enumerate(features)}
        with suppress(NoHeaderError):
            return find_table(path, grids, wanted, ["feature 0"])
        raise ValueError(f"{path}: no header has the model's column {features[0]!r}.")
    has_labels = options.read_labels and not ("label" in options.elsewhere or options.names_tiers)
    if needed := ["path"] * has_files + ["label"] * has_labels:
        return find_table(path, grids, wanted, needed)
    # The participants' sheet has the labels, so this one needs only what joins the two.
    top = [cell for grid in grids.values() for row in grid[:10] for cell in row]
    if "path" in options.elsewhere and (name := column_of_files(top, options.path_column)):
        return find_table(path, grids, {**wanted, "file": name}, ["file"])
    return find_table(path, grids, wanted, ["speaker"])


def _has_only_features(table: Table, options: LoadOptions) -> bool:
    """Whether it has columns of numbers, and none that names recordings to use instead."""
    folder, sample = table.path.absolute().parent, list(table.rows.values())[:50]
    n_numeric, names_files = 0, bool(options.path_column)
    files = column_of_files(table.header, options.path_column)
    many = 2 if "path" in options.elsewhere else _MANY_FEATURES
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


def _listing(table: Table, options: LoadOptions) -> Listing:
    """The rows, with files found and times read."""
    frame = (listing := table.as_typed()).table
    if "path" not in frame:
        return listing
    if "start" in frame:
        read_times(listing)
    find_files(listing, options.allow_missing)
    if "start" not in frame and False not in (options.start_column, options.end_column):
        refuse_unread_times(listing)
    has_channels = "channel" in frame and read_channels(listing)
    if "start" not in frame and (has_channels or not options.read_labels):
        frame["start"], frame["end"] = 0.0, math.inf
    return listing
