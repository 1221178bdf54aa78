"""Which files in a folder are recordings."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from skae._utils.cells import tidy

_STRAY_NAMES = (
    "__macosx",
    "$recycle.bin",
    "system volume information",
    "icon\r",
    "readme",
    "license",
)
#: The usual names of recordings.
SOUND_NAME = re.compile(r".+\.(wav|flac|mp3|m4a|aac|ogg|opus|aiff?|wma|amr|webm|mp4|sph)", re.I)
#: Annotations that are not read, by what they are called.
UNREAD_FORMATS = {
    ".cha": "CHAT",
    ".ctm": "CTM",
    ".exb": "EXMARaLDA",
    ".its": "LENA",
    ".srt": "SubRip",
    ".stm": "STM",
    ".trs": "Transcriber",
    ".vtt": "WebVTT",
}
#: Some recordings start with a header of text, but none goes on for this long without such bytes.
_HEAD, _BINARY = 4096, re.compile(rb"[\x00-\x08\x0e-\x14\x16-\x19]")
#: All else but text is taken for a recording, so that an odd extension never loses one.
_NOT_RECORDINGS = frozenset(
    ".arff .asd .aup .aup3 .bak .bmp .csv .db .doc .docx .eaf .gif .heic .html .ini .ipynb .jpeg "
    ".jpg .json .lab .lnk .log .m .m3u .mat .md .npy .npz .numbers .ods .parquet .pdf .pfsx .pkf "
    ".pkl .png .praat .py .rtf .rttm .skae .svg .textgrid .toml .tsv .txt .url .xls .xlsb .xlsm "
    ".xlsx .xml .yaml .yml .zip".split()
).union(UNREAD_FORMATS)


def list_recordings(folder: str | os.PathLike[str]) -> list[Path]:
    """Return every file in a folder, at any depth, that may be a recording.

    Hidden files, documents, pictures, sheets, annotations and other text are left out. Any other
    file counts, whatever its extension, so that a recording with an odd name is never lost.

    Parameters
    ----------
    folder : str or Path
        Where to look. No sound is decoded.

    Returns
    -------
    list of Path
        In order of their names.

    See Also
    --------
    load_corpus : Recordings with their labels.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from skae.datasets import list_recordings
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("b.m4a", "a.wav", "notes.txt"):
    ...         Path(folder, name).touch()
    ...     print([path.name for path in list_recordings(folder)])
    ['a.wav', 'b.m4a']
    """
    return list(filter(is_recording, list_files(Path(folder))))


def list_files(folder: Path) -> list[Path]:
    """Every file below `folder` that a person put there, in order."""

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
    return sorted(found)


def existing(source: str | os.PathLike[str]) -> Path:
    if not os.path.exists(source):
        raise FileNotFoundError(f"{source}: there is no such file or folder.")
    if os.path.isfile(source) and Path(source).suffix.lower() in UNREAD_FORMATS:
        raise ValueError(f"{source}: {not_read(Path(source))}")
    return Path(source)


def not_read(file: Path) -> str:
    return (
        f"skae does not read {UNREAD_FORMATS[file.suffix.lower()]} files. Convert them to "
        "TextGrids or ELAN files, or list their stretches in a sheet."
    )


def folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def warn_left_out(
    source: Path, recordings: Sequence[Path], used: Iterable[Path], why: str
) -> tuple[str, ...]:
    """Name the recordings that are not used, if any, and return what was said."""
    # The same name with another extension is the video that the sound was taken from.
    known = {path.resolve().with_suffix("") for path in set(used) if is_recording(path)}
    if not (left := [path for path in recordings if path.resolve().with_suffix("") not in known]):
        return ()
    names = some_of(left, folder_of(source), most=10)
    message = f"{why} {len(left)} of the {len(recordings)} recordings here: {names}"
    warnings.warn(f"{source}: {message}", stacklevel=2)
    return (f"{source.absolute().name}: {message}",)


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAY_NAMES


def is_recording(path: Path) -> bool:
    is_backup = ".eaf." in path.name.lower()  # ELAN's are numbered
    if is_stray(path.name) or is_backup or path.suffix.lower() in _NOT_RECORDINGS:
        return False
    return bool(SOUND_NAME.fullmatch(path.name)) or not _is_text(path)


def _is_text(path: Path) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return b"\n" in head and not _BINARY.search(head)


def fold(name: str) -> str:
    """A name as Windows and a Mac compare it."""
    return tidy(name).casefold()


def some_of(paths: Sequence[Path], folder: Path, most: int = 3) -> str:
    """A few names, for a message."""
    names = [os.path.relpath(path, folder) for path in paths[:most]]
    return ", ".join(names + ["..."] * (len(paths) > most))
