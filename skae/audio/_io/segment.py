"""A stretch of a file, which stands wherever a path can."""

import math
import os
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path


@dataclass(frozen=True, order=True, init=False)
class Segment:
    """A stretch of a long recording, such as one utterance.

    A segment is a recording like any other. Pass it wherever a path is taken, and the result is
    what the same stretch would give if it were cut to a file of its own. When a transformer gets
    many segments of one file, it decodes that file once, and never holds all of it in memory.

    Parameters
    ----------
    path : str or Path
        The audio or video file.
    start : float, default=0.0
        In seconds from the start of the file.
    end : float, default=inf
        In seconds from the start of the file. By default, the segment runs to the file's end.
    channel : int, optional
        The one channel to read, counted from 1. By default, the channels are averaged.

    See Also
    --------
    find_overlaps : Which segments share some of their sound.
    skae.datasets.load_corpus : Labelled segments from a sheet or from annotation files.

    Examples
    --------
    >>> from skae.audio import Segment
    >>> print(Segment("session.wav", 61.5, 64))
    session.wav [61.5–64 s]
    """

    path: Path
    start: float
    end: float
    channel: int | None = None

    def __init__(
        self,
        path: str | os.PathLike[str],
        start: float = 0.0,
        end: float = math.inf,
        channel: int | None = None,
    ) -> None:
        if not (isinstance(start, Real) and isinstance(end, Real) and 0 <= start < end):
            raise ValueError(
                f"{path}: a segment needs seconds with 0 <= start < end; got {start!r} and {end!r}."
            )
        if channel is not None and not (isinstance(channel, Integral) and channel >= 1):
            raise ValueError(f"{path}: channels are counted from 1; got {channel!r}.")
        fields = {"path": Path(path), "start": float(start), "end": float(end)}
        for name, value in {**fields, "channel": channel and int(channel)}.items():
            object.__setattr__(self, name, value)

    def absolute(self) -> "Segment":
        """Return the same stretch, with an absolute path.

        Returns
        -------
        Segment
            It means the same in any working directory.
        """
        return replace(self, path=self.path.absolute())

    def __str__(self) -> str:
        start, end = (f"{round(time, 3):.10g}" for time in (self.start, self.end))
        times = f"from {start}" if self.end == math.inf else f"{start}–{end}"
        return f"{self.path} [{times} s{f', channel {self.channel}' if self.channel else ''}]"
