import hashlib
import http.server
import io
import threading
import time
import zipfile
from dataclasses import replace

import pytest

from skae import __version__
from skae.datasets import _fetch, fetch_emodb, fetch_ravdess, load_corpus


@pytest.fixture
def publish(monkeypatch):
    """Serve an archive of empty files on loopback, in place of a publisher's."""
    content, requests, answers = io.BytesIO(), [], []
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between retries

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers["User-Agent"])
            self.send_response(answers.pop() if answers else 200)
            self.end_headers()
            self.wfile.write(content.getvalue())

    def publish(source, names, md5=None, busy=()):
        answers.extend(busy)
        with zipfile.ZipFile(content, "w") as archive:
            for name in names:
                archive.writestr(name, "")
        url = f"http://127.0.0.1:{server.server_port}/corpus.zip"
        md5 = md5 or hashlib.md5(content.getvalue()).hexdigest()
        monkeypatch.setattr(_fetch, source, replace(getattr(_fetch, source), url=url, md5=md5))
        return requests

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield publish
        server.shutdown()


def test_downloads_once(publish, tmp_path):
    requests = publish("_EMODB", ["wav/03a01Fa.wav", "wav/08b02Tc.wav", "lablaut/03a01Fa.lablaut"])
    for _ in range(2):
        table = fetch_emodb(tmp_path).table.drop(columns="path")
        assert table.to_numpy().tolist() == [
            ["happiness", "03", "male"],
            ["sadness", "08", "female"],
        ]
    assert requests == [f"skae/{__version__}"]


def test_a_busy_server_is_asked_again(publish, tmp_path):
    requests = publish("_EMODB", ["wav/03a01Fa.wav"], busy=[429, 503])
    assert (len(fetch_emodb(tmp_path)), len(requests)) == (1, 3)


def test_a_wrong_checksum_leaves_nothing(publish, tmp_path):
    publish("_RAVDESS", ["Actor_01/03-01-05-01-01-01-01.wav"], md5="0" * 32)
    with pytest.raises(OSError, match=r"Could not download.*MD5"):
        fetch_ravdess(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fetch", [fetch_emodb, fetch_ravdess])
def test_real_names_give_the_real_labels(fetch, real_data, publish, tmp_path):
    name = fetch.__name__.removeprefix("fetch_")
    known = load_corpus(real_data / name / "sheet.csv")
    publish(f"_{name.upper()}", [f"{x.parent.name}/{x.stem}.wav" for x in known.paths])
    columns = ["label", "speaker", "sex"]
    assert fetch(tmp_path).table[columns].equals(known.table[columns])
