"""A corpus from the names of folders and files."""

import os
import re
from functools import cache
from pathlib import Path

import pandas as pd

from skae.datasets._known import EMOTION_WORDS, read_known_names
from skae.datasets._table.listing import Listing

#: Folders such as Actor_01, F03 and 0017, but not class_1 or the codes 0 and 1.
_ID = re.compile(r"(?!(class|label|level|grade|score|emotion|group|type)|\d$).*\d.*", re.I)
_PARTS = frozenset(
    "audio clips data dev devel recordings test train val validation wav wavs".split()
)


def read_folder(
    folder: Path, paths: list[Path], pattern: str | None, allow_unlabelled: bool
) -> Listing:
    table = _read_names(folder, paths, pattern, allow_unlabelled)
    return Listing(folder, table, dict(enumerate(_relative_names(folder, paths))), "names")


def _read_names(
    folder: Path, paths: list[Path], pattern: str | None, allow_unlabelled: bool
) -> pd.DataFrame:
    if not paths:
        raise ValueError(f"{folder}: there are no recordings in this folder.")
    if pattern:
        table = match_pattern(folder, paths, pattern, needs_label=not allow_unlabelled)
        return table.assign(label=table.get("label", ""))
    if are_label_folders(folder, paths):
        return match_pattern(folder, paths, "{label}/*")
    if (known := read_known_names(paths)) is not None:
        return known
    if allow_unlabelled:
        return pd.DataFrame({"path": paths, "label": ""})
    deepest = max(_relative_names(folder, paths), key=lambda name: name.count("/"))
    advice = {
        0: "'{speaker}_{label}_*'",
        1: "'{speaker}/*_{label}_*' if the folders are speakers, or '{label}/*' if they are labels",
    }.get(
        deepest.count("/"),
        "'{speaker}/{label}/*', '{category}/{label}/*' or '{category}/{speaker}/{label}/*'",
    )
    raise ValueError(
        f"{folder}: what do the parts of {deepest!r} mean? Give a pattern such as {advice}, "
        "or list the recordings in a sheet."
    )


def match_pattern(
    folder: Path, paths: list[Path], pattern: str, needs_label: bool = True
) -> pd.DataFrame:
    """Each path, and what the pattern's fields make of it."""
    if needs_label and "label" not in _compile(pattern).groupindex:
        raise ValueError(
            f"pattern {pattern!r} needs {{label}}, unless `participants` has the labels."
        )
    rows = [fields_of(folder, path, pattern) for path in paths]
    if misfits := [path for path, row in zip(paths, rows, strict=True) if row is None]:
        listing = "".join(f"\n  {name}" for name in _relative_names(folder, misfits))
        raise ValueError(f"{folder}: these files do not fit the pattern {pattern!r}:{listing}")
    return pd.DataFrame(rows).assign(path=paths).filter(["path", "label", "speaker", "category"])


def fields_of(folder: Path, path: Path, pattern: str) -> dict[str, str] | None:
    """None if the path does not fit. The extension may be left out of a pattern."""
    expression, [name] = _compile(pattern), _relative_names(folder, [path])
    match = expression.fullmatch(os.path.splitext(name)[0]) or expression.fullmatch(name)
    return match.groupdict() if match else None


def _relative_names(folder: Path, paths: list[Path]) -> list[str]:
    return [path.relative_to(folder.absolute()).as_posix() for path in paths]


def are_label_folders(folder: Path, paths: list[Path]) -> bool:
    """Whether these lie in one level of folders that look like neither speakers nor parts."""
    if max((name.count("/") for name in _relative_names(folder, paths)), default=0) != 1:
        return False
    folders = [path.parent.name.lower() for path in paths]
    ids = [name for name in set(folders) if _ID.fullmatch(name)]
    if set(folders) <= _PARTS or len(ids) > len(set(folders)) / 2:
        return False
    if any(map(_emotions_in, folders)):
        return True
    if (known := read_known_names(paths)) is not None:
        return bool(known.groupby(folders)["speaker"].nunique().max() > 1)
    # In anna/happy_1.wav and anna/sad_1.wav, the labels are in the files' names.
    named = [(name, *_emotions_in(path.stem)) for name, path in zip(folders, paths, strict=True)]
    named = [words for words in named if len(words) == 2]
    return len(named) <= len(paths) / 2 or len(set(named)) <= len(set(folders))


def _emotions_in(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower())) & EMOTION_WORDS


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    pattern = pattern.replace("\\", "/")
    expression, roles = "" if "/" in pattern else "(?:.*/)?", []
    for token in re.findall(r"\{[^{}]*\}|.", pattern):
        if field := re.fullmatch(r"\{(label|speaker|category)(?::([1-9]\d*))?\}", token):
            roles.append(field[1])
            expression += f"(?P<{field[1]}>[^/]{f'{{{field[2]}}}' if field[2] else '+?'})"
        elif token.startswith("{"):
            raise ValueError(
                f"pattern {pattern!r} has {token}, but knows only {{label}}, {{speaker}} and "
                "{category}, each perhaps with a width, as in {speaker:2}."
            )
        else:
            expression += {"*": "[^/]*", "?": "[^/]"}.get(token, re.escape(token))
    if len(set(roles)) < len(roles):
        raise ValueError(f"pattern {pattern!r} may have no field twice.")
    if re.search(r"\{\w+\}[{*?]", pattern):
        raise ValueError(
            f"pattern {pattern!r} does not say where a field ends; follow it with a separator, "
            "or give its width, as in {speaker:2}."
        )
    return re.compile(expression, re.IGNORECASE)
