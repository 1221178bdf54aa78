"""Public corpora, downloaded from their publishers once."""

import os
import re
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pooch
from platformdirs import user_cache_path

from skae.datasets._corpus import Corpus
from skae.datasets._folder import list_recordings


@dataclass(frozen=True)
class _Source:
    name: str
    url: str
    md5: str
    file_name: str
    emotions: dict[str, str]
    men: tuple[str, ...]


_EMODB = _Source(
    "emodb",
    "https://zenodo.org/records/7447302/files/emodb.zip",
    "9d21362dbc5676ef3ab4745d83ced0db",
    r"(?P<speaker>\d\d)[ab]\d\d(?P<emotion>[WLEAFTN])[a-z]\.wav",
    dict(
        zip("WLEAFTN", "anger boredom disgust fear happiness sadness neutral".split(), strict=True)
    ),
    ("03", "10", "11", "12", "15"),
)
_RAVDESS = _Source(
    "ravdess",
    "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip",
    "bc696df654c87fed845eb13823edef8a",
    r"03-01-0(?P<emotion>[1-8])(-\d\d){3}-(?P<speaker>\d\d)\.wav",
    dict(
        zip(
            "12345678",
            "neutral calm happy sad angry fearful disgust surprised".split(),
            strict=True,
        )
    ),
    tuple(f"{actor:02}" for actor in range(1, 25, 2)),
)


def fetch_emodb(data_home: str | os.PathLike[str] | None = None) -> Corpus:
    """Download EMO-DB: 535 German clips by 10 actors, in 7 emotions.

    By Burkhardt et al. (Interspeech 2005), and labelled by their listeners. Credit them.

    Parameters
    ----------
    data_home : str or Path, optional
        Where to keep it; by default ``skae/corpora`` in the user's cache folder.

    Returns
    -------
    Corpus
        Its `table` also has a column "sex".

    Examples
    --------
    >>> from skae.datasets import fetch_emodb
    >>> corpus = fetch_emodb()  # doctest: +SKIP
    """
    return _fetch(_EMODB, data_home)


def fetch_ravdess(data_home: str | os.PathLike[str] | None = None) -> Corpus:
    """Download the speech of RAVDESS: 1,440 English clips by 24 actors, in 8 emotions.

    By Livingstone and Russo (PLoS ONE 2018), under CC BY-NC-SA 4.0: not for commercial use.

    Parameters
    ----------
    data_home : str or Path, optional
        Where to keep it; by default ``skae/corpora`` in the user's cache folder.

    Returns
    -------
    Corpus
        Its `table` also has a column "sex".

    Examples
    --------
    >>> from skae.datasets import fetch_ravdess
    >>> corpus = fetch_ravdess()  # doctest: +SKIP
    """
    return _fetch(_RAVDESS, data_home)


def _fetch(source: _Source, data_home: str | os.PathLike[str] | None) -> Corpus:
    home = Path(data_home or user_cache_path("skae") / "corpora").expanduser().absolute()
    folder = home / source.name
    if not folder.exists():
        _download(source, folder)
    rows = [
        (path, source.emotions[name["emotion"]], name["speaker"])
        for path in list_recordings(folder)
        if (name := re.fullmatch(source.file_name, path.name))
    ]
    if not rows:
        raise ValueError(f"{folder} has none of the corpus's files; move it away, and try again.")
    table = pd.DataFrame(rows, columns=["path", "label", "speaker"])
    sex = ["male" if speaker in source.men else "female" for speaker in table["speaker"]]
    return Corpus(table.assign(sex=sex))


def _download(source: _Source, folder: Path) -> None:
    """The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            archive = pooch.retrieve(source.url, f"md5:{source.md5}", "archive.zip", scratch)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {source.url}: {error}\nIf you have it, unpack it in {folder}."
            ) from error
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(Path(scratch, "files"))
        Path(scratch, "files").rename(folder)
