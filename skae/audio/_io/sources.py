"""Opening a file or a signal, and the limits on what is read from it.

Plain formats are read by libsndfile, and the rest by FFmpeg.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from skae.audio._io import truncation
from skae.audio._io.clips import Clip, Signal, span, whole
from skae.audio._io.errors import CUT_OFF, JOINED, UnusableError
from skae.audio._io.segment import Segment
from skae.audio._io.stream import BLOCK_FRAMES, Block, Stream, as_floats

MAX_SECONDS = 2 * 3600
#: A segment may end this long after its file does: times are rounded, and codecs drop a frame.
END_SLACK = 0.1
_MAX_CHANNELS = 32
RATES = (1_000, 768_000)
_LIBSNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"NIST")


@contextmanager
def open_clip(clip: Clip) -> Iterator[Stream]:
    """Open the file or signal that holds a clip."""
    source = whole(clip)
    opened = open_stream(source) if isinstance(source, Path) else nullcontext(_as_stream(source))
    with opened as stream:
        _check_rate(stream.rate)
        channel = clip.channel if isinstance(clip, Segment) else None
        yield _one_channel(stream, channel) if channel else stream


def blocks_within(stream: Stream, start: float, end: float) -> Iterator[Block]:
    """All that it takes to reach the `end` of a span, and then an error if the file does not."""
    reached = 0.0
    for block in stream.blocks(start):
        yield block
        if (reached := block.end) >= end:
            break
    check_within(start, end, reached)


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
    """Open a regular local file, under no name that a decoder could interpret."""
    try:
        if not path.is_file():
            raise UnusableError("not a regular file" if path.exists() else "no such file")
        with open(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb") as file:
            yield file
    except OSError as error:
        raise UnusableError(f"cannot be read ({error.strerror})") from error


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Open a recording by its content, whatever its extension."""
    with open_file(path) as file:
        magic = file.read(4)
        if not magic:
            raise UnusableError("the file is empty")
        if truncation.is_cut_off(file):
            raise UnusableError(CUT_OFF)
        if truncation.is_joined_wav(file):
            raise UnusableError(JOINED)
        sound = _try_libsndfile(file) if magic in _LIBSNDFILE_MAGIC else None
        if sound is not None:
            with sound:
                yield _libsndfile_stream(sound)
            return
        from skae.audio._io.ffmpeg import open_track  # which a wav need not wait for

        with open_track(file) as stream:
            yield stream


def _try_libsndfile(file: BinaryIO) -> soundfile.SoundFile | None:
    file.seek(0)
    try:
        sound = soundfile.SoundFile(file, "r")
    except soundfile.LibsndfileError:  # AVI starts as wav does, and wav can hold any codec
        return None
    if sound.frames:
        return sound
    sound.close()  # a recorder that crashed leaves a length of 0, which FFmpeg reads past
    return None


def _libsndfile_stream(sound: soundfile.SoundFile) -> Stream:
    rate, seconds = sound.samplerate, sound.frames / sound.samplerate

    def blocks(start: float) -> Iterator[Block]:
        at = int(min(start, seconds) * rate) // BLOCK_FRAMES * BLOCK_FRAMES * sound.seekable()
        try:
            if at:
                sound.seek(at)
            while len(samples := sound.read(BLOCK_FRAMES, "float32", always_2d=True)):
                yield Block(samples, rate, at / rate)
                at += len(samples)
        except soundfile.LibsndfileError as error:
            raise UnusableError(CUT_OFF) from error

    return Stream(rate, sound.subtype, seconds, blocks, lambda: seconds)


def _one_channel(stream: Stream, channel: int) -> Stream:
    def blocks(start: float) -> Iterator[Block]:
        for block in stream.blocks(start):
            if (n_channels := block.samples.shape[1]) >= channel:
                yield block._replace(samples=block.samples[:, channel - 1 : channel])
            elif block.is_gap:
                yield block._replace(samples=block.samples[:, :1])
            else:
                raise UnusableError(f"it has no channel {channel}, but only {n_channels}")

    return replace(stream, blocks=blocks)


def check_header(clip: Clip) -> None:
    """Refuse what can be ruled out without reading the samples."""
    with open_clip(clip) as stream:
        start, end = span(clip)
        check_length(min(end, stream.seconds or 0) - start)


def check_within(start: float, end: float, seconds: float) -> None:
    if 0 < start >= seconds or seconds + END_SLACK < end < math.inf:
        raise UnusableError(f"it lies past the end of the file, which lasts {seconds:.2f} s")


def check_length(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise UnusableError(
            f"it is longer than the limit of {MAX_SECONDS // 3600} hours; split it into parts"
        )


def _check_rate(rate: Any) -> None:
    if not (isinstance(rate, int | float | np.number) and RATES[0] <= rate <= RATES[1]):
        raise UnusableError(
            f"its sample rate, {rate!r}, is not between {RATES[0]} and {RATES[1]} Hz"
        )


def _as_stream(signal: Signal) -> Stream:
    _check_rate(signal.rate)
    samples = np.asarray(signal.samples)
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
        raise UnusableError("it is neither a path nor a 1-D or 2-D array of real numbers")
    if not samples.size:
        raise UnusableError("it has no samples")
    samples = samples.reshape(len(samples), -1)
    if samples.shape[0] < samples.shape[1]:
        samples = samples.T
    if samples.shape[1] > _MAX_CHANNELS:
        raise UnusableError(f"its shape, {samples.shape}, means over {_MAX_CHANNELS} channels")
    rate, seconds = signal.rate, len(samples) / signal.rate

    def blocks(_: float) -> Iterator[Block]:
        for at in range(0, len(samples), BLOCK_FRAMES):
            yield Block(as_floats(samples[at : at + BLOCK_FRAMES]), rate, at / rate)

    return Stream(rate, samples.dtype.name, seconds, blocks, lambda: seconds)
