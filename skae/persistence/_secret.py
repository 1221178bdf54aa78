"""Encryption with a key that stays on the user's computer, by libsodium's secret box."""

import hashlib
import hmac
import os
import secrets
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from skae._utils.atomic import write_atomically

#: Of a key; and in format 3, of a nonce and an HMAC.
_N_BYTES = 32


def key_file() -> Path:
    chosen = os.environ.get("SKAE_KEY_FILE")
    return Path(chosen).expanduser() if chosen else user_data_path("skae") / "speakers.key"


def encrypt(plain: bytes) -> bytes:
    from nacl.secret import SecretBox

    try:
        key = _read_key() or _make_key()
        if len(key) < _N_BYTES:
            raise OSError(0, "the file is too short to be one")
    except OSError as error:  # which is no reason to lose a model that took hours to train
        key = secrets.token_bytes(_N_BYTES)
        warnings.warn(
            f"{key_file()}: no key can be kept here ({error.strerror}), so the model file will not "
            "know its speakers, heard or enrolled. Set SKAE_KEY_FILE to another place.",
            stacklevel=2,
        )
    return bytes(SecretBox(_box_key(key)).encrypt(plain))


def decrypt(content: bytes) -> bytes | None:
    """None if it was encrypted with another key than this computer's."""
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    with suppress(CryptoError):
        return SecretBox(_box_key(_read_key())).decrypt(content)
    return None


def decrypt_format_3(content: bytes) -> bytes | None:
    """An HMAC, a nonce, and the text under a stream of SHAKE-256. The key was the whole file."""
    signature, body, found = content[:_N_BYTES], content[_N_BYTES:], _read_key()
    for key in (found, *(found.strip() + end for end in (b"", b"\n", b"\r\n"))):
        if hmac.compare_digest(signature, hmac.digest(key, body, "sha256")):
            nonce, text = body[:_N_BYTES], np.frombuffer(body[_N_BYTES:], np.uint8)
            stream = hashlib.shake_256(key + nonce).digest(len(text))
            return (text ^ np.frombuffer(stream, np.uint8)).tobytes()
    return None


def _box_key(key: bytes) -> bytes:
    """An editor may have added a newline, when the key was copied to another computer."""
    return hashlib.sha256(key.strip()).digest()


def _read_key() -> bytes:
    """Empty if there is none."""
    with suppress(OSError):
        return key_file().read_bytes()
    return b""


def _make_key() -> bytes:
    from filelock import FileLock

    (path := key_file()).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        path.touch(0o600)
        if not path.read_bytes():  # unless another process was first
            path.chmod(0o600)  # which the file that replaces it inherits
            write_atomically(path, secrets.token_hex(_N_BYTES).encode())
    return path.read_bytes()
