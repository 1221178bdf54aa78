"""A pretrained model's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skae._utils.typing import Array
from skae.audio._pretrained.hub import downloading

_CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_PROCESSORS = "*processor_config.json"
#: A folder's revision is a digest of these files. Stored models depend on the list.
_DIGESTED = (_CONFIG, "preprocessor_config.json", "model*.safetensors*")
_FLOATS = ("F16", "BF16", "F32", "F64")


@dataclass(frozen=True)
class Architecture:
    """The shape of a model's encoder."""

    is_whisper: bool
    depth: int
    width: int
    n_heads: int
    #: The mel bands of Whisper's input.
    n_bands: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """One exact model. It is only a name, so it can go to a worker on another machine."""

    model: str
    #: A commit on the hub, or the digest of a folder.
    revision: str

    @classmethod
    def find(cls, model: str, revision: str | None) -> tuple["Checkpoint", Architecture]:
        """Fix the exact revision, and read the model's shape. No weights are downloaded yet."""
        is_local = Path(model).is_dir()
        folder = Path(model) if is_local else _from_hub(model, revision, whole=False)
        architecture = _read_architecture(folder, model)
        return cls(model, _digest(folder) if is_local else folder.name), architecture

    def fetch(self) -> Path:
        """The folder that holds exactly this revision, downloaded if need be."""
        folder = Path(self.model)
        if not self.revision.startswith("sha256:"):
            folder = _from_hub(self.model, self.revision, whole=True)
        elif not folder.is_dir() or _digest(folder) != self.revision:
            raise ValueError(
                f"The folder {folder} no longer holds the model that this was fitted with."
            )
        if absent := [file.name for file in _weight_files(folder) if not file.is_file()]:
            raise ValueError(
                f"model {self.model!r} has no {absent[0]}. Only safetensors weights are read, "
                "since other formats can run code."
            )
        for file in _weight_files(folder):
            _check_weights(file, self.model)
        return folder

    def portable(self) -> "Checkpoint":
        """The same, for a worker with another working directory."""
        is_local = self.revision.startswith("sha256:")
        return Checkpoint(str(Path(self.model).absolute()), self.revision) if is_local else self

    def architecture(self) -> Architecture:
        return _read_architecture(self.fetch(), self.model)


class Tensors:
    """Reads the tensors of an encoder one by one, so that the others never reach memory."""

    def __init__(self, checkpoint: Checkpoint, first_tensor: str) -> None:
        """Names are taken relative to the module that holds the tensor `first_tensor`."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import safe_open

        self._model, self._files = checkpoint.model, {}
        for path in _weight_files(checkpoint.fetch()):
            file = safe_open(path, "numpy")
            self._files.update(dict.fromkeys(file.keys(), file))
        holders = (name for name in self._files if name.endswith(first_tensor))
        self._prefix = next(holders, "").removesuffix(first_tensor)

    def __call__(self, name: str) -> Array:
        if (name := self._prefix + name) not in self._files:
            raise ValueError(f"The weights of model {self._model!r} lack {name}.")
        return self._files[name].get_tensor(name).astype(np.float32, copy=False)


def _check_weights(path: Path, model: str) -> None:
    """Quantised weights mean nothing without their scales, which each tool stores its own way."""
    from safetensors import SafetensorError, safe_open

    try:
        file = safe_open(path, "numpy")
    except SafetensorError as error:
        raise ValueError(
            f"{path.resolve()} is damaged or cut off ({error}). Delete it, and download it again."
        ) from None
    for name in file.keys():  # noqa: SIM118  (it is no dict)
        dtype = file.get_slice(name).get_dtype()
        if name.endswith("weight") and "decoder." not in name and dtype not in _FLOATS:
            raise ValueError(
                f"model {model!r} is quantised: {name} is stored as {dtype}. Use the model that "
                "it was made from, with weights of 16 or 32 bits."
            )


def _read_architecture(folder: Path, model: str) -> Architecture:
    if not (folder / _CONFIG).is_file():
        raise ValueError(f"model {model!r} has no {_CONFIG}, so it is no Hugging Face model.")
    config = _read_json(folder / _CONFIG)
    if config.get("model_type") == "whisper" and config["activation_function"] == "gelu":
        shape = config["encoder_layers"], config["d_model"], config["encoder_attention_heads"]
        return Architecture(True, *shape, config.get("num_mel_bins", 80))
    if "conv_stride" in config and "hidden_size" in config:
        keys = "num_hidden_layers", "hidden_size", "num_attention_heads"
        return Architecture(False, *(config[key] for key in keys))
    raise ValueError(f"model {model!r} is neither Whisper nor a model of waveforms.")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _weight_files(folder: Path) -> list[Path]:
    if (folder / _WEIGHTS).is_file() or not (folder / _INDEX).is_file():
        return [folder / _WEIGHTS]
    return [
        folder / name for name in sorted(set(_read_json(folder / _INDEX)["weight_map"].values()))
    ]


def _from_hub(model: str, revision: str | None, *, whole: bool) -> Path:
    """A snapshot with the config, or with all files. One that is here whole needs no network."""
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    files = [_CONFIG, _PROCESSORS, _WEIGHTS, _INDEX, "model-*.safetensors"]
    with suppress(OSError, ValueError):
        folder = Path(
            snapshot_download(model, revision=revision, allow_patterns=files, local_files_only=True)
        )
        needed = [folder / _CONFIG, *_weight_files(folder)]
        if all(file.is_file() for file in needed) and any(folder.glob(_PROCESSORS)):
            return folder
    with downloading(model):
        if not whole:
            return Path(hf_hub_download(model, _CONFIG, revision=revision)).parent
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=files))
        # Without a connection, that returns what is here. Asking for the rest tells why it is not.
        for file in _weight_files(folder):
            if not file.is_file():
                with suppress(RemoteEntryNotFoundError):
                    hf_hub_download(model, file.name, revision=revision)
        return folder


def _digest(folder: Path) -> str:
    files = sorted(file for pattern in _DIGESTED for file in folder.glob(pattern))
    return _digest_files(tuple((file.absolute(), file.stat().st_ctime_ns) for file in files))


@cache
def _digest_files(files: tuple[tuple[Path, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _changed in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
