"""A model file: a zip of JSON and arrays, which holds no code."""

import io
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.validation import check_is_fitted

import skae
from skae._utils.atomic import write_atomically
from skae._utils.parameters import check_flag
from skae._utils.speakers import id_texts
from skae.persistence._document import FORMAT_VERSION, HEARD, Document, put_together, take_apart
from skae.persistence._names import UntrustedError, full_name
from skae.persistence._speakers import (
    fit_of,
    heard_among,
    put_back_enrolled,
    read_heard,
    take_out_speakers,
)

_MANIFEST, _MODEL, _ARRAY, _OTHERS = "skae.json", "model.json", "arrays/{}.npy", "others.skops"
_LARGEST = 1 << 32
#: scikit-learn's warning about its own version says nothing of use for these.
_PLAIN_CONTAINERS = ("Pipeline", "DummyClassifier", "ColumnTransformer", "FunctionTransformer")
#: What reading another kind of file, or a damaged one, can end in.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(
    model: BaseEstimator,
    path: str | os.PathLike[str],
    *,
    speakers: Iterable[object] | None = None,
    share_speakers: bool = False,
) -> None:
    """Write a fitted model to one file, to use later or to share.

    Choose this over pickle. Opening the file runs no code from it, and later releases of skae
    open it too. If writing is interrupted, a file that was already there stays whole.

    Parameters
    ----------
    model : estimator
        A fitted estimator, pipeline or search, built from skae and scikit-learn. A `memory` folder
        in it is not stored.
    path : str or Path
        The file to write, by convention with the extension ``.skae``.
    speakers : iterable, optional
        The ids of the speakers that the model was trained on, so that :func:`find_heard` can catch
        them in a test set. A model that was loaded, and not fitted since, keeps those of its file
        unless you give others, or ``[]`` for none.
    share_speakers : bool, default=False
        Whether anyone who has the file may read those ids, and use the speakers enrolled in a
        :class:`SpeakerScaler`. By default both are encrypted, with a key that stays on this
        computer.

    Raises
    ------
    ValueError
        If the model holds something that could not be loaded safely, such as a function of your
        own. The message names it.

    See Also
    --------
    load : Read the file.
    skae.matlab.export_matlab : Write a network's weights for MATLAB.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import skae
    >>> skae.save(skae.SparseAutoencoder(2).fit(load_iris().data), "iris.skae")
    """
    write_atomically(path, format_model(model, speakers, share_speakers))


def format_model(
    model: BaseEstimator, speakers: Iterable[object] | None, share_speakers: bool = False
) -> bytes:
    """What `save` would write."""
    check_is_fitted(model)
    check_flag("share_speakers", share_speakers)
    try:
        document = take_apart(model)
        heard = None if speakers is None else id_texts(speakers, "speaker")
        people = take_out_speakers(document, heard, share_speakers)
        members = _members_of(document)
        _model_of(members)  # what is saved is sure to load
    except UntrustedError as error:
        raise ValueError(
            f"The model contains {', '.join(error.names)}, which could not be loaded safely from "
            "a file. Nothing was written."
        ) from error
    except ValueError as error:
        raise ValueError(f"The model cannot be saved: {error}. Nothing was written.") from error
    # Floats hardly shrink, and unpacking them would be much of the time to load.
    floats = {_ARRAY.format(at) for at, x in enumerate(document.arrays) if x.dtype.kind == "f"}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in (members | people).items():
            method = zipfile.ZIP_STORED if name in floats else zipfile.ZIP_DEFLATED
            archive.writestr(name, member, method)
    return content.getvalue()


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that :func:`save` or ``skae train`` wrote.

    No code from the file is run: only objects of skae's and scikit-learn's are built. A file from
    an earlier release predicts as it did there.

    Parameters
    ----------
    path : str or Path
        The model file.

    Returns
    -------
    estimator
        The fitted model.

    Raises
    ------
    ValueError
        If the file is damaged, of another kind, or from a newer release.

    See Also
    --------
    save : Write the file.
    skae.matlab.load_matlab : Read a network that MATLAB trained.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import skae
    >>> skae.save(skae.SparseAutoencoder(2).fit(load_iris().data), "iris.skae")
    >>> skae.load("iris.skae").components_.shape
    (2, 4)
    """
    members = _read(path)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InconsistentVersionWarning)
            model = _model_of(members)
        check_is_fitted(model)
    except Exception as error:  # a file can fail in as many ways as it can be edited
        raise ValueError(f"{path}: the model cannot be loaded: {error}") from error
    checksums = json.loads(members[_MANIFEST]).get("speakers", ())
    if (heard := read_heard(members, checksums)).members:
        setattr(model, HEARD, heard._replace(fit=fit_of(model)))
    for warning in caught:
        if getattr(warning.message, "estimator_name", None) not in _PLAIN_CONTAINERS:
            warnings.warn(warning.message, stacklevel=2)
    return model


def find_heard(path: str | os.PathLike[str], speakers: Iterable[object]) -> list[str]:
    """Tell which of some speakers a saved model was trained on.

    A score on those speakers says little about new ones. Case, spacing and leading zeros make no
    difference to an id, and two corpora that both number their speakers from 1 seem to share them.

    Parameters
    ----------
    path : str or Path
        The model file.
    speakers : iterable
        Speaker ids.

    Returns
    -------
    list of str
        Those that were given to :func:`save`, sorted. ``skae train`` always gives them.

    Warns
    -----
    UserWarning
        If the file was saved with another computer's key, so that nobody can be found.

    See Also
    --------
    skae.evaluation.evaluate : Score a model on speakers that it has not heard.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import skae
    >>> model = skae.SparseAutoencoder(2).fit(load_iris().data)
    >>> skae.save(model, "iris.skae", speakers=["A01", "A02"])
    >>> skae.find_heard("iris.skae", ["A02", "B01"])
    ['A02']
    """
    members = _read(path)
    heard = read_heard(members, json.loads(members[_MANIFEST]).get("speakers", ()))
    return sorted(heard_among(set(id_texts(speakers, "speaker")), heard))


def _members_of(document: Document) -> dict[str, bytes]:
    if document.others:
        raise UntrustedError(*sorted(set(map(full_name, document.others))))
    manifest = {
        "format_version": FORMAT_VERSION,
        "skae": skae.__version__,
        "scikit-learn": sklearn.__version__,
        "arrays": len(document.arrays),
    }
    members = {_MANIFEST: json.dumps(manifest).encode(), _MODEL: json.dumps(document.root).encode()}
    for number, array in enumerate(document.arrays):
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        members[_ARRAY.format(number)] = content.getvalue()
    if sum(map(len, members.values())) > _LARGEST:
        raise ValueError("it takes over 4 GiB")
    return members


def _model_of(members: dict[str, bytes]) -> Any:
    manifest = json.loads(members[_MANIFEST])
    if manifest["format_version"] == 1:
        from skae.persistence._skops import migrate

        return migrate(members["model.skops"])
    arrays = [
        np.lib.format.read_array(io.BytesIO(members[_ARRAY.format(number)]), allow_pickle=False)
        for number in range(manifest["arrays"])
    ]
    document = Document(json.loads(members[_MODEL]), arrays)
    if _OTHERS in members:
        from skae.persistence._skops import load_skops

        document.others = load_skops(members[_OTHERS])
    put_back_enrolled(document, members)
    return put_together(document, manifest["format_version"])


def _read(path: str | os.PathLike[str]) -> dict[str, bytes]:
    with open(path, "rb") as file:
        try:
            members = _unzip(file)
            manifest = json.loads(members[_MANIFEST])
            is_newer = manifest["format_version"] > FORMAT_VERSION
        except _UNREADABLE as error:
            raise ValueError(f"{path}: it is not a skae model file, or it is damaged.") from error
    if is_newer:
        raise ValueError(
            f"{path}: it was saved by a newer skae ({manifest.get('skae')}), in format "
            f"{manifest['format_version']}; this one reads up to {FORMAT_VERSION}. Upgrade skae."
        )
    return members


def _unzip(file: BinaryIO) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        archive.getinfo(_MANIFEST)  # another kind of zip is not worth unpacking
        if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
            raise ValueError("over 4 GiB")
        return {name: archive.read(name) for name in archive.namelist()}
