"""Asking the Hugging Face hub again while it is busy, and what went wrong, in one line."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

#: "Too many requests" and "service unavailable".
BUSY = (429, 503)
#: Seconds before each further try.
_WAITS = (1, 2, 4, 8)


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
