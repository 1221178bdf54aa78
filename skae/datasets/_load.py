"""A user's own corpus."""

import os
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from skae.audio import Segment
from skae.datasets._annotations.choose import has_label_tier, is_relevant
from skae.datasets._annotations.pairs import is_annotation, may_be_about, read_annotations
from skae.datasets._annotations.rows import TierReader
from skae.datasets._annotations.tier import Annotation
from skae.datasets._corpus import ROLES, Corpus, segments_of
from skae.datasets._files import (
    UNREAD_FORMATS,
    is_recording,
    is_stray,
    list_files,
    list_recordings,
    some_of,
)
from skae.datasets._folder import are_label_folders, read_folder
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._sheets.rows import SheetReader
from skae.datasets._table.check import Check


def load_corpus(
    source: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    tier: str | None = None,
    speaker_tier: str | None = None,
    path_column: str | bool | None = None,
    label_column: str | None = None,
    speaker_column: str | bool | None = None,
    category_column: str | bool | None = None,
    start_column: str | bool | None = None,
    end_column: str | bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
    allow_missing: bool = False,
    allow_unlabelled: bool = False,
    as_written: bool = False,
) -> Corpus:
    """List labelled recordings, from a sheet or from a folder. No audio is decoded.

    This is the way in for your own data. The recordings may be clips, or stretches of long
    recordings that a sheet or annotation files mark. What cannot be read without guessing is
    refused, with a message that says how to settle it.

    Parameters
    ----------
    source : str or Path
        A CSV, TSV, xlsx, xls or ods file with a row for each recording or segment, whose paths
        are relative to it. Or a folder: with such a sheet in it, with Praat, ELAN, Audacity or
        RTTM files beside its recordings, with a subfolder for each label, or with names that fit
        `pattern`. Or one annotation file.
    pattern : str, optional
        What the names in a folder mean, as in ``"{speaker}/{label}/*"`` or
        ``"{speaker:2}???{label:1}*"``. ``{category}`` is the third field. Without a slash it
        describes file names alone, at any depth. With annotation files it needs no ``{label}``.
    tier : str, optional
        The tier of labels in annotation files, if there are several and none is called
        "emotion" or "label". "emotion" also means "emotion@CHI", "emotion@MOT" and so on.
    speaker_tier : str, optional
        The tier that says who speaks. By default speakers come from `pattern`, or else from a
        tier called "speaker", or else from ELAN's participant.
    path_column : str or False, optional
        The sheet's column of files, if it is not called "path" or "file". With False, the sheet
        is a table of features, as it also is if it has numbers and names no recordings.
    label_column : str, optional
        The column of labels or ratings, if it is not called "emotion" or "label".
    speaker_column, category_column : str or False, optional
        The same, if they are not called "speaker", and "category" or "group". False ignores one.
    start_column, end_column : str or False, optional
        The same, if they are not called "start" and "end". False takes each file whole.
    worksheet : str, optional
        Which worksheet to read, if several list recordings.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".
    allow_missing : bool, default=False
        Whether to keep rows whose file does not exist, or whose segment lies past its end.
    allow_unlabelled : bool, default=False
        Whether to keep rows whose label is missing. They have the label ``""``, as do all the
        recordings of a folder whose names give no labels.
    as_written : bool, default=False
        Whether every label, speaker and category means what it says. Then "unknown" is a label
        like any other, and nothing is asked about "sad?", "sad/angry" or stretches that overlap.

    Returns
    -------
    Corpus
        With `paths`, `labels`, `speakers` and `categories`.

    Raises
    ------
    ValueError
        Lists every row with a missing file, a repeated file, an empty cell or an impossible
        segment. Or says what is ambiguous, and how to settle it.

    Warns
    -----
    UserWarning
        If recordings or marks are left out, or if two spellings are taken for one speaker.

    See Also
    --------
    load_segments : Marked stretches that are yet to be labelled.
    list_recordings : A folder's recordings, without labels.

    Examples
    --------
    >>> from skae.datasets import load_corpus, make_speech_corpus
    >>> folder = make_speech_corpus().paths[0].parent
    >>> load_corpus(folder / "synthetic.csv")
    Corpus(188 recordings, 4 labels, 24 speakers, 2 categories)
    >>> load_corpus(folder, pattern="synthetic_{speaker}_{label}_*")
    Corpus(188 recordings, 4 labels, 24 speakers)
    """
    source = _existing(source)
    columns = (path_column, label_column, speaker_column, category_column, start_column, end_column)
    wanted = dict(zip(ROLES, columns, strict=True))
    check = Check(allow_missing, allow_unlabelled, as_written)
    sheets = SheetReader(check, wanted, worksheet, encoding)
    tiers = TierReader(check, tier, speaker_column is not False and speaker_tier, pattern)
    is_described = bool(pattern or tier or speaker_tier)
    if not (source.is_dir() or is_annotation(source)):
        if is_described:
            raise ValueError(f"{source}: patterns and tiers describe a folder, but this is a file.")
        return replace(sheets.read(source), source=source)
    if source.is_dir() and not is_described and (corpus := _read_sheet_in(source, sheets)):
        _report_left_out(source, corpus.files, f"{corpus.files[0].name} leaves out")
        return replace(corpus, source=source)
    if named := [name for name in columns if name]:
        raise ValueError(f"{source}: the columns {named} were named, but no sheet is being read.")

    ignored = [role for role in ("speaker", "category") if wanted[role] is False]
    recordings = list_recordings(source.absolute()) if source.is_dir() else []
    annotations = []
    if tier or speaker_tier or "{label" not in (pattern or ""):
        annotations = [x for x in _annotations_of(source, encoding) if is_relevant(x, tier)]
    if annotations and not is_described and are_label_folders(source, recordings):
        annotations = _before_folders(source, annotations, len(recordings))
    if annotations:
        corpus = tiers.read_corpus(_folder_of(source), annotations)
        _report_left_out(source, corpus.files, "nothing is marked in")
    elif tier or speaker_tier or not source.is_dir():
        raise _no_annotations(source, tier)
    else:
        try:
            listing = read_folder(source, recordings, pattern, allow_unlabelled)
        except ValueError as error:
            raise ValueError(f"{error}{_unread_in(source)}") from None
        listing.table = listing.table.drop(columns=ignored, errors="ignore")
        corpus = check.corpus(listing)
    return replace(corpus, table=corpus.table.drop(columns=ignored, errors="ignore"), source=source)


def load_segments(
    source: str | os.PathLike[str], tier: str | None = None, *, encoding: str | None = None
) -> list[Segment]:
    """List the stretches that somebody marked, whatever is written on them.

    Use this to have a model label just those stretches, such as all that the child says.

    Parameters
    ----------
    source : str or Path
        A recording with a Praat, ELAN, Audacity or RTTM file of the same name beside it; such a
        file; a folder of them; or a sheet with the columns path, start and end. Without the last
        two, each file is one segment.
    tier : str, optional
        The tier to take, if there are several. In RTTM, each speaker is a tier.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".

    Returns
    -------
    list of Segment
        Each once, in the order of the sheet, or else by recording and time.

    See Also
    --------
    skae.speech.label_recordings : Label them.
    skae.audio.find_turns : Find the stretches of speech where nobody has marked them.

    Examples
    --------
    >>> from skae.datasets import load_segments, make_speech_corpus
    >>> clip = make_speech_corpus().paths[0]
    >>> _ = clip.with_suffix(".txt").write_text("0.25\\t1.0\\tchild\\n")
    >>> [(segment.start, segment.end) for segment in load_segments(clip)]
    [(0.25, 1.0)]
    """
    source, check = _existing(source), Check()
    if source.suffix.lower() in SHEET_SUFFIXES:
        wanted = {role: None if role in ("path", "start", "end") else False for role in ROLES}
        table = check.segments(SheetReader(check, wanted, encoding=encoding).read_rows(source))
    else:
        found = _annotations_of(source, encoding)
        if not (tier or any(is_relevant(x, None) for x in found)) and is_annotation(source):
            tier = "predicted"  # the file was asked for
        if not (annotations := [x for x in found if is_relevant(x, tier)]):
            raise _no_annotations(source, tier)
        tiers = TierReader(check, tier, speaker_tier=False)
        table = check.segments(tiers.read_rows(_folder_of(source), annotations))
        _report_left_out(source, set(table["path"]), "nothing is marked in")
    return segments_of(table)


def list_annotations(
    source: str | os.PathLike[str], tier: str | None = None, *, encoding: str | None = None
) -> list[Path]:
    """List the annotation files from which :func:`load_segments` takes its stretches.

    Parameters
    ----------
    source : str or Path
        A recording, an annotation file, or a folder of them.
    tier : str, optional
        Also list the files in which only this tier is marked, such as skae's own "predicted".
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".

    Returns
    -------
    list of Path
        Each file once.

    See Also
    --------
    list_recordings : The recordings in a folder.

    Examples
    --------
    >>> from skae.datasets import list_annotations, make_speech_corpus
    >>> clip = make_speech_corpus().paths[0]
    >>> _ = clip.with_suffix(".txt").write_text("0.25\\t1.0\\tchild\\n")
    >>> [file.suffix for file in list_annotations(clip)]
    ['.txt']
    """
    found = _annotations_of(_existing(source), encoding)
    return list(dict.fromkeys(x.path for x in found if is_relevant(x, tier)))


def _existing(source: str | os.PathLike[str]) -> Path:
    if not os.path.exists(source):
        raise FileNotFoundError(f"{source}: there is no such file or folder.")
    if os.path.isfile(source) and Path(source).suffix.lower() in UNREAD_FORMATS:
        raise ValueError(f"{source}: {_not_read(Path(source))}")
    return Path(source)


def _folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def _neighbours(file: Path) -> list[Path]:
    return sorted(
        x for x in file.absolute().parent.iterdir() if x.is_file() and not is_stray(x.name)
    )


def _annotations_of(source: Path, encoding: str | None) -> list[Annotation]:
    """Those in a folder, an annotation file itself, or those beside a recording."""
    source = source.absolute()
    if source.is_dir():
        files = list_files(source)
        return read_annotations(filter(is_annotation, files), files, encoding)
    if is_annotation(source):
        return read_annotations([source], _neighbours(source), encoding)
    paths = [x for x in _neighbours(source) if may_be_about(x, source) and is_annotation(x)]
    return [x for x in read_annotations(paths, [source], encoding) if x.recordings]


def _before_folders(
    folder: Path, annotations: list[Annotation], n_recordings: int
) -> list[Annotation]:
    """The annotations, if they hold the labels rather than the subfolders that seem to."""
    if len(annotations) < n_recordings / 2:  # a few clips that somebody looked into
        return []
    if not has_label_tier(annotations):
        raise ValueError(
            f"{folder}: are the labels the folders' names, or in the annotation files? Give the "
            "pattern '{label}/*' for the first; for the second, name the tier, or give a pattern "
            "such as '{speaker}/*'."
        )
    return annotations


def _no_annotations(source: Path, tier: str | None) -> ValueError:
    return ValueError(
        f"{source}: there is no TextGrid, ELAN file, RTTM file or file of Audacity labels with "
        f"{f'the tier {tier!r}' if tier else 'marks of your own'}. It must have the same name as "
        f"its recording.{_unread_in(source)}"
    )


def _unread_in(source: Path) -> str:
    """A line to add to an error, if the labels may be in files of a format that is not read."""
    files = list_files(source) if source.is_dir() else _neighbours(source)
    unread = next((file for file in files if file.suffix.lower() in UNREAD_FORMATS), None)
    return f"\nAs for {unread.name}, {_not_read(unread)}" if unread else ""


def _not_read(file: Path) -> str:
    return (
        f"skae does not read {UNREAD_FORMATS[file.suffix.lower()]} files. Convert them to "
        "TextGrids or ELAN files, or list their stretches in a sheet."
    )


def _read_sheet_in(folder: Path, reader: SheetReader) -> Corpus | None:
    found = {
        file.name: corpus
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in SHEET_SUFFIXES and not is_stray(file.name)
        if (corpus := reader.read_if_listing(file))
    }
    if len(found) > 1:
        raise ValueError(f"{folder}: {list(found)} all list recordings; pass the one to use.")
    return next(iter(found.values()), None)


def _report_left_out(folder: Path, used: Collection[Path], why: str) -> None:
    recordings = list_recordings(folder) if folder.is_dir() else []
    # The same name with another extension is the video that the sound was taken from.
    known = {path.resolve().with_suffix("") for path in used if is_recording(path)}
    if left := [path for path in recordings if path.resolve().with_suffix("") not in known]:
        warnings.warn(
            f"{folder}: {why} {len(left)} of the {len(recordings)} recordings here: "
            f"{some_of(left, folder)}",
            stacklevel=3,
        )
