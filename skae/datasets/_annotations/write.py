"""Predictions as a file that Praat, ELAN or Audacity opens beside the recording."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.atomic import write_atomically
from skae._utils.tables import probabilities_of
from skae.audio import audio_duration
from skae.datasets._annotations.find import format_of
from skae.datasets._annotations.tier import Mark, Tier, is_ours

#: The extensions that :func:`write_annotations` takes, in lower case.
ANNOTATION_SUFFIXES = (".textgrid", ".eaf", ".txt")


def write_annotations(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a recording's predicted labels for Praat, ELAN or Audacity.

    A TextGrid or an ELAN file gets the tiers "predicted" and "probability", and "reason" if some
    stretch has no label. Audacity has room for the labels alone. A tier cannot hold stretches that
    overlap, as windows with a hop do, so two neighbours part in the middle of what they share. A
    stretch that lies wholly within another goes to a further tier, such as "predicted@2".

    Parameters
    ----------
    table : DataFrame
        From :func:`skae.speech.label_recordings`, for one recording.
    path : str or Path
        Its extension chooses the format: ``.TextGrid``, ``.eaf``, or ``.txt`` for Audacity. A
        file of that name is replaced.

    See Also
    --------
    format_annotations : The same, as bytes.
    load_segments : Read marked stretches.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.datasets import make_speech_corpus, write_annotations
    >>> clip = make_speech_corpus().paths[0]
    >>> table = pd.DataFrame({"path": [clip], "start": 0.25, "end": 1.0, "predicted": "angry"})
    >>> write_annotations(table, clip.with_suffix(".txt"))
    >>> clip.with_suffix(".txt").read_text().split()
    ['0.2500000', '1.0000000', 'angry']
    """
    write_atomically(path, format_annotations(table, path))


def format_annotations(table: pd.DataFrame, path: str | os.PathLike[str]) -> bytes:
    """Return what :func:`write_annotations` would write.

    Parameters
    ----------
    table : DataFrame
        From :func:`skae.speech.label_recordings`, for one recording.
    path : str or Path
        Where the file is meant to go. Its extension chooses the format.

    Returns
    -------
    bytes
        In UTF-8.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.datasets import format_annotations, make_speech_corpus
    >>> table = pd.DataFrame({"path": make_speech_corpus().paths[:1], "predicted": "angry"})
    >>> format_annotations(table, "clip.TextGrid").splitlines()[1]
    b'Object class = "TextGrid"'
    """
    if "start" not in table:
        table = table.assign(start=0.0, end=table["path"].map(audio_duration))
    table = table.sort_values(["start", "end"])
    return _format(table, _tiers(table, _texts(table), Path(path)), Path(path))


def format_turns(table: pd.DataFrame, path: Path) -> bytes:
    """A recording's turns on a tier for each "voice", such as "predicted_child"."""
    table, tiers = table.sort_values(["start", "end"]), []
    for voice, turns in table.groupby(table["voice"].fillna("unassigned")):
        text = _as_text(voice)
        tiers += _tiers(turns, {f"predicted_{text}": [text] * len(turns)}, path)
    return _format(table, tiers, path)


def _format(table: pd.DataFrame, tiers: list[Tier], path: Path) -> bytes:
    if path.suffix.lower() not in ANNOTATION_SUFFIXES:
        raise ValueError(f"{path}: the extension must be .TextGrid, .eaf or .txt.")
    if len(recordings := set(table["path"])) != 1:
        raise ValueError(f"{path}: it can describe one recording, but there are {len(recordings)}.")
    recording = Path(recordings.pop())
    seconds = max(audio_duration(recording), float(table["end"].max()))
    return format_of(path).write(tiers, recording, seconds, path).encode(errors="backslashreplace")


def _tiers(table: pd.DataFrame, texts: dict[str, list[str]], path: Path) -> list[Tier]:
    """A tier for each column of `texts`, and further ones for rows that overlap."""
    times = table[["start", "end"]].to_numpy(float).tolist()
    # Audacity lets labels overlap.
    lanes = [dict(enumerate(times))] if path.suffix.lower() == ".txt" else _lanes(times)
    return [
        Tier(
            name + f"@{number}" * (number > 1),
            [Mark(a, b, column[row]) for row, (a, b) in lane.items()],
        )
        for number, lane in enumerate(lanes, 1)
        for name, column in texts.items()
    ]


def _texts(table: pd.DataFrame) -> dict[str, list[str]]:
    """What to write on each tier, for each row."""
    shares = probabilities_of(table)[0]
    if shares.size:
        table = table.assign(
            probability=shares.max(axis=1).where(table["predicted"].notna()).round(2)
        )
    names = [name for name in table if is_ours(name)]
    texts = {name: [_as_text(value) for value in table[name]] for name in sorted(names)}
    return {name: column for name, column in texts.items() if any(column) or name == "predicted"}


def _as_text(value: object) -> str:
    if pd.isna(value):
        return ""
    text = f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)
    return " ".join("".join(x if x >= " " else " " for x in text).split())


def _lanes(times: list[list[float]]) -> list[dict[int, list[float]]]:
    """Stretches in order of their starts, by row, in as few series as hold them without overlap."""
    lanes: list[dict[int, list[float]]] = []
    for row, (start, end) in enumerate(times):
        for lane in lanes:
            last = next(reversed(lane))
            if times[last][0] < start and times[last][1] < end:
                if start < lane[last][1]:
                    start = lane[last][1] = (start + lane[last][1]) / 2
                lane[row] = [start, end]
                break
        else:
            lanes.append({row: [start, end]})
    return lanes
