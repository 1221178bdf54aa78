"""The table of what is known of each clip: in memory by its name, and on disk by its content."""

import hashlib
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.cache import FeatureCache
from skae.audio._io.clips import Clip, Signal, span, whole
from skae.audio._io.segment import Segment
from skae.audio._io.sources import check_header, open_file

#: Part of every key. Raise it when decoding, `isolate_speech` or a `Degradation` changes a result.
_FRONT_END_VERSION = 4
#: Files larger than this have their header checked before they are read whole for a digest.
_LARGE_FILE = 1 << 25

_ENTERED: ContextVar[tuple["Measurements", ...]] = ContextVar("measurements", default=())


def key_of(settings: str) -> str:
    """What a column of the table is known by, given all that determines it besides the sound."""
    return hashlib.sha256(f"{_FRONT_END_VERSION} {settings}".encode()).hexdigest()[:24]


class FileDigest(NamedTuple):
    """A file's content, and its size and time as they were before that was read."""

    digest: str
    stamp: tuple[int, int] | None

    @classmethod
    def of(cls, path: Path) -> "FileDigest":
        stamp = _stamp(path)
        with open_file(path) as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest(), stamp)  # type: ignore[call-overload]


@dataclass
class Line:
    """One clip's line of the table, as far as it is known."""

    clip: Clip
    #: By key: float32 numbers, as bytes, which reach a worker many times quicker than arrays.
    cells: dict[str, bytes]
    #: What the clip is known by on disk, and the state of its file then.
    digest: str = ""
    stamp: tuple[int, int] | None = None

    def __getitem__(self, key: str) -> Array:
        return np.frombuffer(self.cells[key], "<f4")

    def lacking(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key not in self.cells]

    def consult(self, disk: FeatureCache, keys: Iterable[str]) -> None:
        for key in self.lacking(keys):
            if (cell := disk.get(self.digest[:40] + key)) is not None:
                self.cells[key] = cell

    def add(self, found: dict[str, Array], disk: FeatureCache | None) -> None:
        self.cells.update({key: row.astype("<f4").tobytes() for key, row in found.items()})
        # A file that was overwritten meanwhile must not be cached under its old content.
        source = whole(self.clip)
        if disk and (isinstance(source, Signal) or _stamp(source) == self.stamp):
            for key in found:
                disk.put(self.digest[:40] + key, self.cells[key])


class Measurements:
    """A context in which no recording is measured twice, with or without the cache on disk.

    Use it around work that passes the same recordings through a transformer many times, such as
    cross-validation with ``cache=False``. It can be pickled with its rows, and entered again on
    a worker that has neither the cache nor the files. A file is known by its path here, so it
    must not change while the object is in use.

    Attributes
    ----------
    rows : dict
        What has been measured so far, by recording.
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
        self.rows: dict[str, dict[str, bytes]] = {}
        self.digests: dict[str, FileDigest] = {}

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


def look_up(
    clip: Clip, keys: Iterable[str], table: Measurements, disk: FeatureCache | None
) -> Line:
    """The clip's line in `table`, with those of the `keys` that the disk can add."""
    if isinstance(clip, Signal):
        name = _signal_digest(clip)
        line = Line(clip, table.rows.setdefault(name, {}), name)
    else:
        clip = clip.absolute()  # a worker may have another working directory
        part = f"{span(clip)}{clip.channel or ''}" if isinstance(clip, Segment) else ""
        path = clip.path if isinstance(clip, Segment) else clip
        line = Line(clip, table.rows.setdefault(f"{path}\0{part}", {}))
        if disk and line.lacking(keys):
            if not part and (_stamp(path) or (0, 0))[0] > _LARGE_FILE:
                check_header(clip)
            if str(path) not in table.digests:
                table.digests[str(path)] = FileDigest.of(path)
            line.digest, line.stamp = table.digests[str(path)]
            if part:
                line.digest = hashlib.sha256(f"{line.digest} {part}".encode()).hexdigest()
    if disk:
        line.consult(disk, keys)
    return line


def remembered(clip: Clip, settings: str, compute: Callable[[], Array], cache: bool) -> Array:
    """A row of float32 that is no measure of a decoded clip, but is kept on disk like one."""
    key, disk = key_of(settings), FeatureCache.from_environment() if cache else None
    # As a segment, a file is not held to the length of a clip.
    clip = Segment(clip) if isinstance(clip, Path) else clip
    table = Measurements()  # the row may be large, so it is not kept in memory
    table.digests = Measurements.current().digests
    line = look_up(clip, [key], table, disk)
    if line.lacking([key]):
        line.add({key: compute()}, disk)
        if disk:
            disk.trim()
    return line[key]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _signal_digest(signal: Signal) -> str:
    check_header(signal)
    samples = np.ascontiguousarray(signal.samples)
    digest = hashlib.sha256(f"{samples.dtype.str} {samples.shape} {signal.rate}".encode())
    digest.update(samples.data)
    return digest.hexdigest()
