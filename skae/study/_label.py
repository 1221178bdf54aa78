"""From a model and the user's files to labels, as a table or as annotation files."""

import os
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from skae import datasets
from skae._utils.fitted import fitted_parts
from skae._utils.options import OptionError, as_list, notes
from skae._utils.tables import format_table, table_path
from skae.audio import ClipTransformer
from skae.persistence import load
from skae.speech import label_recordings
from skae.study._run import Run

#: In `out`, this stands for each recording's name.
_NAME = "{name}"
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
    one_speaker: bool = False,
    encoding: str | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Label the recordings that files and folders hold or list, as ``skae predict`` does.

    Parameters
    ----------
    model : estimator, str or Path
        A fitted model that takes recordings, or its file.
    files : str, Path or sequence of them
        Recordings, folders of them, annotation files, or sheets with the column path and perhaps
        start and end.
    out : str or Path, optional
        A .csv, .TextGrid, .eaf (ELAN) or .txt (Audacity) file to write. With ``{name}`` in it,
        each recording gets its own.
    turns, pause, window, hop
        How to divide the recordings, as in :func:`skae.speech.label_recordings`.
    tier : str, optional
        Label what this tier of the annotation files marks.
    one_speaker : bool, default=False
        For a model that scales speakers: whether all files are one voice.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".
    **running
        As in :func:`evaluate_corpus`.

    Returns
    -------
    DataFrame
        As from :func:`skae.speech.label_recordings`.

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
    out = None if out is None else table_path(out)
    file = Path(model) if isinstance(model, str | os.PathLike) else None
    model = load(file) if file else deepcopy(model)  # its transformers are configured below
    sources = [Path(x) for x in as_list(files)]
    corpus = datasets.load_unlabelled(sources, tier=tier, encoding=encoding)
    recordings = corpus.paths
    targets = _targets(out, list(dict.fromkeys(corpus.table["path"]))) if out else {}
    run.claim(dict.fromkeys(targets.values()), [file, *sources, *corpus.files])

    is_much = len(recordings) > _FEW_CLIPS or window or run.scheduler
    (run if is_much else replace(run, n_jobs=None)).configure(fitted_parts(model, ClipTransformer))
    with run.working():
        table = label_recordings(
            model,
            recordings,
            turns=turns,
            window=window,
            hop=hop,
            speakers="all" if one_speaker else None,
            skip_bad=True,
            **({} if pause is None else {"pause": pause}),
        )
    run.skip(dict(enumerate(table.attrs["skipped"])), len(recordings))
    if out:
        run.write(_files_of(table, targets), outdated=targets.values())
    for reason, count in Counter(table["reason"].dropna()).items():
        notes.warning(f"No label for {count} of {len(table)} rows: {reason}.")
    return table


def _targets(out: Path, paths: list[Path]) -> dict[Path, Path]:
    """For each recording, the file that its rows go to."""
    targets = {path: Path(str(out).replace(_NAME, path.stem)) for path in paths}
    if _NAME in str(out):
        ((name, count),) = Counter(path.stem.casefold() for path in paths).most_common(1)
        if count > 1:
            raise ValueError(f"{out}: {count} recordings are named {name!r}; label them apart.")
    elif len(paths) > 1 and _is_annotation(out):
        raise ValueError(
            f"{out}: it can describe one recording, but there are {len(paths)}. For a file each, "
            f'use `out="{out.with_stem(_NAME)}"`.'
        )
    return targets


def _files_of(table: pd.DataFrame, targets: dict[Path, Path]) -> dict[Path, bytes]:
    positions = table.groupby(table["path"].map(targets), sort=False).indices
    files = {}
    for target in dict.fromkeys(targets.values()):
        rows = table.iloc[positions.get(target, [])]
        if not _is_annotation(target):
            files[target] = format_table(rows, target.suffix)
        elif len(rows):
            files[target] = datasets.format_annotations(rows, target)
        else:
            notes.warning(f"Nothing was labelled for {target}, so it is not written.")
    return files


def _is_annotation(path: Path) -> bool:
    return path.suffix.lower() in datasets.ANNOTATION_SUFFIXES
