"""A download that fails says why, in one line. The hub is a server of the test's own."""

import http.server
import json
import threading
import time
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants
from signals import vowel

from skae.audio import SpeechEmbedding

COMMIT = "a" * 40
SHAPE = {"encoder_layers": 2, "d_model": 8, "encoder_attention_heads": 1}
CONFIG = json.dumps({"model_type": "whisper", "activation_function": "gelu"} | SHAPE).encode()


class Hub(http.server.BaseHTTPRequestHandler):
    """It lists no files. Those of `lab/cut` break off, and `lab/pickled` has only its config."""

    def do_CONNECT(self):
        self.send_error(403)

    def do_GET(self):
        path = urlsplit(self.path).path
        if path.startswith("/api"):
            self.answer(503)
        elif not path.startswith(("/lab/cut/", "/lab/pickled/")):
            self.answer(404, {"X-Error-Code": "RepoNotFound"})
        elif path.endswith("config.json"):
            self.answer(200, {"ETag": '"1"', "Content-Length": len(CONFIG)}, CONFIG)
        elif path.startswith("/lab/cut/"):
            self.answer(200, {"ETag": '"2"', "Content-Length": 1000}, b"ten bytes.")
        else:
            self.answer(404, {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in ({"X-Repo-Commit": COMMIT, "Content-Length": 0} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def use_hub(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"

        def use(as_proxy):
            for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
                monkeypatch.delenv(name, raising=False)
                monkeypatch.delenv(name.upper(), raising=False)
            monkeypatch.setenv("HTTPS_PROXY", f"http://{address}")
            url = f"{'https' if as_proxy else 'http'}://{address}"
            template = url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "ENDPOINT", url)
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            huggingface_hub.close_session()  # it has read the proxy settings

        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(time, "sleep", lambda _: None)  # between retries
        yield use
        huggingface_hub.close_session()
        server.shutdown()


@pytest.mark.parametrize(
    ("model", "as_proxy", "cause"),
    [
        ("lab/wisper", False, "is neither a folder nor a public model"),
        ("my models/whisper/small", False, "is neither a folder nor a public model"),
        ("lab/cut", True, r"the proxy refused \(403"),
        ("lab/cut", False, "could not be downloaded.*received 10 bytes"),
        ("lab/pickled", False, r"has no model\.safetensors"),
    ],
)
def test_the_cause_is_named(use_hub, caplog, model, as_proxy, cause):
    use_hub(as_proxy)
    with pytest.raises(ValueError, match=f"^model '{model}' .*{cause}") as raised:
        SpeechEmbedding(model, cache=False).fit_transform([vowel()])
    assert "\n" not in str(raised.value)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
