"""What a Python user gets of the commands: their files, their checks and their care."""

from pathlib import Path

import pandas as pd
import pytest
from command_line import run
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skae.audio import AudioError, LogMelPatch
from skae.datasets import load_corpus
from skae.study import ModelOptions, evaluate_corpus, label_files, measure_corpus, train_on_corpus

LIGHT = ModelOptions(features="log-mel", denoise=False, settings={"hidden_layer_sizes": 4})
PITCH = {"sad": 150.5, "neutral": 200.5, "happy": 250.5, "angry": 300.5}


@pytest.fixture
def rows(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus.table[:16].assign(pitch=lambda x: x["label"].map(PITCH)).to_csv("sheet.csv", index=False)
    return load_corpus("sheet.csv")


@pytest.fixture
def model(rows):
    return make_pipeline(LogMelPatch(4, 2), LogisticRegression()).fit(rows.paths, rows.labels)


def test_a_call_writes_what_its_command_writes(rows):
    table = measure_corpus(rows, LIGHT, out="call.csv")
    run("features", "sheet.csv", "--features", "log-mel", "--jobs", 1, "--out", "command.csv")
    assert Path("call.csv").read_bytes() == Path("command.csv").read_bytes()
    assert list(table.reset_index()) == list(pd.read_csv("call.csv"))

    model = train_on_corpus(rows, LIGHT, out="m.skae").model
    label_files(model, "sheet.csv", out="labels.csv")
    assert Path("labels.csv").read_text("utf-8-sig") == run("predict", "m.skae", "sheet.csv").stdout


def test_no_call_replaces_the_users_files(rows, model):
    Path("predictions.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for call in (
        lambda **out: measure_corpus(rows, **out),
        lambda **out: train_on_corpus(rows, **out),
        lambda **out: label_files(model, "sheet.csv", **out),
    ):
        with pytest.raises(ValueError, match="one of the inputs; choose another `out`"):
            call(out="sheet.csv", force=True)
        with pytest.raises(ValueError, match="replace it with `force=True`"):
            call(out="predictions.csv")
    with pytest.raises(ValueError, match=r"predictions\.csv: it exists"):
        evaluate_corpus(rows, out=".")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_labelling_leaves_the_users_model_as_it_is(rows, model, caplog):
    with pytest.raises(AudioError, match="`skip_bad=True`"):
        label_files(model, [rows.paths[0], "no.wav"])
    assert len(label_files(model, [rows.paths[0], "no.wav"], skip_bad=True, cache=False)) == 1
    assert caplog.messages == ["Skipped no.wav: no such file"]
    assert model[0].cache


def test_named_columns_take_the_place_of_recordings(rows):
    training = train_on_corpus(rows, ModelOptions(feature_columns=["pitch"]))
    assert list(training.model.feature_names_in_) == ["pitch"]


def test_what_cannot_be_scored_is_refused(rows, model):
    with pytest.raises(TypeError, match=r"use skae\.evaluation\.evaluate"):
        evaluate_corpus(rows, model)
    with pytest.raises(ValueError, match="Give `folds` or `test`, not both"):
        evaluate_corpus(rows, folds=2, test=rows)
    with pytest.raises(ValueError, match="features must be one of"):
        ModelOptions(features="mfcc")
    rows.table.loc[0, "label"] = ""
    with pytest.raises(ValueError, match="without a label cannot be scored"):
        evaluate_corpus(rows)
