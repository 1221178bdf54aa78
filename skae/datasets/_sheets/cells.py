"""A text file or a workbook as grids of text, before anything is known about its columns."""

import csv
import io
import re
from pathlib import Path

from skae.datasets._files import decode

Grid = list[list[str]]

#: The extensions of the sheets that are read, in lower case.
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".arff")
_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_SEPARATORS = ",;\t|"
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""")
_LARGEST = 100_000_000
_MOST_CELLS = 20_000_000


def read_grids(path: Path, encoding: str | None) -> dict[str, Grid]:
    """Each way to read the file: a workbook's worksheets, or the text under each separator."""
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"{path}: it is over {_LARGEST // 10**6} MB, the limit for a sheet.")
    with path.open("rb") as file:
        if file.read(4) in _WORKBOOK_MAGIC:
            file.seek(0)
            return _read_workbook(path, file)
    text, grids, faults = decode(path, encoding), {}, []
    if len(parts := re.split(r"(?im)^\s*@data\s*$", text, maxsplit=1)) == 2:
        return {"ARFF": _read_arff(path, *parts)}
    for separator in [mark for mark in _SEPARATORS if mark in text] or [","]:
        lines = io.StringIO(text, newline="")
        try:
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            grids[separator] = [list(map(_unquoted, row)) for row in rows]
        except csv.Error as error:  # under a wrong separator, a wide row is too long a cell
            faults.append(error)
    if not grids:
        raise ValueError(f"{path}: it cannot be read as CSV ({faults[0]}).")
    return grids


def _unquoted(cell: str) -> str:
    """openSMILE puts names in single quotes."""
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] in "'\"" else cell


def _read_arff(path: Path, head: str, data: str) -> Grid:
    """Weka's format, which openSMILE writes. SciPy's reader refuses its column of names."""
    lines = [line for line in data.splitlines() if not line.lstrip().startswith("%")]
    if any(line.lstrip().startswith("{") for line in lines):
        raise ValueError(f"{path}: it is a sparse ARFF file. Save it as a dense one, or as CSV.")
    rows = csv.reader(lines, quotechar="'", escapechar="\\", skipinitialspace=True)
    return [list(map(_unquoted, row)) for row in (_ATTRIBUTE.findall(head), *rows)]


def _read_workbook(path: Path, file: io.BufferedReader) -> dict[str, Grid]:
    import python_calamine as calamine

    def as_text(value: object) -> str:
        if isinstance(value, calamine.CellError):
            return value.value
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    def read(book: calamine.CalamineWorkbook, name: str) -> Grid:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        height, width = (last + 1 for last in sheet.end or (-1, -1))
        if height * width > _MOST_CELLS:
            reach = f"{name!r} reaches to row {height} and column {width}: a stray cell?"
            raise calamine.CalamineError(reach)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        grid = [list(map(as_text, row)) for row in rows]
        for (top, column), (bottom, _) in merged:  # one speaker's id beside all their rows
            for row in grid[top + 1 : bottom + 1] if column < width else ():
                row[column] = grid[top][column]
        return grid

    try:
        with calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = [x for x in book.sheets_metadata if x.typ == calamine.SheetTypeEnum.WorkSheet]
            return {x.name: read(book, x.name) for x in sheets}
    except calamine.PasswordError as error:
        raise ValueError(f"{path}: it has a password; save a copy without one.") from error
    except calamine.CalamineError as error:
        raise ValueError(
            f"{path}: it cannot be read as an xlsx, xls or ods workbook ({error})."
        ) from error
