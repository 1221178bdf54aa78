"""What a model file holds of people. Unless it is shared, only the one who saved it can read it."""

import hashlib
import json
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skae._utils.cells import identity, person
from skae.persistence._document import Document, Node, take_apart
from skae.persistence._secret import decrypt, decrypt_format_3, encrypt

_PLAIN, _SEALED = "speakers/{}.json", "speakers/{}.secretbox"
_READERS: dict[str, Callable[[bytes], bytes | None]] = {
    _PLAIN: bytes,
    _SEALED: decrypt,
    "speakers/{}.encrypted": decrypt_format_3,
}
#: Whom a model has heard: their ids, or the checksums that formats 1 and 2 had in their place.
_HEARD = "heard", "checksums"
#: Text is padded to a multiple of this, so that its length says nothing of the names.
_BLOCK = 4096


class _OtherKeyError(Exception):
    """The file was saved by somebody else."""


class Heard(NamedTuple):
    """What a file said of whom its model had heard. A loaded model keeps it, to be saved again."""

    members: dict[str, bytes]
    #: The `fit_of` the model when it was loaded.
    fit: int | None = None


def read_heard(members: Mapping[str, bytes], checksums: Sequence[str]) -> Heard:
    names = {form.format(part) for form in _READERS for part in _HEARD}
    own = {name: content for name, content in members.items() if name in names}
    if checksums:
        own[_PLAIN.format("checksums")] = json.dumps(checksums).encode()
    return Heard(own)


def fit_of(model: object) -> int | None:
    """A checksum of the model's largest array of floats, which is gone once it is fitted anew."""
    document = take_apart(model)
    _take_out_enrolled(document)
    floats = [array for array in document.arrays if array.dtype.kind == "f"]
    return zlib.crc32(max(floats, key=np.size).tobytes()) if floats else None


def take_out_speakers(
    document: Document, heard: Sequence[str] | None, share: bool
) -> dict[str, bytes]:
    """The members of the file for these ids, and for the enrolments, which leave `document`.

    Without ids, it has those that came with the model, or with its parts, from earlier files.
    """
    enrolled = _take_out_enrolled(document)
    known, locked = {"heard": set(heard or ()), "checksums": set()}, dict[str, bytes]()
    for earlier in document.heard if heard is None else ():
        if earlier.fit is None or earlier.fit in (zlib.crc32(x.tobytes()) for x in document.arrays):
            try:
                for name, ids in known.items():
                    ids.update(_read(name, earlier.members) or ())
            except _OtherKeyError:
                locked |= earlier.members
    if locked and share:
        warnings.warn(
            "Whom the model was trained on stays encrypted: sharing that takes the key of whoever "
            "saved it.",
            stacklevel=3,
        )
    parts = {**{name: sorted(ids) for name, ids in known.items()}, "enrolled": enrolled}
    texts = {name: json.dumps(part).encode() for name, part in parts.items() if part}
    if share:
        return locked | {_PLAIN.format(name): text for name, text in texts.items()}
    return locked | {
        _SEALED.format(name): encrypt(text + b" " * (-len(text) % _BLOCK))
        for name, text in texts.items()
    }


def _take_out_enrolled(document: Document) -> dict[str, dict[str, Any]]:
    enrolled: dict[str, dict[str, Any]] = {}
    for scaler, entries in _enrolments(document.root):
        for speaker, node in entries:
            enrolled.setdefault(scaler, {})[speaker] = document.arrays[node["array"]].tolist()
            document.arrays[node["array"]] = np.empty(0)
        entries.clear()
    return enrolled


def put_back_enrolled(document: Document, members: Mapping[str, bytes]) -> None:
    try:
        enrolled = _read("enrolled", members) or {}
    except _OtherKeyError:
        warnings.warn(
            "The model's enrolled speakers are known only where it was saved, so here they count "
            "as new. Enrol them again, or have it saved with share_speakers=True.",
            stacklevel=2,
        )
        return
    for scaler, entries in _enrolments(document.root):
        for speaker, rows in enrolled.get(scaler, {}).items():
            entries.append([speaker, {"array": len(document.arrays)}])
            document.arrays.append(np.array(rows))


def heard_among(speakers: set[str], record: Heard) -> set[str]:
    try:
        ids, checksums = (_read(name, record.members) or () for name in _HEARD)
    except _OtherKeyError:
        warnings.warn(
            "Whom the model was trained on cannot be checked here: that takes the key of whoever "
            "saved it.",
            stacklevel=3,
        )
        return set()
    heard = set(map(person, ids))
    return {
        name
        for name in speakers
        if person(name) in heard
        or any(_checksum(form) in checksums for form in (name.casefold(), identity(name)))
    }


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _read(name: str, members: Mapping[str, bytes]) -> Any:
    for form, read in _READERS.items():
        if (content := members.get(form.format(name))) is not None:
            if (plain := read(content)) is None:
                raise _OtherKeyError
            return json.loads(plain)
    return None


def _enrolments(node: Node) -> Iterator[tuple[str, list[Node]]]:
    """For each `SpeakerScaler`, its number in the file and the entries of its `enrolled_`."""
    match node:
        case {"class": "skae.SpeakerScaler", "state": {"enrolled_": {"dict": entries}}}:
            yield str(node["id"]), entries
        case dict() | list():
            for part in node.values() if isinstance(node, dict) else node:
                yield from _enrolments(part)
