"""The first layers of a Whisper whose digests we know, downloaded without the rest of the model.

Part 0 is what comes before the layers, and part n is layer n. Each is a safetensors file, which
appears only once it is whole and checked, and has its SHA-256 in its name. So a download goes on
from the parts that are here, and damage on the disk is noticed.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from skae._utils.atomic import write_atomically
from skae.audio._pretrained.digests import PART_DIGESTS, file_digest
from skae.audio._pretrained.hub import downloading
from skae.audio._pretrained.layout import WEIGHTS
from skae.audio._pretrained.ranges import RemoteFile, RemoteTensor, header_for, read_tensors


@dataclass(frozen=True)
class Excerpt:
    model: str
    commit: str

    def is_begun(self) -> bool:
        return any(self._folder().glob("*.safetensors"))

    def fetch(self, depth: int) -> list[Path] | None:
        """The parts up to layer `depth`, or None if they cannot be had and checked alone."""
        from huggingface_hub.utils import WeakFileLock

        parts = range(depth + 1)
        if self._lacking(parts):
            with downloading(self.model):
                self._folder().mkdir(parents=True, exist_ok=True)
                with WeakFileLock(self._folder() / "download.lock"):
                    if lacking := self._lacking(parts):  # unless another process was first
                        self._download(lacking)
        files = [file for part in parts if (file := self._intact_file(part))]
        return files if len(files) == len(parts) else None

    def _folder(self) -> Path:
        """In the hub's cache for other libraries. Looking makes no folder: it may be read-only."""
        from huggingface_hub.constants import HF_ASSETS_CACHE

        root = Path(HF_ASSETS_CACHE).expanduser()
        return root / "skae" / self.model.replace("/", "--") / self.commit

    def _lacking(self, parts: range) -> list[int]:
        return [part for part in parts if not self._intact_file(part)]

    def _intact_file(self, part: int) -> Path | None:
        files = self._folder().glob(_file_name(part, "*"))
        return next((x for x in files if x.name == _file_name(part, file_digest(x))), None)

    def _download(self, parts: list[int]) -> None:
        from huggingface_hub.errors import RemoteEntryNotFoundError
        from huggingface_hub.utils import tqdm

        try:
            file = RemoteFile.find(self.model, self.commit, WEIGHTS)
        except RemoteEntryNotFoundError:
            return
        if not (known := PART_DIGESTS.get(file.sha256)) or not file.serves_ranges():
            return
        offered = file.tensors()
        wanted = {part: [x for x in offered if _part_of(x) == part] for part in parts}
        total = sum(tensor.size for tensors in wanted.values() for tensor in tensors)
        with tqdm(desc=self.model, total=total, unit="B", unit_scale=True, disable=None) as bar:
            for part, tensors in wanted.items():
                pieces = [header_for(tensors)]
                for piece in read_tensors(tensors):
                    pieces.append(piece)
                    bar.update(len(piece))
                content = b"".join(pieces)
                digest = hashlib.sha256(content).hexdigest()
                if digest != known[part]:
                    raise OSError("the weights that arrived are damaged, as their SHA-256 shows")
                write_atomically(self._folder() / _file_name(part, digest), content)


def _file_name(part: int, digest: str) -> str:
    return f"{part}-{digest}.safetensors"


def _part_of(tensor: RemoteTensor) -> int | None:
    if "decoder." in tensor.name:
        return None
    if layer := re.search(r"\blayers\.(\d+)\.", tensor.name):
        return int(layer[1]) + 1
    return 0 if re.search(r"\b(conv1|conv2|embed_positions)\.", tensor.name) else None
