"""A command replaces only what it wrote, finds out before the work, and loses no result."""

import io
import os
import shutil
import signal
import threading
from pathlib import Path

import pandas as pd
import pytest
from command_line import MODEL, run

from skae._utils.outputs import Outputs
from skae._utils.tables import format_table
from skae.study._run import Run


@pytest.fixture
def sheet(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = corpus.table.iloc[:8]
    names = [shutil.copy(path, path.name) for path in table["path"]]
    table.assign(path=names, speaker=list("abababab")).to_csv("labels.csv", index=False)
    return Path("labels.csv")


def features(*options, code=0):
    return run("features", "labels.csv", "--features", "log-mel", "--jobs", 1, *options, code=code)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_users_files_are_refused_before_the_work(sheet, monkeypatch):
    clip, other = sorted(Path().glob("*.wav"))[:2]
    shutil.copy(MODEL, "model.skae")
    features("--out", "features.csv")
    Path("mine").mkdir()
    Path("mine/predictions.csv").write_text("path,predicted\na.wav,sad\n")
    before = snapshot()
    monkeypatch.setattr(Run, "working", lambda _: pytest.fail("the work began"))
    for arguments, message in (
        (["predict", MODEL, clip, "--out", sheet], "labels.csv: it exists, and skae predict did"),
        (["predict", MODEL, clip, "--out", other], "--force"),
        (["predict", MODEL, clip, "--out", "model.skae"], "--force"),
        (["predict", MODEL, clip, "--out", "features.csv"], "--force"),
        (["predict", MODEL, clip, "--out", clip, "--force"], "one of the inputs"),
        (["train", sheet, "--out", "model.skae"], "--force"),
        (["evaluate", sheet, "--out", "mine"], "predictions.csv: it exists"),
        (["features", sheet, "--out", Path.cwd() / sheet], "one of the inputs"),
        (["features", sheet, "--out", sheet / "x.csv"], "x.csv: "),
        (["features", sheet, "--out", "x" * 300], "too long"),
    ):
        (line,) = run(*arguments, code=1).stderr.splitlines()
        assert message in line
    assert snapshot() == before


def test_a_speech_models_files_are_inputs(sheet):
    Path("whisper").mkdir()
    (config := Path("whisper/config.json")).write_text("{}")
    options = ["--features", "embedding", "--speech-model", "whisper", "--out", config, "--force"]
    assert "one of the inputs" in run("train", sheet, *options, code=1).stderr


@pytest.mark.parametrize("labels", ["{name}.txt", "{name}_labels.txt", "lab/{name}.txt"])
def test_not_even_force_replaces_the_labels_that_are_read(corpus, tmp_path, monkeypatch, labels):
    monkeypatch.chdir(tmp_path)
    Path("S/lab").mkdir(parents=True)
    shutil.copy(corpus.paths[0], "S/visit.wav")
    Path("S", labels.format(name="visit")).write_text("0.1\t0.6\tmine\n")
    before = snapshot()
    for source in ["S"] if "/" in labels else ["S", "S/visit.wav"]:
        result = run(
            "predict", MODEL, source, "--tier", "x", "--force", "--out", f"S/{labels}", code=1
        )
        assert "one of the inputs" in result.stderr
    assert snapshot() == before
    for _ in range(2):  # its own result lies among the annotations, and is none of them
        run("predict", MODEL, "S", "--tier", "x", "--out", "S/{name}.TextGrid")


def test_a_drive_that_does_not_number_its_files(tmp_path, monkeypatch):
    def stat(path, **options):
        mode, _, *rest = os.stat(path, **options)
        return os.stat_result([mode, 0, *rest])

    read, other = tmp_path / "labels.csv", tmp_path / "features.csv"
    Outputs("features").write({read: b"1", other: b"1"})
    monkeypatch.setattr(Path, "stat", stat)
    Outputs("features").claim([other], [read])
    with pytest.raises(ValueError, match="one of the inputs"):
        Outputs("features", force=True).claim([tmp_path / ".." / tmp_path.name / read.name], [read])


def test_its_own_file_is_replaced_until_the_user_changes_it(sheet):
    features("--out", out := Path("first/x.csv"))
    features("--out", out)
    out = out.parent.rename("moved") / out.name
    features("--out", out)
    written = out.read_bytes()
    out.write_bytes(written.replace(b"angry", b"cross"))
    assert "changed since" in features("--out", out, code=1).stderr
    features("--out", out, "--force")
    assert out.read_bytes() == written
    out.chmod(0o444)
    assert "read-only" in features("--out", out, code=1).stderr
    features("--out", out, "--force")


def test_a_file_that_cannot_be_replaced_costs_no_result(tmp_path, monkeypatch):
    paths, outputs = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv")], Outputs("evaluate")
    outputs.write(dict.fromkeys(paths, b"old"))
    outputs.claim(paths)

    def replace(self, target):  # as Windows does for a file that is open in Excel
        if target == paths[0]:
            raise PermissionError(13, "Access is denied")
        os.replace(self, target)

    monkeypatch.setattr(Path, "replace", replace)
    paths[1].write_bytes(b"edited meanwhile")
    with pytest.raises(OSError, match=r"(?s)a\.csv: Access is denied.*a-2\.csv.*b-2"):
        outputs.write(dict.fromkeys(paths, b"new"))
    assert {path.stem: path.read_bytes() for path in tmp_path.glob("*.csv")} == {
        "a": b"old",
        "b": b"edited meanwhile",
    } | dict.fromkeys(["a-2", "b-2", "c"], b"new")


def test_ctrl_c_waits_until_all_files_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "fsync", lambda _: paths[0].exists() or signal.raise_signal(signal.SIGINT)
    )
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        Outputs("evaluate").write(dict.fromkeys(paths, b"new"))
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert [path.read_bytes() for path in paths] == [b"new", b"new"]


def test_only_its_own_outdated_files_are_deleted(tmp_path):
    kept, old, mine = (tmp_path / name for name in ("kept.svg", "old.svg", "mine.svg"))
    Outputs("evaluate").write({kept: b"1", old: b"2"})
    mine.write_bytes(b"2")
    Outputs("evaluate", force=True).write({kept: b"3"}, outdated=tmp_path.glob("*.svg"))
    assert set(tmp_path.glob("*.svg")) == {kept, mine}


@pytest.mark.skipif(os.name != "posix", reason="makes a named pipe")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Outputs("predict").claim([pipe])
    threading.Thread(target=Outputs("predict").write, args=[{pipe: b"rows"}], daemon=True).start()
    assert pipe.read_bytes() == b"rows"
    assert pipe.is_fifo()


def test_numbers_stay_numbers_and_formulas_text():
    numbers = ["-1", "+2", "-0.5", "-1,5", "-1e-3"]
    formulas = ["=1+1", "-1+1", "-A1", "@x", "+", " =1"]
    table = pd.DataFrame({"label": numbers + formulas, "-1": -1})
    written = pd.read_csv(io.BytesIO(format_table(table)), dtype=str)
    assert list(written["label"]) == numbers + [f"'{text}" for text in formulas]
    assert set(written["-1"]) == {"-1"}


@pytest.mark.parametrize("name", ["features.csv", "features.tsv"])
def test_our_own_table_never_becomes_a_folders_sheet(corpus, tmp_path, name):
    for count in (2, 3):
        for row in range(count):
            (folder := tmp_path / ("sad", "angry")[row % 2]).mkdir(exist_ok=True)
            shutil.copy(corpus.paths[row], folder / f"{row}.wav")
        result = run("features", tmp_path, "--out", tmp_path / name, "--jobs", 1)
        assert f"of {count} recordings" in result.stdout
