"""Signs that a file is cut off. Decoders give what there is of it, and say nothing."""

import os
import re
import struct
from typing import BinaryIO

#: A recorder that cannot seek back leaves a length about this large, or larger, in the header.
_UNKNOWN_SIZE = 0x7F000000
_HEAD = _TAIL = 1 << 16
#: By a file's first bytes: where its chunks begin, a chunk's name and size, and their alignment.
_CHUNKS = {
    b"RIFF": (12, "<4sI", 2),
    b"RIFX": (12, ">4sI", 2),
    b"FORM": (12, ">4sI", 2),
    b"caff": (8, ">4sQ", 1),
}
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
#: Formats whose silence is not a run of zeros, and which need not state their length.
_NEVER_ZEROS = ("aac", "ac3", "amr", "asf", "avi", "flv", "mp3", "mpeg", "mpegts", "ogg")


def is_cut_off(file: BinaryIO) -> bool:
    """Whether the file ends before its header or its last page says that it should."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(_HEAD)
    if head.startswith(b"OggS"):
        return _ends_within_a_page(file, size)
    chunks = _CHUNKS.get(head[:4]) if head[8:12] != b"AVI " else None
    try:
        stated = _end_of_sound_chunk(file, *chunks) if chunks else _stated_size(head)
    except struct.error:  # the header itself is cut off
        return True
    # A recorder that stops within its last frame loses less than this.
    return stated - size > min(stated / 50 + 8, 4096)


def is_joined_wav(file: BinaryIO) -> bool:
    """Whether another wav follows this one, where no decoder would look for it."""
    file.seek(0)
    if not (first := re.match(rb"(?s)RIFF(....)WAVE", file.read(12))):
        return False
    file.seek(8 + int.from_bytes(first[1], "little"))
    return bool(re.match(rb"(?s)\0?RIFF....WAVE", file.read(13)))


def is_unfinished(file: BinaryIO, kind: str) -> bool:
    """Whether the file ends in the zeros that a download reserves. Taggers leave only a few."""
    if kind not in _NEVER_ZEROS:
        return False
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    padding = min(max(size // 4, 1500), 1 << 14)
    file.seek(max(0, size - padding))
    tail = file.read()
    file.seek(position)
    return not any(tail)


def stated_mp3_frames(file: BinaryIO) -> int:
    """Most encoders put the number of frames in the first one, which follows any ID3 tag."""
    file.seek(0)
    head = file.read(10)
    tag_size = sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    file.seek(10 + tag_size if head.startswith(b"ID3") else 0)
    # The marker, flags that announce the count, and the count.
    stated = re.match(
        rb"(?s)\xff.{12,37}(?:Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17](.{4})", file.read(64)
    )
    return int.from_bytes(stated[1]) if stated else 0


def _end_of_sound_chunk(file: BinaryIO, first: int, header: str, align: int) -> int:
    """Where the samples of a wav, AIFF or CAF file should end; 0 if it does not say."""
    file.seek(first)
    while len(fields := file.read(struct.calcsize(header))) == struct.calcsize(header):
        name, size = struct.unpack(header, fields)
        if size >= _UNKNOWN_SIZE or not name.strip(b"\0"):
            break
        if name in (b"data", b"SSND"):
            return file.tell() + size
        file.seek(size + -size % align, os.SEEK_CUR)
    return 0


def _stated_size(head: bytes) -> float:
    """The least number of bytes that the header promises; 0 if it promises none."""
    magic = head[:4]
    if magic == b"RF64":
        return _known(struct.unpack_from("<Q", head, 20)[0])
    if magic == b"riff":  # Wave64
        return _known(struct.unpack_from("<Q", head, 16)[0])
    if magic in (b"RIFF", b".snd"):  # AVI, and au
        size = struct.unpack_from("<4xI" if magic == b"RIFF" else ">8xI", head)[0]
        return size if size < _UNKNOWN_SIZE else 0
    if magic == b"NIST" and b"embedded-" not in head[:1024]:  # which announces compression
        fields = dict(re.findall(rb"(\w+) -(?:i|s\d) (\d+)", head[:1024]))
        factors = (b"sample_count", b"channel_count", b"sample_n_bytes")
        count, channels, width = (int(fields.get(name, 0)) for name in factors)
        return 1024 + count * channels * width
    if magic == b"FLV\1" and (at := head.find(b"\0\x08filesize\0", 0, 4096)) > 0:
        return struct.unpack_from(">d", head, at + 11)[0]
    if magic == b"\x30\x26\xb2\x75" and (at := head.find(_ASF_FILE_PROPERTIES)) > 0:
        size, flags = struct.unpack_from("<Q40xI", head, at + 40)
        return 0 if flags & 1 else size  # a broadcast's size means nothing
    return 0


def _known(size: int) -> int:
    """A size of 64 bits, or 0 for the huge values that stand for "unknown"."""
    return size if size < 1 << 48 and size != 0xFFFFFFFF else 0


def _ends_within_a_page(file: BinaryIO, size: int) -> bool:
    """Ogg states no length, but each page states its own, and the last says that it is the last."""
    file.seek(max(0, size - _TAIL))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return True
    page_size, is_last = 27 + page[26] + sum(page[27 : 27 + page[26]]), page[5] & 4
    return len(page) < page_size or (len(page) > page_size and not is_last)
