"""What is known of a clip, in memory and on disk, and what it is known by."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.cache import FeatureCache
from skae.audio._io.clips import Clip, Signal, span, whole
from skae.audio._io.decode import open_file
from skae.audio._io.errors import UnusableError
from skae.audio._io.segment import Segment
from skae.audio._io.sources import check_header

#: Files larger than this have their header checked before they are read whole for a digest.
_LARGE_FILE = 1 << 25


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
class Lookup:
    """What is known of one clip so far: a row, or None, for each of the settings."""

    position: int
    clip: Clip
    #: What the clip is known by in memory.
    name: Hashable
    settings: Sequence[str]
    rows: list
    #: What it is known by on disk, and the state of its file then.
    digest: str = ""
    stamp: tuple[int, int] | None = None
    #: From when it is decoded until it is measured.
    samples: Array | None = None
    #: From then until its batch is done: what each measure gave, by its index.
    fresh: dict[int, Array] = field(default_factory=dict)
    fault: UnusableError | None = None

    @classmethod
    def of(
        cls, position: int, clip: Clip, settings: Sequence[str], memory: dict[Hashable, Array]
    ) -> "Lookup":
        name: Hashable
        if isinstance(clip, Signal):
            name = _signal_digest(clip)
        else:
            clip = clip.absolute()  # a worker may have another working directory
            name = clip if isinstance(clip, Segment) else str(clip)
        return cls(position, clip, name, settings, [memory.get((name, x)) for x in settings])

    @property
    def is_complete(self) -> bool:
        return all(row is not None for row in self.rows)

    def find_on_disk(self, cache: FeatureCache, digests: dict[Path, FileDigest]) -> None:
        """A file that is not among `digests` is read, and added to them."""

        def digest_of(path: Path) -> FileDigest:
            return digests.get(path) or digests.setdefault(path, FileDigest.of(path))

        if isinstance(self.clip, Signal):
            self.digest = str(self.name)
        elif isinstance(self.clip, Segment):
            content, self.stamp = digest_of(self.clip.path)
            part = f"{span(self.clip)}{self.clip.channel or ''}"
            self.digest = hashlib.sha256(f"{content} {part}".encode()).hexdigest()
        else:
            if (_stamp(self.clip) or (0, 0))[0] > _LARGE_FILE:
                check_header(self.clip)
            self.digest, self.stamp = digest_of(self.clip)
        self.consult(cache)

    def consult(self, cache: FeatureCache) -> None:
        self.rows = [cache.get(self._key(i)) if x is None else x for i, x in enumerate(self.rows)]

    def store(self, indices: Sequence[int], cache: FeatureCache) -> None:
        # A file that was overwritten meanwhile must not be cached under its old content.
        source = whole(self.clip)
        if isinstance(source, Signal) or _stamp(source) == self.stamp:
            for index in indices:
                cache.put(self._key(index), self.rows[index])

    def remember(self, memory: dict[Hashable, Array]) -> list[Array]:
        memory.update(
            {(self.name, x): row for x, row in zip(self.settings, self.rows, strict=True)}
        )
        return self.rows

    def _key(self, index: int) -> str:
        return self.digest[:40] + self.settings[index][:24]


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
