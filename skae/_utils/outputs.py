"""Writing results: a command replaces only what it wrote itself, and loses no result."""

import errno
import hashlib
import os
import signal
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from skae._utils.atomic import is_stream, naming, write_atomically

#: A CSV file has no place for a mark, so each folder gets a list of what was written to it. A line
#: is the digest of a command, a file's name and its content: a file that was edited is the user's.
_RECORD = ".skae-written"
_HEADING = "# Checksums by which skae knows the files here that it wrote, and may replace.\n"


@dataclass(frozen=True)
class Outputs:
    """Call `claim` before the work, and `write` after it."""

    command: str
    force: bool = False

    def claim(self, paths: Iterable[Path], inputs: Iterable[Path | None] = ()) -> None:
        """Refuse any of `paths` that is not ours to replace or cannot be written."""
        paths = [path for path in paths if not is_stream(path)]
        read = {_identity(path) for path in inputs if path and os.path.exists(path)}
        for path in filter(Path.exists, paths):
            if _identity(path) in read:
                raise ValueError(f"{path}: it is one of the inputs; choose another `out`.")
            self._check_replaceable(path)
        for path in {path.resolve().parent: path for path in paths}.values():
            with naming(path):
                path.resolve().parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path.resolve().parent).close()

    def write(self, files: Mapping[Path, bytes], outdated: Iterable[Path] = ()) -> None:
        """Write all `files`, under other names if need be, and delete our own among `outdated`."""
        failures = []
        with _uninterrupted():
            for path in set(outdated) - set(files):
                with suppress(OSError):
                    if self._is_own(path) and not _is_read_only(path):
                        path.unlink()
            for path, content in files.items():
                try:
                    self._replace(path, content)
                except (OSError, ValueError) as error:
                    cause = f"{path}: {error.strerror}." if isinstance(error, OSError) else error
                    failures.append(f"{cause} {_rescue(path, content)}")
        if failures:
            raise OSError("\n".join(failures))

    def _replace(self, path: Path, content: bytes) -> None:
        if not is_stream(path):
            if path.exists():
                self._check_replaceable(path)  # it may have been edited during the work
                if _is_read_only(path):
                    path.chmod(path.stat().st_mode | stat.S_IWUSR)
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            self._record(path, content)
        write_atomically(path, content)

    def _check_replaceable(self, path: Path) -> None:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder", str(path))
        advice = "Choose another `out`, or replace it with `force=True`."
        if not self.force and _is_read_only(path):
            raise ValueError(f"{path}: it is read-only. {advice}")
        if not self.force and not self._is_own(path):
            raise ValueError(
                f"{path}: it exists, and skae {self.command} did not write it, or it has been "
                f"changed since. {advice}"
            )
        if not _is_read_only(path):
            with naming(path, "it cannot be replaced; is it open in another program?"):
                path.open("r+b").close()

    def _is_own(self, path: Path) -> bool:
        if not (recorded := _recorded(path)):
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: self._digest(path)).hexdigest() in recorded

    def _record(self, path: Path, content: bytes) -> None:
        """Lines are only ever added, so commands can write to one folder at the same time."""
        digest, recorded = self._digest(path), _recorded(path)
        digest.update(content)
        if digest.hexdigest() not in recorded:
            with suppress(OSError), path.resolve().with_name(_RECORD).open("a") as record:
                record.write(f"{'' if recorded else _HEADING}{digest.hexdigest()}\n")

    def _digest(self, path: Path) -> "hashlib._Hash":
        return hashlib.sha256(os.fsencode(f"{self.command}/{path.resolve().name}/"))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put Ctrl-C off until this short step is done. A second one is obeyed at once."""
    is_main = threading.current_thread() is threading.main_thread()  # no other is interrupted
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {x: handler for x in numbers if callable(handler := signal.getsignal(x))}
    received = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def put_off(number: int, _: object) -> None:
        received.append(number)
        restore()

    for number in handlers:
        signal.signal(number, put_off)
    try:
        yield
    finally:
        restore()
        if received:
            signal.raise_signal(received[0])


def _recorded(path: Path) -> str:
    try:
        return path.resolve().with_name(_RECORD).read_text(errors="replace")
    except OSError:
        return ""


def _identity(path: Path) -> tuple[int, int] | str:
    """Some network and cloud drives give all files the number 0. Most of them ignore case too."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else str(path.resolve()).casefold()


def _is_read_only(path: Path) -> bool:
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _rescue(path: Path, content: bytes) -> str:
    """Keep a result under a new name, beside its file or else in the temporary folder."""
    for folder in (path.parent, Path(tempfile.gettempdir())):
        names = (folder / f"{path.stem}-{number}{path.suffix}" for number in count(2))
        with suppress(OSError):
            write_atomically(free := next(x for x in names if not os.path.lexists(x)), content)
            return f"The new result is in {free}"
    return "The new result could not be kept elsewhere either."
