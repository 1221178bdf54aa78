"""Which files in a folder are recordings, and what text the others hold."""

import math
import os
import re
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
_UNREAD_FORMATS = {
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
).union(_UNREAD_FORMATS)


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


def files_in(folder: Path) -> list[Path]:
    """The same, without its subfolders."""
    return sorted(x for x in folder.glob("*") if x.is_file() and not is_stray(x.name))


def existing(source: str | os.PathLike[str]) -> Path:
    if not os.path.exists(source):
        raise FileNotFoundError(f"{source}: there is no such file or folder.")
    if os.path.isfile(source) and Path(source).suffix.lower() in _UNREAD_FORMATS:
        raise ValueError(f"{source}: {_not_read(Path(source))}")
    return Path(source)


def unread_in(source: Path) -> str:
    """A line to add to an error, if the labels may be in files of a format that is not read."""
    files = list_files(source) if source.is_dir() else files_in(source.absolute().parent)
    unread = next((file for file in files if file.suffix.lower() in _UNREAD_FORMATS), None)
    return f"\nAs for {unread.name}, {_not_read(unread)}" if unread else ""


def _not_read(file: Path) -> str:
    return (
        f"skae does not read {_UNREAD_FORMATS[file.suffix.lower()]} files. Convert them to "
        "TextGrids or ELAN files, or list their stretches in a sheet."
    )


def folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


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


def decode(path: Path, encoding: str | None) -> str:
    """Unicode shows which it is. A code page does not, so it has to be named."""
    import charset_normalizer

    content = path.read_bytes()
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16"], threshold=math.inf, preemptive_behaviour=False
    ).best()
    # One study's files come from several programs, so the name is for those that show nothing.
    if encoding and (text is None or content.isascii()):
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path}: it cannot be read as {encoding} ({error}).") from error
    if text is None:
        raise ValueError(
            f"{path}: it is not text in UTF-8 or UTF-16. Name its encoding, such as cp1252 for "
            "Western European languages, cp1250 for Polish, cp1254 for Turkish, cp1256 for Urdu "
            "and Arabic or gbk for Chinese; or save it again as UTF-8."
        )
    return str(text)
