"""From a few marked turns of each person to all of them, as files to look at and correct."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skae._utils.options import OptionError, as_list
from skae._utils.tables import table_path
from skae.datasets import everybodys_turns, format_turns, read_corpus
from skae.study._run import Run
from skae.study._targets import files_of, find_targets


def sort_turns(
    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    voice: str,
    *,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Find who speaks when, from a few marked turns of each person, as ``skae turns`` does.

    These are the turns from which the option `voice` of other calls keeps one person's.

    Parameters
    ----------
    files : str, Path or sequence of them
        Recordings with their annotation files beside them, or folders of them.
    voice : str
        The tier of one of the people.
    out : str or Path, optional
        A .TextGrid, .eaf (ELAN) or .csv file to write. With ``{name}`` in it, each recording gets
        its own. Its tiers are called ``predicted_child`` and so on, and are read only if they are
        asked for, so it may lie beside your marks. It never replaces them.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".
    **running
        As in :func:`evaluate_corpus`.

    Returns
    -------
    DataFrame
        Each turn's "path", "start", "end" and "voice", which is missing where it is in doubt.

    See Also
    --------
    skae.audio.find_voices : How the turns are found.

    Examples
    --------
    >>> from skae.datasets import make_visits
    >>> from skae.study import sort_turns
    >>> visits = make_visits("visits", n_children=1)
    >>> turns = sort_turns("visits", "child", out="visits/{name}.turns.TextGrid")
    >>> turns["voice"].tolist()[:2]
    ['adult', 'child']
    """
    run = Run("turns", **running)
    out = None if out is None else table_path(out)
    if out and out.suffix.lower() == ".txt":
        raise OptionError("`out`: Audacity's labels have no tiers. Name a .TextGrid or .eaf file.")
    sources = [Path(x) for x in as_list(files)]
    loading = run.loading(voice=voice, speaker_column=False, encoding=encoding)
    corpus = read_corpus(sources, loading)
    targets = find_targets(out, corpus.marks) if out else {}
    run.claim(dict.fromkeys(targets.values()), [*sources, *corpus.files])
    with run.working():
        table = everybodys_turns(corpus, loading)
    if out:
        run.write(files_of(table, targets, format_turns))
    return table
