"""Public corpora, downloaded from their publishers once."""

import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from skae import __version__
from skae.datasets._corpus import Corpus
from skae.datasets._files import list_recordings
from skae.datasets._folder import EMODB, RAVDESS, Naming


@dataclass(frozen=True)
class _Source:
    name: str
    url: str
    md5: str
    naming: Naming
    men: tuple[str, ...]


_EMODB = _Source(
    "emodb",
    "https://zenodo.org/records/7447302/files/emodb.zip",
    "9d21362dbc5676ef3ab4745d83ced0db",
    EMODB,
    ("03", "10", "11", "12", "15"),
)
_RAVDESS = _Source(
    "ravdess",
    "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip",
    "bc696df654c87fed845eb13823edef8a",
    RAVDESS,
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
    table = source.naming.read([x for x in list_recordings(folder) if x.suffix == ".wav"])
    if table.empty:
        raise ValueError(f"{folder} has none of the corpus's files; move it away, and try again.")
    sex = ["male" if speaker in source.men else "female" for speaker in table["speaker"]]
    return Corpus(table.assign(sex=sex))


def _download(source: _Source, folder: Path) -> None:
    """The folder appears whole or not at all."""
    import pooch

    # Zenodo is reported to refuse the default user agent of requests.
    downloader = pooch.HTTPDownloader(headers={"User-Agent": f"skae/{__version__}"})
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        store = pooch.create(
            scratch,
            "",
            registry={"archive.zip": f"md5:{source.md5}"},
            urls={"archive.zip": source.url},
            retry_if_failed=3,
        )
        try:
            archive = store.fetch("archive.zip", downloader=downloader)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {source.url}: {error}\nIf you have it, unpack it in {folder}."
            ) from error
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(Path(scratch, "files"))
        Path(scratch, "files").rename(folder)
