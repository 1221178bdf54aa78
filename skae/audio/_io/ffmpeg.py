"""Compressed sound, and the sound of videos."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import Any, BinaryIO

import av
import numpy as np

from skae._utils.typing import Array
from skae.audio._io import truncation
from skae.audio._io.errors import CUT_OFF, JOINED, UnusableError
from skae.audio._io.stream import BLOCK_FRAMES, Block, Stream, as_floats

# FFmpeg also reads playlists and scripts, which name other files and addresses. It is
# allowed only formats that hold their own sound, and no protocol to open anything with.
_FFMPEG_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "ogg,wav,wv",
    "protocol_whitelist": "none",
}
# Before version 19, PyAV refuses a file whose tags are not UTF-8, unless told otherwise.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)

# Encoder delay and padding make a whole file differ this much from its stated length.
_SLACK_SECONDS = 0.25
#: Timestamps may differ by so many seconds from the count of samples: recorders round and jitter.
_JITTER = 0.05
#: A step back or forward by more seconds than these is a clock that was reset, as in joined files.
_LONGEST_OVERLAP, _LONGEST_GAP = 1.0, 2 * 3600.0
#: The containers that store timestamps. For the others, FFmpeg makes them up.
_TIMED = ("asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "ogg")
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_NOT_AUDIO = "not audio in a known format, or cut off"


@contextmanager
def open_track(file: BinaryIO) -> Iterator[Stream]:
    mp3_frames = truncation.stated_mp3_frames(file)
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=_FFMPEG_OPTIONS, **_LENIENT_TAGS)
    except (av.FFmpegError, OSError) as error:
        raise UnusableError(_NOT_AUDIO) from error
    with container:
        track = _Track(container, mp3_frames)
        if not track.states_its_length and truncation.is_unfinished(file, container.format.name):
            raise UnusableError(CUT_OFF)
        yield track.stream()


class _Timeline:
    """Where a player puts each frame of a track. It starts with the earliest picture or sound."""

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


class _Track:
    """The sound track that a player would choose, read by FFmpeg, with silence where it has gaps.

    It is always decoded from its start: seeking in compressed sound is not exact to the sample.
    """

    def __init__(self, container: av.container.InputContainer, mp3_frames: int) -> None:
        if not (tracks := container.streams.audio):
            raise UnusableError("the file has no sound track")
        track = max(tracks, key=lambda track: av.stream.Disposition.default in track.disposition)
        if track.codec_context is None or not track.codec_context.sample_rate:
            raise UnusableError(_NOT_AUDIO)
        self._container, self._track, self._mp3_frames = container, track, mp3_frames
        self._timeline = _Timeline(_start_of_others(container, track), _kind(container) in _TIMED)
        self._stated = _stated_end(container, track)
        self.states_its_length = bool(self._stated or mp3_frames)

    def stream(self) -> Stream:
        codec, duration = self._track.codec_context, self._container.duration
        guess = duration / av.time_base if duration else None
        seconds = self._stated - _start(self._track) if self._stated else guess
        return Stream(
            codec.sample_rate, codec.name, seconds, self._blocks, self._length, is_compressed=True
        )

    def _length(self) -> float:
        track, timeline = self._track, self._timeline
        if self._stated and not _start(track):
            return self._stated
        if self._container.format.name == "aac":  # whose packets hide a change of rate
            return sum(len(block.samples) / block.rate for block in self._blocks(0))
        tick = float(track.time_base or 0)
        try:
            for packet in self._container.demux(track):
                timestamp = None if packet.pts is None else packet.pts * tick
                timeline.place(timestamp, (packet.duration or 0) * tick)
        except av.FFmpegError as error:
            raise UnusableError(CUT_OFF) from error
        # The packets also hold the encoder's delay and padding, which a good header leaves out.
        stated = (track.duration or 0) * tick
        is_good = stated and not timeline.silence and 0 <= timeline.end - stated < 0.3
        return stated if is_good else timeline.end

    def _blocks(self, _: float) -> Iterator[Block]:
        start = filled = 0.0
        try:
            for (silence, rate, n_channels, _layout, kind), frames in groupby(
                self._frames(), self._run
            ):
                for at in range(0, n_zeros := round((silence - filled) * rate), BLOCK_FRAMES):
                    zeros = np.zeros((min(BLOCK_FRAMES, n_zeros - at), n_channels), np.float32)
                    yield Block(zeros, rate, start, is_gap=True)
                    start += len(zeros) / rate
                filled = silence
                for samples in _in_blocks(frames, kind):
                    yield Block(samples, rate, start)
                    start += len(samples) / rate
        except av.error.PatchWelcomeError as error:  # Ogg streams that differ in their form
            raise UnusableError(
                JOINED if self._container.format.name == "ogg" else _NOT_AUDIO
            ) from error
        except (av.FFmpegError, ValueError) as error:
            raise UnusableError(CUT_OFF) from error

    def _run(self, frame: av.AudioFrame) -> tuple[float, int, int, str, str]:
        """What the latest frame shares with its neighbours, up to a gap or a change of format."""
        layout, silence = frame.layout, self._timeline.silence
        return silence, frame.sample_rate, layout.nb_channels, layout.name, frame.format.name

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Every frame, and then an error if more is missing than the last one."""
        kind, timeline = self._container.format.name, self._timeline
        longest, n_packets, damaged = 0.0, 0, False
        for packet in self._container.demux(self._track):
            if damaged and packet.size:
                raise UnusableError(CUT_OFF)
            try:
                # A short last packet is normal in these, if they were written to a pipe.
                if packet.is_corrupt and packet.size and kind not in ("caf", "mp3", "wav"):
                    damaged = True
                    continue
                frames = packet.decode()
            except av.InvalidDataError:
                # FFmpeg hands over an mp3's tags and padding as if they were sound.
                damaged = kind != "mp3"
                continue
            n_packets += 1
            for frame in frames:
                length = frame.samples / frame.sample_rate
                longest = max(longest, length)
                if timeline.place(frame.time, length):
                    frame.pts = None
                    yield frame
        if self._mp3_frames:
            whole = self._mp3_frames - n_packets <= min(1 + self._mp3_frames // 50, 10)
        elif self._stated is None:
            whole = not damaged
        else:
            last_frame = min(2 * longest, self._stated / 5)
            lacking = self._stated - max(timeline.origin, 0) - timeline.end
            whole = lacking <= max(last_frame, 0 if damaged else _SLACK_SECONDS)
        if not whole:
            raise UnusableError(CUT_OFF)


def _in_blocks(frames: Iterable[av.AudioFrame], sample_format: str) -> Iterator[Array]:
    """Floats, with a column for each channel: FFmpeg's mono downmix is 3 dB too loud.

    FFmpeg only interleaves channels that come apart, eight of which older PyAV crashes on. To
    set it up for more would take longer than to decode a short FLAC file.
    """
    packed = av.AudioFormat(sample_format).packed
    interleave, queue = av.AudioResampler(packed), av.AudioFifo()
    for frame in chain(frames, [None]):
        if frame is not None:
            queue.write(frame)
        blocks = queue.read_many(BLOCK_FRAMES, partial=frame is None)
        for block in chain.from_iterable(map(interleave.resample, blocks)):
            count = block.samples * block.layout.nb_channels
            plane: Any = block.planes[0]  # whose stubs do not say that it is a buffer
            samples = np.frombuffer(plane, _SAMPLE_TYPES[packed.name], count)
            yield as_floats(samples.reshape(block.samples, -1))


def _kind(container: av.container.InputContainer) -> str:
    return container.format.name.split(",")[0]


def _start(stream: av.stream.Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _start_of_others(container: av.container.InputContainer, track: av.AudioStream) -> float | None:
    """The first timestamp of any moving picture or other sound."""
    starts = [
        _start(stream)
        for stream in (*container.streams.video, *container.streams.audio)
        if stream.index != track.index and stream.start_time is not None
        if av.stream.Disposition.attached_pic not in stream.disposition
    ]
    return min(starts, default=None)


def _stated_end(container: av.container.InputContainer, track: av.AudioStream) -> float | None:
    """The sound's last timestamp if the file states it, and FFmpeg need not guess from its size."""
    kind = _kind(container)
    if track.duration and track.time_base and kind in ("mov", "flac", "wv"):
        return _start(track) + float(track.duration * track.time_base)
    tagged = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", track.metadata.get("DURATION", ""))
    if tagged and kind == "matroska":
        return 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3])
    if container.duration and kind in ("matroska", "asf") and len(container.streams) == 1:
        return float(container.duration / av.time_base)
    return None
