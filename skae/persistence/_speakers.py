"""What a model file holds of people. Unless it is shared, only the one who saved it can read it."""

import hashlib
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from skae._utils.cells import identity, person
from skae.persistence._document import Document, Node
from skae.persistence._secret import decrypt, encrypt

_PLAIN, _ENCRYPTED = "speakers/{}.json", "speakers/{}.encrypted"
#: Text is padded to a multiple of this, so that its length says nothing of the names.
_BLOCK = 4096


class _OtherKeyError(Exception):
    """The file was saved by somebody else."""


def take_out_speakers(document: Document, heard: Sequence[str], share: bool) -> dict[str, bytes]:
    """The members of the file for these ids, and for the enrolments, which leave `document`."""
    enrolled: dict[str, dict[str, Any]] = {}
    for scaler, entries in _enrolments(document.root):
        for speaker, node in entries:
            enrolled.setdefault(scaler, {})[speaker] = document.arrays[node["array"]].tolist()
            document.arrays[node["array"]] = np.empty(0)
        entries.clear()
    parts = {"heard": sorted(set(heard)), "enrolled": enrolled}
    texts = {name: json.dumps(part).encode() for name, part in parts.items() if part}
    if share:
        return {_PLAIN.format(name): text for name, text in texts.items()}
    return {
        _ENCRYPTED.format(name): encrypt(text + b" " * (-len(text) % _BLOCK))
        for name, text in texts.items()
    }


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


def heard_among(
    speakers: set[str], members: Mapping[str, bytes], checksums: Sequence[str]
) -> set[str]:
    """Files of formats 1 and 2 have `checksums` of the ids, in place of a member."""
    try:
        heard = set(map(person, _read("heard", members) or ()))
    except _OtherKeyError:
        warnings.warn(
            "Whom the model was trained on cannot be checked here: that takes the key of whoever "
            "saved it.",
            stacklevel=3,
        )
        return set()
    return {
        name
        for name in speakers
        if person(name) in heard
        or any(_checksum(form) in checksums for form in (name.casefold(), identity(name)))
    }


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _read(name: str, members: Mapping[str, bytes]) -> Any:
    text = members.get(_PLAIN.format(name), b"null")
    if (content := members.get(_ENCRYPTED.format(name))) is None:
        return json.loads(text)
    if (plain := decrypt(content)) is None:
        raise _OtherKeyError
    return json.loads(plain)


def _enrolments(node: Node) -> Iterator[tuple[str, list[Node]]]:
    """For each `SpeakerScaler`, its number in the file and the entries of its `enrolled_`."""
    match node:
        case {"class": "skae.SpeakerScaler", "state": {"enrolled_": {"dict": entries}}}:
            yield str(node["id"]), entries
        case dict() | list():
            for part in node.values() if isinstance(node, dict) else node:
                yield from _enrolments(part)
