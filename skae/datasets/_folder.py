"""What the names of folders and files say: by a pattern, or as a public corpus names its files."""

import os
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd

from skae.datasets._files import folder_of
from skae.datasets._listing import Listing
from skae.datasets._options import LoadOptions

#: Folders such as Actor_01, F03 and 0017, but not class_1 or the codes 0 and 1.
_ID = re.compile(r"(?!(class|label|level|grade|score|emotion|group|type)|\d$).*\d.*", re.I)
_PARTS = frozenset(
    "audio clips data dev devel recordings test train val validation wav wavs".split()
)
_EMOTIONS = frozenset(
    "afraid anger angry bored boredom calm disgust disgusted fear fearful happiness happy joy "
    "neutral sad sadness surprise surprised".split()
)
#: What to suggest for recordings that lie in no subfolder, in one, or deeper.
_PATTERNS = (
    "'{speaker}_{label}_*'",
    "'{speaker}/*_{label}_*' if the folders are speakers, or '{label}/*' if they are labels",
    "'{speaker}/{label}/*', '{category}/{label}/*' or '{category}/{speaker}/{label}/*'",
)


@dataclass(frozen=True)
class Naming:
    """A pattern for the end of a path, less its extension, and what its codes for emotions mean."""

    pattern: str
    codes: str
    emotions: str

    def read(self, paths: list[Path]) -> pd.DataFrame:
        """The path, label and speaker of each file that is named so."""
        emotions = dict(zip(self.codes.split(), self.emotions.split(), strict=True))
        pattern = re.compile("/" + self.pattern.format(f"(?P<code>{'|'.join(emotions)})") + "$")
        rows = [
            (path, emotions[name["code"]], name["speaker"])
            for path in paths
            if (name := pattern.search(path.with_suffix("").as_posix()))
        ]
        return pd.DataFrame(rows, columns=["path", "label", "speaker"])


EMODB = Naming(
    r"(?P<speaker>\d\d)[ab]\d\d{}[a-z]",
    "W L E A F T N",
    "anger boredom disgust fear happiness sadness neutral",
)
RAVDESS = Naming(
    r"0[1-3]-0[12]-0{}-0[12]-0[12]-0[12]-(?P<speaker>\d\d)",
    "1 2 3 4 5 6 7 8",
    "neutral calm happy sad angry fearful disgust surprised",
)
_CREMA_D = Naming(
    r"(?P<speaker>1\d\d\d)_[A-Z]+_{}_(?:LO|MD|HI|XX?)",
    "ANG DIS FEA HAP NEU SAD",
    "anger disgust fear happy neutral sad",
)
_SAVEE = Naming(
    r"(?P<speaker>DC|JE|JK|KL)[_/]{}\d\d",
    "a d f h n sa su",
    "anger disgust fear happiness neutral sadness surprise",
)


def list_names(source: Path, paths: list[Path], options: LoadOptions) -> Listing:
    """A row for each recording. Without a pattern, labels are read only where they are evident."""
    if not paths:
        raise ValueError(f"{source}: there are no recordings in this folder.")
    listing = Listing(source, pd.DataFrame({"path": paths}), [], "names")
    if not options.read_labels:
        apply_pattern(listing, source, options)
        return listing
    names = listing.places = [_relative(source, path) for path in paths]
    origin = "the names of folders and files"
    if pattern := options.pattern:
        if options.needs_labels and "label" not in _compile(pattern).groupindex:
            raise ValueError(
                f"pattern {pattern!r} needs {{label}}, unless `participants` has the labels."
            )
        apply_pattern(listing, source, options)
        origin = f"the pattern {pattern!r}"
    elif are_label_folders(source, paths):
        apply_pattern(listing, source, replace(options, pattern="{label}/*"))
    elif (known := _known_names(paths)) is not None:
        listing.table = known
    elif options.needs_labels:
        deepest = max(names, key=lambda name: name.count("/"))
        raise ValueError(
            f"{source}: what do the parts of {deepest!r} mean? Give a pattern such as "
            f"{_PATTERNS[min(deepest.count('/'), 2)]}, or list the recordings in a sheet."
        )
    listing.origins = dict.fromkeys([*listing.table, "label"], origin)
    return listing


def apply_pattern(listing: Listing, source: Path, options: LoadOptions) -> None:
    """Give each row the fields of its recording's name, in place of any others.

    A pattern starts at the corpus's folder. For a file to be labelled, it ends at the recording.
    """
    if not (pattern := options.pattern):
        return
    depth, paths = pattern.replace("\\", "/").count("/"), listing.table["path"]
    folder = folder_of(source) if options.read_labels or source.is_dir() else None
    fields, misfits = {}, []
    for path in filter(None, dict.fromkeys(paths)):
        top = folder or path.absolute().parents[: depth + 1][-1]
        if (found := fields_of(top, path, pattern)) is not None:
            fields[path] = found
        elif options.must_fit:
            misfits.append(f"\n  {_relative(top, path)}")
    if misfits:
        raise ValueError(
            f"{source}: these files do not fit the pattern {pattern!r}:{''.join(misfits)}"
        )
    for role in ("label", "speaker", "category"):
        is_on_a_tier = role == "speaker" and options.speaker_tier
        if fields and role in _compile(pattern).groupindex and not is_on_a_tier:
            listing.table[role] = [fields.get(path, {}).get(role, "") for path in paths]
            listing.origins[role] = f"the pattern {pattern!r}"


def fields_of(folder: Path, path: Path, pattern: str) -> dict[str, str] | None:
    """None if the path does not fit. The extension may be left out of a pattern."""
    expression, name = _compile(pattern), _relative(folder, path)
    match = expression.fullmatch(os.path.splitext(name)[0]) or expression.fullmatch(name)
    return match.groupdict() if match else None


def are_label_folders(folder: Path, paths: list[Path]) -> bool:
    """Whether these lie in one level of folders that look like neither speakers nor parts."""
    if max((_relative(folder, path).count("/") for path in paths), default=0) != 1:
        return False
    folders = [path.parent.name.lower() for path in paths]
    ids = [name for name in set(folders) if _ID.fullmatch(name)]
    if set(folders) <= _PARTS or len(ids) > len(set(folders)) / 2:
        return False
    if any(map(_emotions_in, folders)):
        return True
    if (known := _known_names(paths)) is not None:
        return bool(known.groupby(folders)["speaker"].nunique().max() > 1)
    # In anna/happy_1.wav and anna/sad_1.wav, the labels are in the files' names.
    named = [(name, *_emotions_in(path.stem)) for name, path in zip(folders, paths, strict=True)]
    named = [words for words in named if len(words) == 2]
    return len(named) <= len(paths) / 2 or len(set(named)) <= len(set(folders))


def _known_names(paths: list[Path]) -> pd.DataFrame | None:
    """Their labels and speakers, if all of the files are named as one public corpus names its."""
    tables = (naming.read(paths) for naming in (EMODB, RAVDESS, _CREMA_D, _SAVEE))
    return next((table for table in tables if len(table) == len(paths)), None)


def _relative(folder: Path, path: Path) -> str:
    return path.absolute().relative_to(folder.absolute()).as_posix()


def _emotions_in(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower())) & _EMOTIONS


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
