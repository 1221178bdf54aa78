"""What went wrong with a download from the Hugging Face hub, in one line."""

from collections.abc import Iterator
from contextlib import contextmanager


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
