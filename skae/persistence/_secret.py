"""Encryption with a key that stays on the user's computer.

The cipher is SHAKE-256 of the key and a random nonce as a key stream. An HMAC of the result tells
whether a key is the right one.
"""

import hashlib
import hmac
import os
import secrets
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

#: Of a key, a nonce and an HMAC.
_N_BYTES = 32


def key_file() -> Path:
    chosen = os.environ.get("SKAE_KEY_FILE")
    return Path(chosen).expanduser() if chosen else user_data_path("skae") / "speakers.key"


def encrypt(plain: bytes) -> bytes:
    try:
        key = _read_or_make_key()
    except OSError as error:  # which is no reason to lose a model that took hours to train
        key = secrets.token_bytes(_N_BYTES)
        warnings.warn(
            f"{key_file()}: no key can be kept here ({error.strerror}), so the model file will not "
            "know its speakers, heard or enrolled. Set SKAE_KEY_FILE to another place.",
            stacklevel=2,
        )
    nonce = secrets.token_bytes(_N_BYTES)
    body = nonce + _with_key_stream(plain, key, nonce)
    return hmac.digest(key, body, "sha256") + body


def decrypt(content: bytes) -> bytes | None:
    """None if it was encrypted with another key than this computer's."""
    try:
        key = key_file().read_bytes()
    except OSError:
        return None
    signature, body = content[:_N_BYTES], content[_N_BYTES:]
    if not hmac.compare_digest(signature, hmac.digest(key, body, "sha256")):
        return None
    return _with_key_stream(body[_N_BYTES:], key, body[:_N_BYTES])


def _read_or_make_key() -> bytes:
    path = key_file()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            suppress(FileExistsError),  # another process was quicker
            open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            file.write(secrets.token_hex(_N_BYTES).encode())
    if len(key := path.read_bytes()) < _N_BYTES:
        raise OSError(0, "the file is too short to be one")
    return key


def _with_key_stream(content: bytes, key: bytes, nonce: bytes) -> bytes:
    stream = hashlib.shake_256(key + nonce).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()
