"""Files from the Hugging Face hub: asked for again while it is busy, checked, faults explained."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

#: "Too many requests" and "service unavailable".
BUSY = (429, 503)
#: Seconds before each further try.
_WAITS = (1, 2, 4, 8)
DAMAGED = "the weights that arrived are damaged, as their SHA-256 shows"


def locate(model: str, commit: str, name: str) -> tuple[str, int, str] | None:
    """A file's address, size and stated digest, or None if the model has no such file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        found = patiently(get_hf_file_metadata, url := hf_hub_url(model, name, revision=commit))
    except RemoteEntryNotFoundError:
        return None
    return url, found.size, found.etag


def download(model: str, commit: str, name: str) -> Path | None:
    """The file, if the model has it. The hub's client checks only its size."""
    from huggingface_hub import hf_hub_download

    if not (found := locate(model, commit, name)):
        return None
    file, stated = Path(patiently(hf_hub_download, model, name, revision=commit)), found[2]
    is_stated = re.fullmatch("[0-9a-f]{64}", stated)  # which a mirror may not do
    if file.suffix == ".safetensors" and is_stated and file_digest(file) != stated:
        for path in {file.resolve(), file}:
            path.unlink(missing_ok=True)
        raise OSError(DAMAGED)
    return file


def file_digest(path: Path) -> str:
    """A file is read again only if it has changed."""
    return _read_digest(path.absolute(), path.stat().st_ctime_ns)


@cache
def _read_digest(path: Path, _changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def patiently(request: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """The hub's client repeats some requests itself, but not a file's GET after a 503."""
    for seconds in _WAITS:
        try:
            return request(*arguments, **options)
        except OSError as error:
            answers = (getattr(x, "response", None) for x in (error, error.__cause__))
            if not any(getattr(answer, "status_code", None) in BUSY for answer in answers):
                raise
        time.sleep(seconds)
    return request(*arguments, **options)


@contextmanager
def downloading(model: str) -> Iterator[None]:
    """Turn any failure into one error that names its cause, without a line for each retry."""
    from huggingface_hub import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except Exception as error:  # its HTTP and Xet clients have errors of their own, with no base
        raise ValueError(f"model {model!r} {_explain(error)}") from error
    finally:
        logging.set_verbosity(verbosity)


def _explain(error: BaseException) -> str:
    from huggingface_hub import errors

    match error:
        case errors.GatedRepoError():
            return "is open only to those who accept its terms on the hub, and set HF_TOKEN."
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return "is neither a folder nor a public model on the Hugging Face hub. Check the name."
        case errors.RevisionNotFoundError():
            return "has no such revision on the Hugging Face hub."
        case errors.RemoteEntryNotFoundError():
            return f"has no {error.response.url.path.rpartition('/')[2]} on the Hugging Face hub."
        case errors.LocalEntryNotFoundError() if error.__cause__:  # which says only "not cached"
            return _explain(error.__cause__)
    detail = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if type(error).__name__ == "ProxyError":  # its module differs between the hub's releases
        return f"cannot be downloaded: the proxy refused ({detail}). Check HTTPS_PROXY."
    return f"could not be downloaded from the Hugging Face hub: {detail}. Try again."
