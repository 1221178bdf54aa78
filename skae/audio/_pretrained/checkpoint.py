"""A pretrained model's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._pretrained.excerpt import WEIGHTS, excerpt_folder, fetch_excerpt
from skae.audio._pretrained.hub import download, downloading, file_digest, patiently

_CONFIG, _INDEX = "config.json", "model.safetensors.index.json"
_PROCESSORS = "preprocessor_config.json", "processor_config.json"
#: A folder's revision is a digest of these files. Stored models depend on the list.
_DIGESTED = (_CONFIG, "preprocessor_config.json", "model*.safetensors*")
_FLOATS = ("F16", "BF16", "F32", "F64")


class Architecture(NamedTuple):
    """The shape of a model's encoder."""

    is_whisper: bool
    depth: int
    width: int
    n_heads: int
    #: The mel bands of Whisper's input.
    n_bands: int = 0


class Checkpoint(NamedTuple):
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
        folder, is_whisper = self.folder(), self.architecture().is_whisper
        # Transformers also needs a processor's config.
        has_rest = is_whisper or any((folder / name).is_file() for name in _PROCESSORS)
        if self.is_local or (has_rest and _has_weights(folder)):
            files = _weight_files(folder)
        elif is_whisper and (parts := fetch_excerpt(*self, depth)):
            files = parts
        else:
            files = _download_whole(*self, folder)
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

    def tensors(self, depth: int, first_tensor: str) -> Callable[[str], Array]:
        """What reads a tensor, by its name within the module that holds `first_tensor`."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import safe_open

        files = {}
        for path in self.fetch(depth):
            file = safe_open(path, "numpy")
            files.update(dict.fromkeys(file.keys(), file))
        prefix = next((x for x in files if x.endswith(first_tensor)), "").removesuffix(first_tensor)

        def read(name: str) -> Array:
            if (name := prefix + name) not in files:
                raise ValueError(f"The weights of model {self.model!r} lack {name}.")
            return files[name].get_tensor(name).astype(np.float32, copy=False)

        return read


def _weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file() or not (folder / _INDEX).is_file():
        return [folder / WEIGHTS]
    return [folder / name for name in _shards(folder / _INDEX)]


def _has_weights(folder: Path) -> bool:
    return all(file.is_file() for file in _weight_files(folder))


def _shards(index: Path) -> list[str]:
    return sorted(set(_read_json(index)["weight_map"].values()))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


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


def _snapshot(model: str, revision: str | None) -> Path:
    """The hub's folder with the config. Once weights are here, no newer revision is looked for."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with downloading(model):
        if isinstance(config := try_to_load_from_cache(model, _CONFIG, revision=revision), str):
            folder = Path(config).parent
            if _has_weights(folder) or any(
                excerpt_folder(model, folder.name).glob("*.safetensors")
            ):
                return folder
        return Path(patiently(hf_hub_download, model, _CONFIG, revision=revision)).parent


def _download_whole(model: str, commit: str, folder: Path) -> list[Path]:
    """Those of the files that the model has. The weights come last, and mark it as whole."""
    with downloading(model):
        for name in _PROCESSORS:
            download(model, commit, name)
        if not download(model, commit, WEIGHTS) and (index := download(model, commit, _INDEX)):
            for name in _shards(index):
                download(model, commit, name)
    return _weight_files(folder)


def _digest(folder: Path) -> str:
    files = sorted(file for pattern in _DIGESTED for file in folder.glob(pattern))
    digests = bytes.fromhex("".join(map(file_digest, files)))
    return f"sha256:{hashlib.sha256(digests).hexdigest()}"
