"""The first layers of a Whisper whose digests we know, downloaded without the rest of the model.

Part 0 is what comes before the layers, and part n is layer n. Each is a safetensors file, which
appears only once it is whole and checked, and has its SHA-256 in its name. So a download goes on
from the parts that are here, and damage on the disk is noticed.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skae._utils.atomic import write_atomically
from skae.audio._pretrained.hub import BUSY, DAMAGED, downloading, file_digest, locate

WEIGHTS = "model.safetensors"
#: Bytes in a request. The hub's client repeats one that fails, and the progress bar moves by one.
_PIECE = 8_000_000
#: A safetensors file starts with the size of its header, in so many bytes.
_PREAMBLE = 8
#: The hub states a digest only of a whole file, which cannot vouch for a range of it. These are
#: the digests of the parts that are cut from a whole file, under the digest of that file.
_PART_DIGESTS: dict[str, tuple[str, ...]] = {
    # openai/whisper-tiny
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395": (
        "54959e2a4408c82f0771de8a7965832cf136950990dd3848488143bbe8cb198a",
        "74c4cd2c61d5143d6ef40ef2b759b31df5e04ece4ea4f995b6057269a1939021",
        "0b3c6dbf16c59d94111bf4943f642c5716815f8196ad5d85477c5644ff9e0b7a",
        "f7ee8036e29a0b17ab7296f2d13c812af4dfdfefaa2ab07dcbd74ed6d312cdfd",
        "319747ab33d46ec09a4ac3c4f3f66d337ea294506d08d399399d5d4da7de981c",
    ),
    # openai/whisper-base
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b": (
        "ae09622eee7f99cd0ad54132772f7276033a801995ae807646287910ddc76247",
        "ede973f6b58567cd09a9762a5753c3eb2be1a19f7de91679f779c023b426edbb",
        "bbe32cafb90837049f36373fa23e4bb30a52d89e339c4af6012477995e334fcb",
        "3fc4f86482763aa08726114e5dad842a56f69d3174771316db85c500886575fe",
        "393c10b544b861168a37ef4672663fe823bc31cb9fa61ad814c998245946ca9c",
        "9ec7768acd8769a49dd31accadf59cfa656678c4cb371e639d1b6e217b02140e",
        "f0dd18bba0e0456e07884ca8da7a0f9cfffbc759eff5bfe07c845f934f582866",
    ),
    # openai/whisper-small
    "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b": (
        "4c79184e4376707ceb4fca134481e9fda14469e53672a25713412ba35fb3ead3",
        "642df10e0c625830d3f43838f83f4af9fad625da7b2e028cadf05790d58548c1",
        "73bc1ad06513585bf37ce661af3a1471ec680620bb0af0aee7888b8914800edf",
        "77695ff6f20a867ecd7a56d0dd9e4cdd18a88aea32d5681f5b954f1fa6c4ee05",
        "0c1bbad38c172a86fdb153167166f276cc3ae73011d68a4ade119fee7dc63472",
        "75ae1b9d955740191f98ba6aaaee4926599d233730da7c26eb740f19d2e94976",
        "dee4d055432a979162ec3b8af774242ff5cd4d6db971d9279354a6bbb8ca67b0",
        "41cfbeb2e7c533b1d32c280a44277b9c4387331c6e893a26b0d21f91aa112a6b",
        "b878be9795eda0b56ffc767d761f9483a94738ea122c85ba6ffa171b3d4ca6a2",
        "b1aabc8eb6700b98a220ee4b0d4eedf66a19511480fb02fb4f4ed65e864e4759",
        "199ee6ebd225b7f9f17a2b5f5cc60e9c2f0d31273f16fafad3bfa70965c48470",
        "366df6c73ce0cc045da98a3429a862954e43050c756b96533a6471b1a2b135d6",
        "984333e859e6e3cbd4c1e5457cd59cdb35b0f1b3545729756017af3dfce972e3",
    ),
}


def excerpt_folder(model: str, commit: str) -> Path:
    """In the hub's cache for other libraries. Looking makes no folder: it may be read-only."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE).expanduser() / "skae" / model.replace("/", "--") / commit


def fetch_excerpt(model: str, commit: str, depth: int) -> list[Path] | None:
    """The parts up to layer `depth`, or None if they cannot be had and checked alone."""
    from huggingface_hub.utils import WeakFileLock

    folder, parts = excerpt_folder(model, commit), range(depth + 1)
    if not all(_intact_file(folder, part) for part in parts):
        with downloading(model):
            folder.mkdir(parents=True, exist_ok=True)
            with WeakFileLock(folder / "download.lock"):  # another process may be first
                if lacking := [part for part in parts if not _intact_file(folder, part)]:
                    _download(model, commit, lacking)
    files = [file for part in parts if (file := _intact_file(folder, part))]
    return files if len(files) == len(parts) else None


def _intact_file(folder: Path, part: int) -> Path | None:
    files = folder.glob(f"{part}-*.safetensors")
    return next((x for x in files if x.stem == f"{part}-{file_digest(x)}"), None)


def _download(model: str, commit: str, parts: list[int]) -> None:
    from huggingface_hub.utils import tqdm

    url, size, whole = locate(model, commit, WEIGHTS) or ("", 0, "")
    if whole not in _PART_DIGESTS or not _serves_ranges(url):
        return
    data = _PREAMBLE + int.from_bytes(b"".join(_read(url, size, 0, _PREAMBLE)), "little")
    tensors = json.loads(b"".join(_read(url, size, _PREAMBLE, data)))
    plans = {part: _plan(tensors, part) for part in parts}
    total = sum(stop - start for _, ranges in plans.values() for start, stop in ranges)
    with tqdm(desc=model, total=total, unit="B", unit_scale=True, disable=None) as bar:
        for part, (content, ranges) in plans.items():
            for start, stop in ranges:
                for piece in _read(url, size, data + start, data + stop):
                    content += piece
                    bar.update(len(piece))
            if (digest := hashlib.sha256(content).hexdigest()) != _PART_DIGESTS[whole][part]:
                raise OSError(DAMAGED)
            write_atomically(
                excerpt_folder(model, commit) / f"{part}-{digest}.safetensors", content
            )


def _plan(tensors: dict[str, Any], part: int) -> tuple[bytes, list[tuple[int, int]]]:
    """The header of a part's file, and the ranges of the whole file's data that follow it."""
    modules = rf"\blayers\.{part - 1}\." if part else r"\b(conv1|conv2|embed_positions)\."
    names = [x for x in tensors if re.search(modules, x) and "decoder." not in x]
    ranges: list[tuple[int, int]] = []
    entries, at = {}, 0
    for name in sorted(names, key=lambda name: tensors[name]["data_offsets"]):
        dtype, shape, (start, stop) = (tensors[name][x] for x in ("dtype", "shape", "data_offsets"))
        entries[name] = {"dtype": dtype, "shape": shape, "data_offsets": [at, at + stop - start]}
        at += stop - start
        # Neighbours are asked for together.
        ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == start else start, stop))
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % _PREAMBLE)  # which aligns the numbers
    return len(header).to_bytes(_PREAMBLE, "little") + header, ranges


def _serves_ranges(url: str) -> bool:
    """A mirror or a proxy may refuse, or send the whole file, so the answer is left unread."""
    from huggingface_hub.utils import http_stream_backoff

    with http_stream_backoff("GET", url, **_request(0, _PREAMBLE)) as response:
        return response.status_code == 206 and "Content-Range" in response.headers


def _read(url: str, size: int, start: int, stop: int) -> Iterator[bytes]:
    from huggingface_hub.utils import hf_raise_for_status, http_backoff

    if stop > size:
        raise OSError(f"{url} is damaged or cut off")
    for first in range(start, stop, _PIECE):
        end = min(first + _PIECE, stop)
        response = http_backoff("GET", url, **_request(first, end))
        hf_raise_for_status(response)
        sent = response.headers.get("Content-Range"), len(response.content)
        if sent != (f"bytes {first}-{end - 1}/{size}", end - first):
            raise OSError("the server sent other bytes than those that were asked for")
        yield response.content


def _request(start: int, stop: int) -> dict[str, object]:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers

    headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    return {
        "headers": build_hf_headers() | headers,
        "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT,
        "retry_on_status_codes": (*BUSY, 500, 502, 504),
    }
