"""A user's own corpus."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from skae.datasets._cells import SHEET_SUFFIXES
from skae.datasets._corpus import Corpus
from skae.datasets._folder import is_stray, read_folder
from skae.datasets._sheet import NoHeaderError, read_sheet


def load_corpus(
    source: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    speaker_column: str | bool | None = None,
    category_column: str | bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
    allow_missing: bool = False,
) -> Corpus:
    """List labelled recordings, from a sheet or from a folder. No audio is read.

    Parameters
    ----------
    source : str or Path
        A CSV, TSV or xlsx file with a row for each recording, whose paths are relative to it.
        Or a folder: with such a sheet in it, with a subfolder for each label, or with names
        that fit `pattern`.
    pattern : str, optional
        What the names in a folder mean, as in ``"{speaker}/{label}/*"`` or
        ``"{speaker:2}???{label:1}*"``. ``{category}`` is the third field. Without a slash it
        describes file names alone, at any depth.
    path_column, label_column : str, optional
        The sheet's columns, if they are not called "path" or "file", and "emotion" or "label".
    speaker_column, category_column : str or False, optional
        The same, if they are not called "speaker", and "category" or "group". False ignores one.
    worksheet : str, optional
        Which worksheet to read, if several list recordings.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.
    allow_missing : bool, default=False
        Whether to keep rows whose file does not exist.

    Returns
    -------
    Corpus
        With `paths`, `labels`, `speakers` and `categories`.

    Raises
    ------
    ValueError
        Lists every row with a missing file, a repeated file or an empty cell. Or says what is
        ambiguous, and how to settle it.

    Examples
    --------
    >>> from skae.datasets import load_corpus, make_speech_corpus
    >>> folder = make_speech_corpus().paths[0].parent
    >>> load_corpus(folder / "synthetic.csv")
    Corpus(188 recordings, 4 labels, 24 speakers, 2 categories)
    >>> load_corpus(folder, pattern="synthetic_{speaker}_{label}_*")
    Corpus(188 recordings, 4 labels, 24 speakers)
    """
    source = Path(source)
    wanted = {
        "path": path_column,
        "label": label_column,
        "speaker": speaker_column,
        "category": category_column,
    }
    read = partial(
        read_sheet,
        wanted=wanted,
        worksheet=worksheet,
        encoding=encoding,
        allow_missing=allow_missing,
    )
    if not source.exists():
        raise FileNotFoundError(f"{source}: there is no such sheet or folder.")
    if not source.is_dir():
        if pattern:
            raise ValueError(f"{source}: a pattern describes a folder, but this is a file.")
        return read(source)

    sheets = {}
    for file in [] if pattern else sorted(source.iterdir()):
        if file.suffix.lower() in SHEET_SUFFIXES and not is_stray(file.name):
            with suppress(NoHeaderError):
                sheets[file.name] = read(file)
    if len(sheets) > 1:
        raise ValueError(f"{source}: {list(sheets)} all list recordings; pass the one to use.")
    if sheets:
        return sheets.popitem()[1]
    if named := [name for name in wanted.values() if name]:
        raise ValueError(f"{source}: the columns {named} were named, but no sheet is being read.")
    corpus = read_folder(source, pattern)
    ignored = [role for role, name in wanted.items() if name is False]
    return Corpus(corpus.table.drop(columns=ignored, errors="ignore"))
