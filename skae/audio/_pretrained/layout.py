"""The files of a model, as Hugging Face lays them out in a folder."""

import json
from pathlib import Path
from typing import Any

CONFIG, WEIGHTS, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"


def weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file() or not (folder / INDEX).is_file():
        return [folder / WEIGHTS]
    return [folder / name for name in shard_names(folder / INDEX)]


def has_weights(folder: Path) -> bool:
    return all(file.is_file() for file in weight_files(folder))


def shard_names(index: Path) -> list[str]:
    return sorted(set(read_json(index)["weight_map"].values()))


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
