import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from numpy.testing import assert_allclose

import skae
from skae.audio import _acoustic, load_audio
from skae.cli import main

MARKUP, FORMULA = "<img src=x onerror=document.title='run'>", "=1+1"


def run(*arguments, code=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="module")
def sheet(corpus, tmp_path_factory):
    """Eight speakers, with text that a page or a spreadsheet might run, and one bad file."""
    folder = tmp_path_factory.mktemp("sheet")
    table = corpus.table[corpus.table["speaker"].str[1:] <= "04"]
    table = table.replace({"label": {"sad": MARKUP, "happy": FORMULA}})
    (folder / "<b>bad.wav").write_text("not audio")
    bad = pd.DataFrame([["<b>bad.wav", "angry", "A01", "A"]], columns=table.columns)
    pd.concat([table, bad]).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"


@pytest.fixture(scope="module")
def evaluated(sheet):
    run("evaluate", sheet, "--out", sheet.parent / "out", "--skip-bad", "--folds", 2, "--jobs", 1)
    return sheet.parent / "out"


@pytest.fixture(scope="module")
def model(sheet):
    run("train", sheet, "--out", sheet.parent / "model.skae", "--skip-bad", "--jobs", 1)
    return sheet.parent / "model.skae"


def test_evaluate_writes_results_that_agree(evaluated):
    results = json.loads((evaluated / "results.json").read_text())
    table = pd.read_csv(evaluated / "predictions.csv")
    assert results["uar"] == pytest.approx(
        (table.label == table.predicted).groupby(table.label).mean().mean()
    )
    assert results["category"]["accuracy"] == pytest.approx(
        np.mean(table.category == table.predicted_category)
    )
    assert results["uar_interval"][0] < results["uar"]
    assert results["p_value"] < 0.05
    assert len(results["skipped"]) == 1
    assert f"'{FORMULA}" in set(table.label)


def test_evaluate_measures_a_clip_once_without_a_cache(sheet, evaluated, tmp_path, empty_cache):
    options = ["--skip-bad", "--folds", 2, "--jobs", 1, "--no-cache"]
    with mock.patch.object(_acoustic, "_measure", wraps=_acoustic._measure) as measure:
        run("evaluate", sheet, "--out", tmp_path, *options)
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert measure.call_count == len(table)
    assert table.equals(pd.read_csv(evaluated / "predictions.csv"))
    assert not empty_cache.exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(evaluated, tmp_path):
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    address = (evaluated / "report.html").as_uri()
    command = [
        "chromium",
        *flags.split(),
        *as_root,
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
        address,
    ]
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(
        subprocess.run(command, capture_output=True, check=True, timeout=90).stdout.decode()
    )
    text = " ".join(" ".join(texts).split())

    links = [
        value for _, attributes in tags for name, value in attributes if name in ("src", "href")
    ]
    assert sum(link.startswith("data:image/png") for link in links) == 18
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "script" not in dict(tags)
    assert all(x in text for x in (MARKUP, "<b>bad.wav", "1 of 65 recordings", "research tool"))
    assert re.search("Label: above chance.*baselines.*Figures.*Findings.*Methods.*seed was 0", text)


def test_predict_is_the_saved_model(model, corpus):
    table = pd.read_csv(io.StringIO(run("predict", model, *corpus.paths[40:43]).stdout))
    assert_allclose(table.iloc[:, 2:6], skae.load(model).predict_proba(corpus.paths[40:43]), 1e-5)
    assert list(table.columns[-3:]) == ["predicted_category", "p_category_A", "p_category_B"]


def test_predict_window_by_window(model, corpus, tmp_path):
    clips = [np.resize(load_audio(corpus.paths[row]), 32_000) for row in (0, 4)]
    soundfile.write(tmp_path / "long.wav", np.r_[clips[0], np.zeros(32_000), clips[1]], 16_000)
    run("predict", model, tmp_path, "--window", 2, "--jobs", 1, "--out", tmp_path / "x.csv")
    assert pd.read_csv(tmp_path / "x.csv", na_filter=False)[
        ["start", "end", "predicted"]
    ].to_numpy().tolist() == [
        [0, 2, "angry"],
        [2, 4, ""],
        [4, 6, "neutral"],
    ]


@pytest.mark.parametrize("stages", [[], ["--flat"]])
def test_a_model_that_scales_speakers(sheet, corpus, tmp_path, stages):
    run(
        "train",
        sheet,
        "--out",
        tmp_path / "m",
        "--skip-bad",
        "--scale-speakers",
        "--jobs",
        1,
        *stages,
    )
    paths = corpus.paths[40:48]
    for flags, ids in (([], range(8)), (["--one-speaker"], [0] * 8)):
        table = pd.read_csv(io.StringIO(run("predict", tmp_path / "m", *paths, *flags).stdout))
        expected = skae.load(tmp_path / "m").predict_proba(list(zip(paths, ids, strict=True)))
        assert_allclose(table.iloc[:, 2:6], expected, 1e-5)


def test_features(sheet, tmp_path):
    run(
        "features",
        sheet,
        "--out",
        tmp_path / "x.csv",
        "--features",
        "log-mel",
        "--skip-bad",
        "--jobs",
        1,
    )
    assert pd.read_csv(tmp_path / "x.csv").shape == (64, 4 + 784)


def test_errors_are_short_and_lose_nothing(sheet, model, tmp_path):
    before = sheet.read_bytes()
    for arguments, message in (
        (["evaluate", tmp_path / "no.csv", "--out", tmp_path], "no such sheet"),
        (["evaluate", sheet, "--out", tmp_path, "--fold-column", "x"], "no column 'x'"),
        (["features", sheet, "--out", sheet], "one of the inputs"),
        (["features", sheet.parent, "--out", sheet], "one of the inputs"),
        (["predict", sheet, model], "not a skae model file"),
        (["predict", tmp_path / "no.skae", model], "No such file"),
    ):
        (line,) = run(*arguments, code=1).stderr.splitlines()
        assert message in line
    assert sheet.read_bytes() == before
    stderr = run("train", sheet, "--out", tmp_path / "m", "--jobs", 1, code=1).stderr
    assert re.search(r"(?s)bad\.wav: not audio.*--skip-bad", stderr)
    assert "Missing option '--out'" in run("train", sheet, code=2).stderr


def test_no_speakers_no_quiet_split(corpus, tmp_path):
    arguments = "--pattern", "synthetic_*_{label}_?", "--out", tmp_path
    assert "--split-by-clip" in run("evaluate", corpus.sheet.parent, *arguments, code=1).stderr


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c(corpus, tmp_path, empty_cache):
    command = [sys.executable, "-m", "skae", "evaluate", corpus.sheet, "--out", tmp_path / "out"]
    # A shell's background job ignores SIGINT, and its children would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    signal.signal(signal.SIGINT, previous)
    while process.poll() is None and not list(empty_cache.glob("*.skae-row")):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    assert b"Interrupted" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not list((tmp_path / "out").iterdir())
