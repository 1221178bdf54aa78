"""Downloads: what is fetched, and what a failure says. The hub is a server of the test's own."""

import hashlib
import http.server
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save
from signals import vowel

from skae.audio import SpeechEmbedding
from skae.audio._pretrained import excerpt, pooling
from skae.audio._pretrained.checkpoint import Checkpoint

MODEL, COMMIT, WEIGHTS = "lab/whisper", "a" * 40, "model.safetensors"
SHAPE = {"encoder_layers": 12, "d_model": 8, "encoder_attention_heads": 1}
CONFIG = json.dumps({"model_type": "whisper", "activation_function": "gelu"} | SHAPE).encode()


def random_whisper():
    """Twelve layers, so that in the file the 11th and 12th lie between the second and third."""
    modules = {"encoder.conv1": (8, 80, 3), "encoder.conv2": (8, 8, 3)}
    modules |= {f"{half}.embed_positions": (100, 8) for half in ("encoder", "decoder")}
    for layer in (f"{half}.layers.{n}" for half in ("encoder", "decoder") for n in range(12)):
        modules |= {f"{layer}.self_attn.{x}_proj": (8, 8) for x in ("q", "k", "v", "out")}
        modules |= {f"{layer}.{x}_layer_norm": (8,) for x in ("self_attn", "final")}
        modules |= {f"{layer}.fc1": (16, 8), f"{layer}.fc2": (8, 16)}
    random = np.random.default_rng(0)
    return {
        f"model.{module}.{kind}": random.standard_normal(size, np.float32)
        for module, shape in modules.items()
        for kind, size in (("weight", shape), ("bias", shape[0]))
    }


TENSORS = random_whisper()


def size_of(*modules):
    starts = tuple(f"model.encoder.{module}" for module in modules)
    return sum(tensor.nbytes for name, tensor in TENSORS.items() if name.startswith(starts))


def header_size(content):
    return 8 + int.from_bytes(content[:8], "little")


def part_digests(content):
    """Of the encoder's stem and of each of its layers, as files of their own."""
    header = json.loads(content[8 : header_size(content)])
    names = sorted(TENSORS, key=lambda name: header[name]["data_offsets"])
    found = []
    for modules in [("conv", "embed"), *((f"layers.{n}.",) for n in range(12))]:
        own = [x for x in names if x.startswith(tuple(f"model.encoder.{m}" for m in modules))]
        stops = np.cumsum([TENSORS[x].nbytes for x in own]).tolist()
        entries = {
            x: header[x] | {"data_offsets": [stop - TENSORS[x].nbytes, stop]}
            for x, stop in zip(own, stops, strict=True)
        }
        text = json.dumps(entries).encode()
        text += b" " * (-len(text) % 8)
        part = len(text).to_bytes(8, "little") + text + b"".join(TENSORS[x].tobytes() for x in own)
        found.append(hashlib.sha256(part).hexdigest())
    return found


class Handler(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(403)

    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.n_requests += 1
        name = path.rpartition("/")[2]
        if not path.startswith(f"/{MODEL}/"):
            self.answer(404, {"X-Error-Code": "RepoNotFound"})
        elif name not in hub.files:
            self.answer(404, {"X-Error-Code": "EntryNotFound"})
        elif hub.busy.get(request := (self.command, name)):
            self.answer(hub.busy[request].pop())
        elif hub.range_status == 206 and "Range" in self.headers:
            self.answer_range(hub.files[name])
        elif hub.range_status != 200 and "Range" in self.headers:
            self.answer(hub.range_status)
        else:
            content = hub.files[name]
            headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
            self.answer(200, *(hub.spoil if name.endswith("tensors") else intact)(headers, content))

    do_HEAD = do_GET

    def answer_range(self, content):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = content[first : last + 1]
        headers = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
        if first >= header_size(content):
            headers, body = self.server.spoil(headers, body)
            self.server.tensor_bytes += len(body)
        self.answer(206, headers, body)

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        usual = {"X-Repo-Commit": self.server.commit, "Content-Length": len(body)}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(http.server.ThreadingHTTPServer):
    """It has one model, and lists no files. `spoil` may change an answer that holds tensors."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {"config.json": CONFIG, WEIGHTS: save(TENSORS, {"format": "pt"})}
        self.commit, self.range_status, self.spoil, self.busy = COMMIT, 206, intact, {}
        self.n_requests = self.tensor_bytes = 0


def intact(headers, body):
    return headers, body


def cut(headers, body):
    return headers | {"Content-Length": len(body)}, body[:10]


def short(headers, body):
    return headers, body[:-1]


def misplaced(headers, body):
    return {"Content-Range": f"bytes 0-{len(body) - 1}/*"}, body


def flipped(headers, body):
    return headers, body[:-1] + bytes([body[-1] ^ 1])


def point_at(url, monkeypatch):
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    huggingface_hub.close_session()  # it has read the proxy settings


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between retries
    with Hub() as server:
        whole_digest = hashlib.sha256(server.files[WEIGHTS]).hexdigest()
        monkeypatch.setitem(
            excerpt._PART_DIGESTS, whole_digest, part_digests(server.files[WEIGHTS])
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(f"http://127.0.0.1:{server.server_port}", monkeypatch)
        yield server
        huggingface_hub.close_session()
        server.shutdown()


def embed(model=MODEL, layers=3):
    pooling._load.cache_clear()  # as in a new process
    return SpeechEmbedding(model, layers=layers, cache=False).fit_transform([vowel()])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "config.json").write_bytes(CONFIG)
    (folder / WEIGHTS).write_bytes(save(TENSORS))
    return folder


def test_only_the_layers_in_use_are_fetched_and_each_once(hub, whole, monkeypatch):
    monkeypatch.setattr(excerpt, "_PIECE", 5000)
    assert_array_equal(embed(layers=2), embed(whole, layers=2))
    assert hub.tensor_bytes == size_of("conv", "embed", "layers.0.", "layers.1.")
    assert_array_equal(embed(layers=12), embed(whole, layers=12))
    assert hub.tensor_bytes == size_of("")


def test_once_fetched_it_makes_no_request(hub):
    rows, hub.n_requests = embed(), 0
    assert_array_equal(embed(), rows)
    embed(layers=1)
    assert hub.n_requests == 0


def test_a_whole_copy_is_used(hub, whole):
    for name in hub.files:
        huggingface_hub.hf_hub_download(MODEL, name)
    hub.n_requests = 0
    assert_array_equal(embed(), embed(whole))
    assert hub.n_requests == 0


@pytest.mark.parametrize("status", [200, 400, 403, 416, 501])
def test_a_server_without_ranges_gives_the_whole_file(hub, whole, status):
    hub.range_status = status
    assert_array_equal(embed(), embed(whole))


@pytest.mark.parametrize("status", [200, 206], ids=["whole", "ranges"])
def test_a_busy_hub_is_asked_again(hub, whole, status):
    hub.range_status = status
    hub.busy = {(verb, name): [503, 429, 503] for verb in ("HEAD", "GET") for name in hub.files}
    assert_array_equal(embed(), embed(whole))


@pytest.mark.parametrize("is_known", [False, True])
def test_weights_that_differ_from_the_hubs_digest_are_not_kept(hub, whole, is_known):
    if not is_known:
        hub.files[WEIGHTS] = save(TENSORS)
    hub.spoil = flipped
    with pytest.raises(ValueError, match="damaged, as their SHA-256 shows"):
        embed()
    hub.spoil = intact
    assert_array_equal(embed(), embed(whole))


def test_shards(hub, whole):
    places = {name: f"model-{at // 40 % 2}.safetensors" for at, name in enumerate(TENSORS)}
    hub.files = {"config.json": CONFIG}
    hub.files[f"{WEIGHTS}.index.json"] = json.dumps({"weight_map": places}).encode()
    for file in set(places.values()):
        hub.files[file] = save({x: TENSORS[x] for x in places if places[x] == file})
    assert_array_equal(embed(), embed(whole))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(cut, "received 10 bytes"), (short, "sent other bytes"), (misplaced, "sent other bytes")],
)
def test_a_download_that_fails_goes_on_where_it_was(hub, whole, caplog, fault, cause):
    good = size_of("conv", "embed", "layers.0.")
    hub.spoil = lambda *answer: (intact if hub.tensor_bytes < good else fault)(*answer)
    with pytest.raises(ValueError, match=f"could not be downloaded.*{cause}.*Try again"):
        embed()
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    hub.spoil, hub.tensor_bytes = intact, 0
    assert_array_equal(embed(), embed(whole))
    assert hub.tensor_bytes == size_of("layers.1.", "layers.2.")


def test_a_part_that_is_damaged_on_the_disk_is_fetched_again(hub, tmp_path):
    rows, hub.tensor_bytes = embed(), 0
    (part,) = tmp_path.rglob("2-*.safetensors")
    part.write_bytes(part.read_bytes()[:-4] + bytes(4))
    assert_array_equal(embed(), rows)
    assert hub.tensor_bytes == size_of("layers.1.")


def test_those_who_start_at_once_share_one_download(hub):
    checkpoint = Checkpoint.find(MODEL, None)[0]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(checkpoint.fetch, [12] * 4)
    assert others == [first] * 3
    assert hub.tensor_bytes == size_of("")


def test_a_model_without_weights_is_looked_up_again(hub, whole):
    weights = hub.files.pop(WEIGHTS)
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        embed()
    hub.files[WEIGHTS], hub.commit = weights, "b" * 40
    assert_array_equal(embed(), embed(whole))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (save(TENSORS)[:-100], "damaged or cut off"),
        (b"<html>Please sign in</html>", "damaged or cut off"),
        (save({x: tensor.astype("int8") for x, tensor in TENSORS.items()}), "is quantised"),
        (save({x: TENSORS[x] for x in TENSORS if ".1." not in x}), r"lack .*layers\.1\."),
    ],
    ids=["cut", "html", "quantised", "incomplete"],
)
def test_unfit_weights_on_the_hub_are_refused(hub, weights, cause):
    hub.files[WEIGHTS] = weights
    with pytest.raises(ValueError, match=cause):
        embed(layers=12)


@pytest.fixture(scope="module")
def tiny():
    return Path(huggingface_hub.hf_hub_download("openai/whisper-tiny", WEIGHTS))


@pytest.mark.slow
def test_a_known_model_is_checked_against_its_digests(tiny, hub, tmp_path):
    hub.files[WEIGHTS], hub.spoil = tiny.read_bytes(), flipped
    checkpoint = Checkpoint(MODEL, COMMIT)
    with pytest.raises(ValueError, match="damaged, as their SHA-256 shows"):
        checkpoint.fetch(4)
    assert not list(tmp_path.rglob("*.safetensors"))
    hub.spoil, truth = intact, load_file(tiny)
    for part in checkpoint.fetch(4):
        for name, tensor in load_file(part).items():
            assert_array_equal(tensor, truth[name])


def test_a_wrong_name_is_named(hub):
    for model in ("lab/wisper", "my models/whisper/small"):
        with pytest.raises(ValueError, match=f"^model '{model}' is neither a folder nor [^\n]*$"):
            embed(model)


def test_a_proxy_that_refuses_is_named(hub, monkeypatch, caplog):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{hub.server_port}")
    point_at(f"https://127.0.0.1:{hub.server_port}", monkeypatch)
    with pytest.raises(ValueError, match=rf"^model '{MODEL}' .*the proxy refused \(403[^\n]*$"):
        embed()
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
