"""A pretrained model's files, in a folder or on the Hugging Face hub."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skae._utils.typing import Array
from skae.audio._pretrained.digests import file_digest
from skae.audio._pretrained.excerpt import Excerpt
from skae.audio._pretrained.hub import downloading, patiently
from skae.audio._pretrained.layout import (
    CONFIG,
    INDEX,
    WEIGHTS,
    has_weights,
    read_json,
    shard_names,
    weight_files,
)
from skae.audio._pretrained.ranges import RemoteFile

_PROCESSORS = "preprocessor_config.json", "processor_config.json"
#: A folder's revision is a digest of these files. Stored models depend on the list.
_DIGESTED = (CONFIG, "preprocessor_config.json", "model*.safetensors*")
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
        folder = Path(model) if is_local else _snapshot(model, revision)
        architecture = _read_architecture(folder, model)
        return cls(model, _digest(folder) if is_local else folder.name), architecture

    @property
    def is_local(self) -> bool:
        return self.revision.startswith("sha256:")

    def architecture(self) -> Architecture:
        return _read_architecture(self.folder(), self.model)

    def fetch(self, depth: int) -> list[Path]:
        """Files with the weights of the first `depth` layers, downloaded if need be."""
        is_here = self.is_local or self._is_whole()
        files = weight_files(self.folder()) if is_here else self._download(depth)
        if absent := [file.name for file in files if not file.is_file()]:
            raise ValueError(
                f"model {self.model!r} has no {absent[0]}. Only safetensors weights are read, "
                "since other formats can run code."
            )
        for file in files:
            _check_weights(file, self.model)
        return files

    def portable(self) -> "Checkpoint":
        """The same, for a worker with another working directory."""
        model = str(Path(self.model).absolute()) if self.is_local else self.model
        return Checkpoint(model, self.revision)

    def folder(self) -> Path:
        """Where the config of exactly this revision is, and any weights that are here whole."""
        if not self.is_local:
            return _snapshot(self.model, self.revision)
        folder = Path(self.model)
        if not folder.is_dir() or _digest(folder) != self.revision:
            raise ValueError(
                f"The folder {folder} no longer holds the model that this was fitted with."
            )
        return folder

    def _is_whole(self) -> bool:
        """Whether the folder has all that is needed. Transformers needs a processor's config."""
        folder = self.folder()
        return has_weights(folder) and (
            self.architecture().is_whisper or any((folder / x).is_file() for x in _PROCESSORS)
        )

    def _download(self, depth: int) -> list[Path]:
        excerpt = Excerpt(self.model, self.revision)
        if self.architecture().is_whisper and (parts := excerpt.fetch(depth)):
            return parts
        _download_whole(self.model, self.revision)
        return weight_files(self.folder())


class Tensors:
    """Reads the tensors of an encoder one by one, so that the others never reach memory."""

    def __init__(self, checkpoint: Checkpoint, depth: int, first_tensor: str) -> None:
        """Names are taken relative to the module that holds the tensor `first_tensor`."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import safe_open

        self._model, self._files = checkpoint.model, {}
        for path in checkpoint.fetch(depth):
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
    if not (folder / CONFIG).is_file():
        raise ValueError(f"model {model!r} has no {CONFIG}, so it is no Hugging Face model.")
    config = read_json(folder / CONFIG)
    if config.get("model_type") == "whisper" and config["activation_function"] == "gelu":
        shape = config["encoder_layers"], config["d_model"], config["encoder_attention_heads"]
        return Architecture(True, *shape, config.get("num_mel_bins", 80))
    if "conv_stride" in config and "hidden_size" in config:
        keys = "num_hidden_layers", "hidden_size", "num_attention_heads"
        return Architecture(False, *(config[key] for key in keys))
    raise ValueError(f"model {model!r} is neither Whisper nor a model of waveforms.")


def _snapshot(model: str, revision: str | None) -> Path:
    """The hub's folder with the config. Once weights are here, no newer revision is looked for."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with downloading(model):
        if isinstance(config := try_to_load_from_cache(model, CONFIG, revision=revision), str):
            folder = Path(config).parent
            if has_weights(folder) or Excerpt(model, folder.name).is_begun():
                return folder
        return Path(patiently(hf_hub_download, model, CONFIG, revision=revision)).parent


def _download_whole(model: str, commit: str) -> None:
    """Those of the files that the model has. The weights come last, and mark it as whole."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def download(name: str) -> Path | None:
        with suppress(RemoteEntryNotFoundError):
            stated = RemoteFile.find(model, commit, name).sha256
            _verify(file := Path(patiently(hf_hub_download, model, name, revision=commit)), stated)
            return file
        return None

    with downloading(model):
        for name in _PROCESSORS:
            download(name)
        if not download(WEIGHTS) and (index := download(INDEX)):
            for name in shard_names(index):
                download(name)


def _verify(file: Path, stated: str) -> None:
    """The hub's client checks only a file's size. A mirror may state no digest."""
    is_stated = file.suffix == ".safetensors" and re.fullmatch("[0-9a-f]{64}", stated)
    if is_stated and file_digest(file) != stated:
        for path in {file.resolve(), file}:
            path.unlink(missing_ok=True)
        raise OSError("the weights that arrived are damaged, as their SHA-256 shows")


def _digest(folder: Path) -> str:
    files = sorted(file for pattern in _DIGESTED for file in folder.glob(pattern))
    digests = bytes.fromhex("".join(map(file_digest, files)))
    return f"sha256:{hashlib.sha256(digests).hexdigest()}"
