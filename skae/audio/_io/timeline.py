"""Where a player puts each frame of sound, going by the container's timestamps."""

#: Timestamps may differ by so many seconds from the count of samples: recorders round and jitter.
_JITTER = 0.05
#: A step back or forward by more seconds than these is a clock that was reset, as in joined files.
_LONGEST_OVERLAP, _LONGEST_GAP = 1.0, 2 * 3600.0


class Timeline:
    """Follows the frames of one track. It starts with the earliest picture or sound of the file."""

    def __init__(self, others_start: float | None, has_timestamps: bool) -> None:
        self._others_start, self._has_timestamps = others_start, has_timestamps
        #: The timestamp at which a player shows 0:00.
        self.origin = 0.0
        #: Seconds from there to the end of the last frame, and how many of them had no sound.
        self.end = self.silence = 0.0

    def place(self, timestamp: float | None, seconds: float) -> bool:
        """Add a frame, after silence if it is late. False if its time is taken, or is before 0."""
        if self._has_timestamps and timestamp is not None:
            if not self.end:
                others = self._others_start
                self.origin = timestamp if others is None else min(others, max(timestamp, 0))
            late = timestamp - self.origin - self.end
            if late > _LONGEST_GAP or (self.end and late < -_LONGEST_OVERLAP):
                self.origin += late
            elif late < -max(seconds, _JITTER if self.end else 0):
                return False
            elif late > _JITTER:
                self.end += late
                self.silence += late
        self.end += seconds
        return True
