"""From a model and the user's files to labels, as a table or as annotation files."""

import os
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import check_is_fitted

from skae._utils.composition import contains, fitted_parts
from skae._utils.names import is_called
from skae._utils.options import OptionError, as_list, notes, refuse_together
from skae._utils.speakers import with_speakers
from skae._utils.tables import format_table, table_path
from skae.audio import ClipTransformer
from skae.datasets import SHEET_SUFFIXES, Corpus, format_annotations, keep_voice, read_corpus
from skae.persistence import load
from skae.speech import SpeakerScaler, label_recordings, predict_rows
from skae.study._per_speaker import pool_speakers, refuse_roles, require_speakers
from skae.study._run import Run
from skae.study._targets import check_one_table, files_of, find_targets

#: Workers take as long to start as this many clips take to measure.
_FEW_CLIPS = 100


def label_files(
    model: BaseEstimator | str | os.PathLike[str],
    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    out: str | os.PathLike[str] | None = None,
    turns: bool = False,
    pause: float | None = None,
    window: float | None = None,
    hop: float | None = None,
    tier: str | None = None,
    voice: str | None = None,
    pattern: str | None = None,
    speaker_column: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    per_speaker: bool = False,
    one_speaker: bool = False,
    encoding: str | None = None,
    missing_values: str | Sequence[float] = (),
    as_written: bool = False,
    **running: Any,
) -> pd.DataFrame:
    """Label the recordings that files and folders hold or list, as ``skae predict`` does.

    Parameters
    ----------
    model : estimator, str or Path
        A fitted model, or its file.
    files : str, Path or sequence of them
        Recordings, folders of them, annotation files, or sheets with the column path and perhaps
        start, end and speaker. For a model of a table of features, sheets with its columns.
    out : str or Path, optional
        A .csv, .TextGrid, .eaf (ELAN) or .txt (Audacity) file to write. With ``{name}`` in it,
        each recording gets its own.
    turns, pause, window, hop
        How to divide the recordings, as in :func:`skae.speech.label_recordings`.
    tier : str, optional
        Label what this tier of the annotation files marks.
    voice : str, optional
        Label all the turns of the person of whom this tier marks a few. With `tier` or a sheet of
        segments, label those stretches that are mostly this person's.
    pattern : str, optional
        What the recordings' names say of who speaks, as in ``"{speaker}_*"``.
    speaker_column : str, optional
        A sheet's column of speakers, if it is not called "speaker".
    participants : str or Path, optional
        A sheet with one row a person or a recording. `per_speaker` adds its group, age and sex.
    per_speaker : bool, default=False
        Whether to pool each speaker's rows into one.
    one_speaker : bool, default=False
        Whether all files are one voice, for `per_speaker` or for a model that scales speakers.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".
    missing_values, as_written : optional
        What a 999 means in a table of features: see :func:`skae.datasets.load_corpus`.
    **running
        As in :func:`evaluate_corpus`.

    Returns
    -------
    DataFrame
        As from :func:`skae.speech.label_recordings`, with "speaker" if any is known. With
        `per_speaker`: "speaker", the "seconds" of speech that were used, "turns_used",
        "turns_declined" and "predicted", which is the mean rating or the likeliest label. For
        labels also its "probability", and each one's mean probability, ``p_``, and share of the
        time, ``share_``.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.study import ModelOptions, label_files, train_on_corpus
    >>> corpus = make_speech_corpus().select(range(16))
    >>> model = train_on_corpus(corpus, ModelOptions(denoise=False)).model
    >>> label_files(model, corpus.paths[1:3], out="labels.csv")["predicted"].tolist()
    ['angry', 'happy']
    """
    run = Run("predict", **running)
    if pause and not turns:
        raise OptionError("`pause` goes with `turns`.")
    refuse_together(voice=voice, turns=turns)
    out = None if out is None else table_path(out)
    file = Path(model) if isinstance(model, str | os.PathLike) else None
    model = load(file) if file else deepcopy(model)  # its transformers are configured below
    sources = [Path(x) for x in as_list(files)]
    if per_speaker:
        check_one_table(out, "With `per_speaker`")
    if not (takes_recordings := any(True for _ in fitted_parts(model, ClipTransformer))):
        check_is_fitted(model)
        are_sheets = all(x.suffix.lower() in SHEET_SUFFIXES for x in sources)
        if turns or window or hop or tier or voice or pattern or not are_sheets:
            raise ValueError(
                "This model takes a table of numbers, not recordings. Give it a sheet with its "
                "columns, and no option that is about recordings."
            )
        check_one_table(out, "For a table of features")
    loading = run.loading(
        pattern=pattern,
        tier=tier,
        voice=voice,
        participants=participants,
        speaker_column=speaker_column,
        encoding=encoding,
        missing_values=missing_values,
        as_written=as_written,
        features=() if takes_recordings else _columns(model),
    )
    corpus = read_corpus(sources, loading)
    is_one_table = per_speaker or not takes_recordings
    recordings = corpus.marks or corpus.table.get("path")
    targets = find_targets(out, [out] if is_one_table else recordings) if out else {}
    run.claim(dict.fromkeys(targets.values()), [file, *sources, *corpus.files])

    corpus = keep_voice(corpus, loading)
    if one_speaker:
        corpus = replace(corpus, table=corpus.table.assign(speaker="all"))
    # Annotations may call every child CHI.
    ids_are_local = not one_speaker and bool(
        corpus.tags or not (pattern or participants or corpus.sheet)
    )
    if per_speaker:
        require_speakers(corpus)
    if per_speaker and not one_speaker:
        refuse_roles(corpus)

    if takes_recordings:
        dividing = {"turns": turns, "window": window, "hop": hop, "pause": pause}
        dividing = {name: value for name, value in dividing.items() if value is not None}
        table = _label(model, corpus, run, dividing, ids_are_local)
    else:
        table = _label_rows(model, corpus)
    for reason, count in Counter(table.get("reason", pd.Series()).dropna()).items():
        notes.warning(f"No label for {count} of {len(table)} rows: {reason}.")
    if per_speaker:
        table = pool_speakers(table, corpus, is_regressor(model))
    elif one_speaker:
        table = table.drop(columns="speaker")
    if out and is_one_table:
        run.write({out: format_table(table, out.suffix)})
    elif out:
        run.write(files_of(table, targets, format_annotations), outdated=targets.values())
    return table


def _label(
    model: BaseEstimator, corpus: Corpus, run: Run, dividing: dict[str, Any], ids_are_local: bool
) -> pd.DataFrame:
    """A model that scales speakers pools one id's files, unless each file may have its own ids."""
    is_much = len(corpus) > _FEW_CLIPS or "window" in dividing or run.scheduler
    (run if is_much else replace(run, n_jobs=None)).configure(fitted_parts(model, ClipTransformer))
    ids = corpus.table.get("speaker", [""] * len(corpus))
    voices = [
        f"{name} in {path}" if ids_are_local or not name else name
        for name, path in zip(ids, corpus.table["path"], strict=True)
    ]
    with run.working():
        table = label_recordings(model, corpus.paths, speakers=voices, skip_bad=True, **dividing)
    run.skip(dict(enumerate(table.attrs["skipped"])), len(corpus))
    table["speaker"] = table["speaker"].map({x: y for x, y in zip(voices, ids, strict=True) if y})
    return table if any(ids) else table.drop(columns="speaker")


def _columns(model: BaseEstimator) -> list[str]:
    """The features that a model of a table takes."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError("This model was fitted to columns without names, so no sheet can match.")
    names = list(model.feature_names_in_)
    return names[:-1] if contains(model, SpeakerScaler) else names


def _label_rows(model: BaseEstimator, corpus: Corpus) -> pd.DataFrame:
    """Each row's number, ids and speaker, and what a model of its features says."""
    X = corpus.features(columns := _columns(model))
    if contains(model, SpeakerScaler):
        require_speakers(corpus)
        X = with_speakers(X, corpus.table["speaker"]).set_axis(model.feature_names_in_, axis=1)
    ids = [x for x in corpus.table if x not in columns and is_called(x, "row", "path", "speaker")]
    table = pd.concat([corpus.table[ids], predict_rows(model, X)], axis=1)
    table.insert(0, "row", table.index + 1)
    return table
