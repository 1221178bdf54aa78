"""CSV files in which users' text stays text, and numbers stay numbers."""

import os
import re
from pathlib import Path

import pandas as pd

from skae._utils.options import OptionError

#: A spreadsheet runs a cell that starts so. One that splits at semicolons starts cells there too.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_NOT_WRITTEN = ".xlsx .xlsm .xls .ods .json .mat .npy .npz .parquet .arff .html .srt".split()


def table_path(out: str | os.PathLike[str]) -> Path:
    """A file to write a table to, whose name promises no format that skae cannot write."""
    if (suffix := Path(out).suffix.lower()) in _NOT_WRITTEN:
        raise OptionError(f"`out`: skae writes no {suffix} files here. Name a .csv file.")
    if os.fspath(out).endswith(("/", os.sep)):
        raise OptionError(f"`out`: {out} names a folder. Name a file in it.")
    return Path(out)


def format_table(table: pd.DataFrame, suffix: str | None = ".csv") -> bytes:
    """A file gets the mark that tells Excel it is UTF-8. Standard output has no `suffix`."""
    text = table.select_dtypes(exclude="number").map(_inert)
    table = table.assign(**text).rename(columns=_inert)
    separator = "\t" if suffix and suffix.lower() == ".tsv" else ","
    content = table.to_csv(sep=separator, index=False, float_format="%.8g", lineterminator="\n")
    return content.encode("utf-8" if suffix is None else "utf-8-sig", errors="backslashreplace")


def probabilities_of(predictions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those of the labels, and of the categories. A label may start with "category_" itself."""
    is_later = (predictions.columns == "predicted_category").cumsum() > 0
    labels, categories = predictions.loc[:, ~is_later], predictions.loc[:, is_later]
    return labels.filter(regex="^p_"), categories.filter(regex="^p_category_")


def _inert(value: object) -> str:
    text = "" if pd.isna(value) else str(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
