"""The tensors of a safetensors file on the Hugging Face hub, read without the rest of the file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from skae.audio._pretrained.hub import BUSY, patiently

#: Bytes in a request. The hub's client repeats one that fails, and the progress bar moves by one.
_PIECE = 8_000_000
#: A safetensors file starts with the size of its header, in so many bytes.
_PREAMBLE = 8


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int
    #: What the hub states, for the whole file.
    sha256: str

    @classmethod
    def find(cls, model: str, commit: str, name: str) -> "RemoteFile":
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(model, name, revision=commit)
        metadata = patiently(get_hf_file_metadata, url)
        return cls(url, metadata.size, metadata.etag)

    def serves_ranges(self) -> bool:
        """A mirror or a proxy may refuse, or send the whole file, so the answer is left unread."""
        from huggingface_hub.utils import http_stream_backoff

        with http_stream_backoff("GET", self.url, **_request(0, _PREAMBLE)) as response:
            return response.status_code == 206 and "Content-Range" in response.headers

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        from huggingface_hub.utils import hf_raise_for_status, http_backoff

        if stop > self.size:
            raise OSError(f"{self.url} is damaged or cut off")
        for first in range(start, stop, _PIECE):
            end = min(first + _PIECE, stop)
            response = http_backoff("GET", self.url, **_request(first, end))
            hf_raise_for_status(response)
            sent = response.headers.get("Content-Range"), len(response.content)
            if sent != (f"bytes {first}-{end - 1}/{self.size}", end - first):
                raise OSError("the server sent other bytes than those that were asked for")
            yield response.content

    def tensors(self) -> list["RemoteTensor"]:
        """All that the file holds, in its order."""
        data = _PREAMBLE + int.from_bytes(b"".join(self.read(0, _PREAMBLE)), "little")
        header = json.loads(b"".join(self.read(_PREAMBLE, data)))
        header.pop("__metadata__", None)
        tensors = []
        for name, entry in header.items():
            start, stop = (data + offset for offset in entry["data_offsets"])
            tensors.append(RemoteTensor(name, entry["dtype"], entry["shape"], self, start, stop))
        return sorted(tensors, key=lambda tensor: tensor.start)


@dataclass(frozen=True)
class RemoteTensor:
    name: str
    dtype: str
    shape: list[int]
    file: RemoteFile
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


def header_for(tensors: Sequence[RemoteTensor]) -> bytes:
    """The start of a safetensors file that goes on with `read_tensors`."""
    entries = {
        x.name: {"dtype": x.dtype, "shape": x.shape, "data_offsets": [stop - x.size, stop]}
        for x, stop in zip(tensors, accumulate(x.size for x in tensors), strict=True)
    }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % _PREAMBLE)  # which aligns the numbers
    return len(header).to_bytes(_PREAMBLE, "little") + header


def read_tensors(tensors: Sequence[RemoteTensor]) -> Iterator[bytes]:
    """Their bytes, in pieces. Neighbours in a file are asked for together."""
    runs: list[tuple[RemoteFile, int, int]] = []
    for tensor in tensors:
        follows = runs and (runs[-1][0], runs[-1][2]) == (tensor.file, tensor.start)
        start = runs.pop()[1] if follows else tensor.start
        runs.append((tensor.file, start, tensor.stop))
    for file, start, stop in runs:
        yield from file.read(start, stop)


def _request(start: int, stop: int) -> dict[str, object]:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers

    headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    return {
        "headers": build_hf_headers() | headers,
        "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT,
        "retry_on_status_codes": (*BUSY, 500, 502, 504),
    }
