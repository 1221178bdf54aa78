"""A CSV, TSV or xlsx file as grids of text, before anything is known about its columns."""

import csv
import io
import warnings
import zipfile
from pathlib import Path

import charset_normalizer
import openpyxl

Grid = list[list[str]]

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
_SEPARATORS = ",;\t|"
_EXCEL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LARGEST = 100_000_000


def read_grids(path: Path, encoding: str | None) -> dict[str, Grid]:
    """Each way to read the file: a workbook's worksheets, or the text under each separator."""
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"{path}: it is over {_LARGEST // 10**6} MB, so it is no sheet of labels.")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path}: {path.suffix} files cannot be read; save it as .xlsx or .csv.")
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _read_workbook(path, content)
    encodings = [encoding] if encoding else _EXCEL_ENCODINGS
    text = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1).best()
    if text is None:
        raise ValueError(
            f"{path}: it is not text in {' or '.join(encodings)}. Name its encoding, or save it "
            "as .xlsx or as CSV UTF-8."
        )
    try:
        return {separator: _split(str(text), separator) for separator in _SEPARATORS}
    except csv.Error as error:
        raise ValueError(f"{path}: it cannot be read as CSV ({error}).") from error


def _split(text: str, separator: str) -> Grid:
    return list(
        csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    )


def _read_workbook(path: Path, content: bytes) -> dict[str, Grid]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
            workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path}: it is damaged, or not an xlsx workbook.") from error
    grids = {}
    for sheet in workbook.worksheets:
        grid = [[_as_text(value) for value in row] for row in sheet.iter_rows(values_only=True)]
        for merged in sheet.merged_cells.ranges:  # one speaker's id beside all their rows
            column = merged.min_col - 1
            for row in grid[merged.min_row : merged.max_row]:
                row[column] = grid[merged.min_row - 1][column]
        grids[sheet.title] = grid
    return grids


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
