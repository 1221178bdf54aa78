"""Speakers in predictions, one row for each, and predictions from a table of features."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import skae
from skae.audio import LogMelPatch, audio_duration
from skae.datasets import Corpus
from skae.study import ModelOptions, evaluate_corpus, label_files, train_on_corpus

X = pd.DataFrame({"pitch": [-3.0, -1, 1, 3]})
Y = ["low", "low", "high", "high"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text(
        "A title;;\nID;Speaker;Pitch\nx;ann;-0,1\ny;Ann;-0,2\nz;ann;5\nw;bo;-2\n"
    )
    soundfile.write("ann_beep.wav", np.sin(np.arange(16_000) / 10), 16_000)


@pytest.fixture(scope="module")
def model(corpus):
    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression())
    return model.fit(corpus.paths[:8], corpus.labels[:8])


def test_each_speakers_turns_are_pooled(model, corpus):
    clips = [Path(f"ann_{at}.wav") for at in range(3)]
    for clip, path in zip(clips, corpus.paths[:8:3], strict=True):
        clip.write_bytes(path.read_bytes())
    Path("bo_beep.wav").write_bytes(Path("ann_beep.wav").read_bytes())
    assert label_files(model, ".", pattern="{speaker}_*")["speaker"].tolist() == ["ann"] * 4 + [
        "bo"
    ]
    ann, bo = label_files(model, ".", pattern="{speaker}_*", per_speaker=True).to_dict("records")

    seconds, means = (
        np.array([*map(audio_duration, clips)]),
        model.predict_proba(clips).mean(axis=0),
    )
    assert (ann["turns_used"], ann["turns_declined"]) == (3, 1)
    assert ann["predicted"] == model.classes_[means.argmax()]
    assert_allclose([ann["seconds"], ann["probability"]], [seconds.sum(), means.max()], 1e-3)
    shares = [seconds @ (model.predict(clips) == x) / seconds.sum() for x in model.classes_]
    assert_allclose([ann[f"share_{x}"] for x in model.classes_], shares)
    assert (bo["seconds"], bo["turns_used"], bo["turns_declined"]) == (0, 0, 1)
    assert pd.isna(bo["predicted"])


def test_windows_that_overlap_count_their_time_once(model, corpus):
    options = {"window": 1, "hop": 0.25, "one_speaker": True}
    rows = label_files(model, corpus.paths[0], **options).dropna(subset="predicted")
    [seconds] = label_files(model, corpus.paths[0], per_speaker=True, **options)["seconds"]
    assert seconds == pytest.approx(rows["end"].max() - rows["start"].min(), abs=1e-3)


def test_a_sheet_keeps_its_speakers_even_with_gaps(model, corpus):
    pd.DataFrame({"path": corpus.paths[:2], "speaker": ["007", "?"]}).to_csv("s.csv", index=False)
    assert label_files(model, "s.csv")["speaker"].fillna("").tolist() == ["007", ""]
    with pytest.raises(ValueError, match=f"who speaks in {corpus.paths[1].name}"):
        label_files(model, "s.csv", per_speaker=True)
    with pytest.raises(ValueError, match=r"must be one \.csv file"):
        label_files(model, "s.csv", per_speaker=True, out="{name}.csv")


def test_a_table_of_features_is_labelled_row_by_row():
    skae.save(model := LogisticRegression().fit(X, Y), "m.skae")
    table = label_files("m.skae", "new.csv", out="out.csv")
    assert list(pd.read_csv("out.csv")) == ["row", "speaker", "id", "predicted", "p_high", "p_low"]
    new = pd.DataFrame({"pitch": [-0.1, -0.2, 5, -2]})
    assert_allclose(table[["p_high", "p_low"]], model.predict_proba(new))
    Path("new.csv").write_text("speaker,rate\nann,1\n")
    with pytest.raises(ValueError, match="no header has the model's column 'pitch'"):
        label_files(model, "new.csv")


@pytest.mark.parametrize(
    ("model", "y", "expected"),
    [
        (LogisticRegression(), Y, ["high", "low"]),  # one sure row outweighs two unsure ones
        (LinearSVC(), Y, ["low", "low"]),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.99), Y, ["high", "high"]),
        (LinearRegression(), 2 * X["pitch"], pytest.approx([4.7 * 2 / 3, -4])),
    ],
)
def test_each_kind_of_model_has_its_answer(model, y, expected):
    table = label_files(model.fit(X, y), "new.csv", per_speaker=True)
    assert table["predicted"].tolist() == expected
    assert table["rows_used"].tolist() == [3, 1]


def test_a_model_of_a_table_scales_its_speakers():
    voice = np.arange(16) // 4
    table = pd.DataFrame({"pitch": np.tile(X["pitch"], 4) + 9.5 * voice, "speaker": voice})
    table.to_csv("new.csv", index=False)
    options = ModelOptions(scale_speakers=True, settings={"hidden_layer_sizes": 2})
    model = train_on_corpus(Corpus(table.assign(label=Y * 4)), options).model
    assert label_files(model, "new.csv")["predicted"].tolist() == Y * 4


def test_evaluate_counts_the_rows_that_would_be_declined(model, corpus):
    skae.save(model, "m.skae")
    table = corpus.table[8:24].drop(columns="category").reset_index(drop=True)
    table.loc[3, "path"] = Path("ann_beep.wav")
    result = evaluate_corpus(Corpus(table), "m.skae")
    assert result.evaluation.method["n_declined"] == 1
    assert "1 of the 16 scored rows would have been declined" in repr(result)


@pytest.mark.parametrize("last", [LogisticRegression(), LinearSVC()])
def test_nobody_is_decided_for_if_every_row_is_declined(corpus, last):
    model = make_pipeline(LogMelPatch(4, 2), last).fit(corpus.paths[:8], corpus.labels[:8])
    table = label_files(model, ".", pattern="{speaker}_*", per_speaker=True)
    assert table[["speaker", "turns_used", "turns_declined"]].to_numpy().tolist() == [["ann", 0, 1]]
    assert table["predicted"].isna().all()


def test_a_listed_file_that_is_missing_can_be_skipped(model, corpus):
    Path("clips.csv").write_text(f"path,speaker\n{corpus.paths[0]},ann\nlost.wav,bo\n")
    with pytest.raises(ValueError, match=r"lost\.wav"):
        label_files(model, "clips.csv")
    assert label_files(model, "clips.csv", skip_bad=True)["speaker"].tolist() == ["ann"]


def test_unknown_in_a_name_is_nobody(model, corpus):
    Path("unknown_1.wav").write_bytes(corpus.paths[0].read_bytes())
    with pytest.raises(ValueError, match=r"who speaks in unknown_1\.wav"):
        label_files(model, ".", pattern="{speaker}_*", per_speaker=True)
