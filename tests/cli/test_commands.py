import io
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from command_line import run
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

import skae
from skae.audio import LogMelPatch, clear_cache, load_audio


@pytest.fixture(scope="module")
def model(sheet):
    run(
        "train",
        sheet,
        "--out",
        sheet.parent / "model.skae",
        "--skip-bad",
        "--no-denoise",
        "--jobs",
        1,
    )
    return sheet.parent / "model.skae"


def test_sheets_are_read_as_the_options_say(model, corpus, tmp_path):
    sheet, out = tmp_path / "x.csv", tmp_path / "out.csv"
    sheet.write_text(f"path,label,größe\n{corpus.paths[0]},unknown,1", "cp1252")
    assert "Name its encoding" in run("predict", model, sheet, code=1).output
    assert corpus.paths[0].name in run("predict", model, sheet, "--encoding", "cp1252").stdout
    run("features", sheet, "--encoding", "cp1252", "--as-written", "--jobs", 1, "--out", out)
    assert pd.read_csv(out)["label"].tolist() == ["unknown"]


def test_predict_is_the_saved_model(model, corpus):
    table = pd.read_csv(io.StringIO(run("predict", model, *corpus.paths[40:43]).stdout))
    assert_allclose(table.iloc[:, 2:6], skae.load(model).predict_proba(corpus.paths[40:43]), 1e-5)
    assert list(table.columns[6:]) == [
        "predicted_category",
        "p_category_A",
        "p_category_B",
        "reason",
    ]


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
        "--no-denoise",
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
        (["evaluate", tmp_path / "no.csv", "--out", tmp_path], "no such file"),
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


def test_wrong_usage_is_told_in_flags(sheet, model, tmp_path):
    evaluate = ["evaluate", sheet, "--skip-bad", "--out", tmp_path]
    for arguments, message in (
        ([*evaluate, "--folds", 2, "--fold-column", "x"], "Give --folds or --fold-column, not"),
        ([*evaluate, "--speech-model", "x"], "--speech-model goes with --features embedding."),
        (["predict", model, model.with_name("<b>bad.wav"), "--hop", 1], "--hop goes with --window"),
        (["features", sheet, "--out", tmp_path / "x.xlsx"], "--out: skae writes no .xlsx"),
    ):
        assert message in run(*arguments, code=2).stderr
    assert "'`word`'" in run(*evaluate, "--fold-column", "`word`", code=1).stderr


@pytest.fixture
def session(corpus, tmp_path):
    """Three utterances, each with a second of faint hiss before and after."""
    sound = np.concatenate([np.pad(load_audio(corpus.paths[row]), 16_000) for row in (0, 4, 1)])
    hiss = 1e-4 * np.random.default_rng(0).standard_normal(len(sound))
    soundfile.write(tmp_path / "session.wav", sound + hiss, 16_000)
    return tmp_path / "session.wav"


def predicted(*arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf", ".txt", ".csv", ".tsv"])
def test_turns_go_to_a_file_and_come_back_as_segments(model, session, suffix):
    turns = predicted(model, session, "--turns")
    assert len(turns) == 3
    for _ in range(2):
        run("predict", model, session, "--turns", "--out", out := session.with_suffix(suffix))
    again = predicted(
        model, out, *["--tier", "predicted"] * (suffix in (".TextGrid", ".eaf", ".txt"))
    )
    assert_allclose(again[["start", "end"]], turns[["start", "end"]], atol=0.002)
    assert list(again["predicted"]) == list(turns["predicted"])


def test_the_tier_that_is_read_is_never_written_over(model, session):
    run("predict", model, session, "--turns", "--out", marks := session.with_suffix(".TextGrid"))
    marks.write_text(mine := marks.read_text("utf-8").replace("predicted", "child"), "utf-8")
    assert len(predicted(model, session, "--tier", "child")) == 3
    for force in ([], ["--force"]):
        run("predict", model, session, "--tier", "child", "--out", marks, *force, code=1)
    assert marks.read_text("utf-8") == mine


def test_windows_with_a_hop(model, corpus):
    table = predicted(model, corpus.paths[0], "--window", 1, "--hop", 0.25, "--jobs", 1)
    assert_allclose(table[["start", "end"]][:2], [[0, 1], [0.25, 1.25]])


def test_each_recording_gets_its_own_annotations(model, corpus, tmp_path):
    paths = corpus.paths[:2]
    assert "{name}" in run("predict", model, *paths, "--out", tmp_path / "x.eaf", code=1).stderr
    run("predict", model, *paths, "--out", tmp_path / "{name}.eaf")
    assert {file.stem for file in tmp_path.glob("*.eaf")} == {path.stem for path in paths}


def test_predict_takes_any_model_of_recordings(corpus, tmp_path, empty_cache):
    paths, union = corpus.paths[:8], make_union(LogMelPatch(4, 2), LogMelPatch(2, 1))
    search = GridSearchCV(make_pipeline(union, PCA(), Ridge()), {"pca__n_components": [2]}, cv=2)
    skae.save(search.fit(paths, np.arange(8.0)), tmp_path / "m")
    expected = search.predict(corpus.paths[8:10])
    clear_cache()
    table = predicted(tmp_path / "m", *corpus.paths[8:10], "--no-cache")
    assert_allclose(table["predicted"], expected, 1e-5)
    assert not list(empty_cache.glob("*.skae-row"))

    skae.save(Ridge().fit(np.eye(2), [0, 1]), tmp_path / "m")
    assert "table of numbers" in run("predict", tmp_path / "m", paths[0], code=1).stderr


def test_predict_stops_at_a_bad_file_unless_told(model, sheet, corpus):
    files = corpus.paths[0], sheet.with_name("<b>bad.wav")
    assert re.search(
        r"(?s)1 of 2.*not audio.*--skip-bad", run("predict", model, *files, code=1).stderr
    )
    assert len(predicted(model, *files, "--skip-bad")) == 1


def test_predict_declines_what_is_not_speech(model, corpus, tmp_path):
    soundfile.write(tmp_path / "hum.wav", 0.1 * np.sin(np.arange(32_000) * np.pi / 160), 16_000)
    result = run("predict", model, corpus.paths[40], tmp_path / "hum.wav")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table["predicted"].isna()) == list(table["reason"].notna()) == [False, True]
    assert "No label for 1 of 2 rows: not speech" in result.stderr


def test_predict_takes_a_sheet_of_whole_files(model, corpus, tmp_path):
    corpus.table[40:43].to_csv(tmp_path / "new.csv", index=False)
    listed, named = predicted(model, tmp_path / "new.csv"), predicted(model, *corpus.paths[40:43])
    assert list(listed.pop("speaker")) == list(corpus.speakers[40:43])
    assert listed.drop(columns=["start", "end"]).equals(named)


def test_features_need_no_labels_but_training_does(session):
    folder, out = session.parent, session.with_name("x.csv")
    run("features", folder, "--out", out, "--jobs", 1)
    assert list(pd.read_csv(out))[:2] == ["path", "pitch.voiced.mean"]
    run("features", folder, "--out", out, "--jobs", 1, "--pattern", "{speaker}")
    assert list(pd.read_csv(out)["speaker"]) == ["session"]
    arguments = "train", folder, "--out", folder / "m.skae", "--allow-unlabelled"
    assert "nothing has a label" in run(*arguments, code=1).stderr
