"""Rows of features kept in memory, for as long as one piece of work lasts."""

from collections.abc import Hashable
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from skae._utils.typing import Array
from skae.audio._lookup import FileDigest

_ENTERED: ContextVar[tuple["Measurements", ...]] = ContextVar("measurements", default=())


class Measurements:
    """A context in which no recording is measured twice, with or without the cache on disk.

    Use it around work that passes the same recordings through a transformer many times, such as
    cross-validation with ``cache=False``. It can be pickled with its rows, and entered again on
    a worker that has neither the cache nor the files. A file is known by its path here, so it
    must not change while the object is in use.

    Attributes
    ----------
    rows : dict
        What has been measured so far, by recording and settings.
    digests : dict
        What the cache knows each file by, so that it is read for that only once.

    See Also
    --------
    cache_directory : Where rows are kept from one run to the next.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import LogMelPatch, Measurements
    >>> hiss = np.random.default_rng(0).standard_normal(16_000)
    >>> with Measurements() as kept:
    ...     for _ in range(3):
    ...         patches = LogMelPatch(cache=False).fit_transform([hiss])
    >>> len(kept.rows)
    1
    """

    def __init__(self) -> None:
        self.rows: dict[Hashable, Array] = {}
        self.digests: dict[Path, FileDigest] = {}

    @classmethod
    def current(cls) -> "Measurements":
        """Return the innermost context that has been entered, or else a new one.

        Returns
        -------
        Measurements
            Enter this to share the rows of a caller that has some.
        """
        return _ENTERED.get()[-1] if _ENTERED.get() else cls()

    def __enter__(self) -> Self:
        _ENTERED.set((*_ENTERED.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _ENTERED.set(_ENTERED.get()[:-1])
