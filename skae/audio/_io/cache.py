"""Rows of features on disk, one small file each, keyed by a recording's content.

The cache is never needed for a right answer: whatever goes wrong with it is a miss.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

_DEFAULT_MEGABYTES = 1000
_ENTRY = ".skae-row"


def cache_directory() -> Path:
    """Return the folder of cached features.

    Returns
    -------
    Path
        ``SKAE_CACHE_DIR`` if that is set, or else ``skae/features`` in the user's cache folder.

    Examples
    --------
    >>> from skae.audio import cache_directory
    >>> cache_directory().is_absolute()
    True
    """
    chosen = os.environ.get("SKAE_CACHE_DIR")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("skae") / "features"


def clear_cache() -> int:
    """Delete all cached features, and no other file.

    Returns
    -------
    int
        How many entries were deleted.

    Examples
    --------
    >>> from skae.audio import clear_cache
    >>> n_deleted = clear_cache()
    >>> clear_cache()
    0
    """
    files = [Path(file) for file in FeatureCache(cache_directory(), 0).files()]
    for file in files:
        file.unlink(missing_ok=True)
    return len(files)


@dataclass(frozen=True)
class FeatureCache:
    directory: Path
    max_bytes: float

    @classmethod
    def from_environment(cls) -> "FeatureCache | None":
        """The user's cache, or None if its size is set to 0."""
        setting = os.environ.get("SKAE_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not setting.replace(".", "", 1).isdecimal():
            raise ValueError(f"SKAE_CACHE_MB must be a number of megabytes; got {setting!r}.")
        return cls(cache_directory(), float(setting) * 1e6) if float(setting) else None

    def get(self, key: str) -> bytes | None:
        entry = os.path.join(self.directory, key + _ENTRY)
        try:
            with open(entry, "rb") as file:
                checksum, payload = file.read(4), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(entry)  # recently used entries are the last to go
        return payload if checksum == _checksum(key, payload) else None

    def put(self, key: str, payload: bytes) -> None:
        """An entry that is only half written fails its checksum, so it needs no other guard."""
        entry = os.path.join(self.directory, key + _ENTRY)
        with suppress(OSError):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(entry, "wb", opener=_private) as file:
                file.write(_checksum(key, payload) + payload)

    def files(self) -> Iterator[os.DirEntry[str]]:
        """Not as paths, which take longer to make than to look up."""
        with suppress(OSError), os.scandir(self.directory) as found:
            yield from (file for file in found if file.name.endswith(_ENTRY))

    def trim(self) -> None:
        """Delete the least recently used entries beyond the size."""
        found, total = [], 0
        for file in self.files():
            with suppress(OSError):  # another process may be trimming too
                status = file.stat()
                found.append((status.st_mtime, status.st_size, file.path))
        for _, size, path in sorted(found, reverse=True):
            if (total := total + size) > self.max_bytes:
                with suppress(OSError):
                    os.unlink(path)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(key.encode() + payload).to_bytes(4, "little")
