"""Files to blocks of samples: libsndfile for plain formats, FFmpeg for the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import soundfile

from skae.audio._io import truncation
from skae.audio._io.errors import CUT_OFF, JOINED, UnusableError
from skae.audio._io.stream import BLOCK_FRAMES, Block, Stream

_LIBSNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"NIST")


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
