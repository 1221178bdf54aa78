"""From a corpus to a table of what is measured of each recording."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from skae._utils.options import notes
from skae._utils.tables import format_table, table_path
from skae.datasets import Corpus
from skae.study._model import ModelOptions, make_transformer, speech_model_files
from skae.study._run import Run


def measure_corpus(
    corpus: Corpus,
    model: ModelOptions | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Measure each recording, without denoising or scaling, as ``skae features`` does.

    Parameters
    ----------
    corpus : Corpus
        From :func:`skae.datasets.load_corpus`. It needs no labels.
    model : ModelOptions, optional
        Its `features`, `speech_model` and `use_level` say what to measure.
    out : str or Path, optional
        The CSV file to write.
    **running
        As in :func:`evaluate_corpus`.

    Returns
    -------
    DataFrame
        A column for each feature. Its index has each row's path, and its times, channel, label,
        speaker and category if the corpus has them.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.study import ModelOptions, measure_corpus
    >>> corpus = make_speech_corpus().select(range(2))
    >>> measure_corpus(corpus, ModelOptions(features="log-mel"), out="features.csv").shape
    (2, 784)
    """
    run = Run("features", **running)
    options = model or ModelOptions()
    targets: list[Path] = [] if out is None else [table_path(out)]
    run.claim(targets, [*corpus.files, *speech_model_files(options)])
    with run.working():
        transformer = make_transformer(options, run).fit(corpus.paths)
        corpus, _ = run.usable(corpus, transformer)
        table = transformer.set_output(transform="pandas").transform(corpus.paths)
    known = corpus.table.filter(["path", "start", "end", "channel", "label", "speaker", "category"])
    if not any(corpus.labels):
        known = known.drop(columns="label")
        notes.warning("No labels were found. If the names hold them, give `pattern`.")
    run.write({x: format_table(pd.concat([known, table], axis=1), x.suffix) for x in targets})
    return table.set_axis(pd.MultiIndex.from_frame(known))
