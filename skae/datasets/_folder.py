"""A corpus from the names of folders and files."""

import os
import re
from pathlib import Path

import pandas as pd

from skae.datasets._corpus import ROLES, Corpus, build_corpus

_STRAY_NAMES = (
    "__macosx",
    "$recycle.bin",
    "system volume information",
    "icon\r",
    "readme",
    "license",
)
#: All else is taken for a recording, so that one with an odd extension is never lost quietly.
_NOT_RECORDINGS = frozenset(
    ".asd .aup .aup3 .bmp .csv .db .doc .docx .eaf .gif .heic .html .ini .ipynb .jpeg .jpg .json "
    ".lab .lnk .log .m .m3u .mat .md .npy .npz .ods .pdf .pkf .png .py .rtf .skae .srt .textgrid "
    ".tsv .txt .url .xls .xlsm .xlsx .xml .yaml .zip".split()
)


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAY_NAMES


def list_recordings(folder: Path) -> list[Path]:
    """Every file below `folder` that may be a recording, in order."""

    def refuse(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if not is_stray(name) and not here.is_relative_to(Path(parent, name).resolve())
        ]
        found += [Path(parent, name) for name in files if not is_stray(name)]
    return sorted(path for path in found if path.suffix.lower() not in _NOT_RECORDINGS)


def read_folder(folder: Path, pattern: str | None) -> Corpus:
    paths = list_recordings(folder.absolute())
    if not paths:
        raise ValueError(f"{folder}: there are no recordings in this folder.")
    names = [path.relative_to(folder.absolute()).as_posix() for path in paths]
    pattern = pattern or _evident_pattern(folder, names)
    expression = _compile(pattern)
    # The extension may be left out of a pattern.
    matches = [
        expression.fullmatch(os.path.splitext(name)[0]) or expression.fullmatch(name)
        for name in names
    ]
    if misfits := [name for name, match in zip(names, matches, strict=True) if not match]:
        listing = "".join(f"\n  {name}" for name in misfits)
        raise ValueError(f"{folder}: these files do not fit the pattern {pattern!r}:{listing}")
    table = pd.DataFrame([match.groupdict() for match in matches if match])
    return build_corpus(
        table.assign(path=paths)[[r for r in ROLES if r in (*table, "path")]], folder
    )


def _evident_pattern(folder: Path, names: list[str]) -> str:
    deepest = max(names, key=lambda name: name.count("/"))
    if deepest.count("/") == 1:
        return "{label}/*"
    advice = (
        "'{speaker}_{label}_*'"
        if "/" not in deepest
        else "'{speaker}/{label}/*', '{category}/{label}/*' or '{category}/{speaker}/{label}/*'"
    )
    raise ValueError(
        f"{folder}: what do the parts of {deepest!r} mean? Give a pattern such as {advice}, "
        "or list the recordings in a sheet."
    )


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
    if "label" not in roles or len(set(roles)) < len(roles):
        raise ValueError(f"pattern {pattern!r} needs {{label}}, and may have no field twice.")
    if re.search(r"\{\w+\}[{*?]", pattern):
        raise ValueError(
            f"pattern {pattern!r} does not say where a field ends; follow it with a separator, "
            "or give its width, as in {speaker:2}."
        )
    return re.compile(expression, re.IGNORECASE)
