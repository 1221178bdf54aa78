"""The files that `out` stands for: one table, or a file for each recording."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from skae._utils.options import OptionError, notes
from skae._utils.tables import format_table
from skae.datasets import ANNOTATION_SUFFIXES

#: In `out`, this stands for each recording's name.
_NAME = "{name}"


def check_one_table(out: Path | None, why: str) -> None:
    if out and (is_annotation(out) or _NAME in str(out)):
        raise OptionError(f"{why}, `out` must be one .csv file.")


def find_targets(out: Path, recordings: Iterable[Path]) -> dict[Path, Path]:
    """For each recording, the file that its rows go to."""
    paths = list(dict.fromkeys(recordings))
    targets = {path: Path(str(out).replace(_NAME, path.stem)) for path in paths}
    if _NAME in str(out):
        ((name, count),) = Counter(path.stem.casefold() for path in paths).most_common(1)
        if count > 1:
            raise ValueError(f"{out}: {count} recordings are named {name!r}; label them apart.")
    elif len(paths) > 1 and is_annotation(out):
        raise ValueError(
            f"{out}: it can describe one recording, but there are {len(paths)}. For a file each, "
            f'use `out="{out.with_stem(_NAME)}"`.'
        )
    return targets


def files_of(
    table: pd.DataFrame, targets: dict[Path, Path], annotate: Callable[[pd.DataFrame, Path], bytes]
) -> dict[Path, bytes]:
    positions = table.groupby(table["path"].map(targets), sort=False).indices
    files = {}
    for target in dict.fromkeys(targets.values()):
        rows = table.iloc[positions.get(target, [])]
        if not is_annotation(target):
            files[target] = format_table(rows, target.suffix)
        elif len(rows):
            files[target] = annotate(rows, target)
        else:
            notes.warning(f"Nothing was labelled for {target}, so it is not written.")
    return files


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() in ANNOTATION_SUFFIXES
