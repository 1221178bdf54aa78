"""Going through a long recording several times, though it is decoded only once."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import IO

import numpy as np

from skae.audio._io.clips import Clip
from skae.audio._io.sources import open_clip
from skae.audio._io.stream import Block, Stream

#: About an hour and a half of stereo at 48 kHz.
_MOST_BYTES = 1 << 31


@contextmanager
def open_spooled(clip: Clip) -> Iterator[Stream]:
    """A stream whose `blocks` can be called again, for the stretch that was first asked for.

    Plain samples are read again where they lie. Decoded ones wait in a temporary file without a
    name, unless they would take over a quarter of the free space: then they are decoded again.
    """
    with open_clip(clip) as stream, closing(_Spool(clip, stream)) as spool:
        yield replace(stream, blocks=spool.blocks)


class _Spool:
    def __init__(self, clip: Clip, stream: Stream) -> None:
        self._clip, self._unread = clip, [stream]
        self._file: IO[bytes] | None = None
        #: Each block in the file, without its frames, and how many those are.
        self._kept: list[tuple[Block, int]] = []
        if stream.is_compressed:
            with suppress(OSError):
                self._room = min(_MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 4)
                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (`close` does)

    def blocks(self, start: float) -> Iterator[Block]:
        if self._unread:
            for block in self._unread.pop().blocks(start):
                if block.end > start - 1 and self._file and not self._keep(block, self._file):
                    self.close()
                yield block
        elif self._file:
            self._file.seek(0)
            for block, n_frames in self._kept:
                samples = np.frombuffer(
                    self._file.read(4 * n_frames * block.samples.shape[1]), "f4"
                )
                yield block._replace(samples=samples.reshape(n_frames, -1))
        else:
            with open_clip(self._clip) as stream:
                yield from stream.blocks(start)

    def _keep(self, block: Block, file: IO[bytes]) -> bool:
        with suppress(OSError):
            file.write(np.ascontiguousarray(block.samples).data)
            file.flush()
            self._kept.append(
                (block._replace(samples=block.samples[:0].copy()), len(block.samples))
            )
            return file.tell() <= self._room
        return False

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # it tries again what could not be written
                file.close()
