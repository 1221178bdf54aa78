"""What `skae train` makes of its options. Tables of features keep this quick."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from command_line import run

import skae
from skae.datasets import load_corpus
from skae.study import ModelOptions
from skae.study._held_out import check_ids
from skae.study._model import fill_in


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    level = np.arange(72) % 3
    frame = pd.DataFrame(rng.normal(size=(72, 3)) + 3 * level[:, None], columns=["a", "b", "c"])
    frame.loc[5, "a"] = np.nan
    return frame.assign(
        label=np.array(["low", "middle", "high"])[level],
        speaker=[f"s{row // 6}" for row in range(72)],
        site=["x", "y"] * 36,
    )


def train(table, folder, *options, code=0):
    table.to_csv(folder / "table.csv", index=False, na_rep="NA")
    arguments = (
        folder / "table.csv",
        "--out",
        folder / "m.skae",
        "--jobs",
        1,
        "--set",
        "max_iter=100",
    )
    result = run("train", *arguments, "--set", "hidden_layer_sizes=6,", *options, code=code)
    return result.stderr if code else (skae.load(folder / "m.skae"), result.output)


def test_a_table_with_gaps_and_text(table, tmp_path):
    model, _ = train(table, tmp_path, "--feature-columns", "a, b,site", "--set", "alpha=0.02")
    assert list(model[0].get_feature_names_out()) == ["a", "b", "site_x", "site_y"]
    assert (model[-1].hidden_layer_sizes, model[-1].alpha) == ((6,), 0.02)
    assert model.score(table[["a", "b", "site"]], table["label"]) > 0.9
    assert skae.find_heard(tmp_path / "m.skae", ["s3", "s30"]) == ["s3"]


def test_the_file_names_nobody_and_elsewhere_is_no_all_clear(table, tmp_path, monkeypatch):
    table["speaker"] = "Child " + table["speaker"]
    train(table, tmp_path, "--feature-columns", "a,b,c", "--scale-speakers")
    with zipfile.ZipFile(model := tmp_path / "m.skae") as archive:
        content = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"").lower()
    assert b"child" not in content
    assert tmp_path.name.lower().encode() not in content

    monkeypatch.setenv("SKAE_KEY_FILE", str(tmp_path / "another computer"))
    [doubt] = check_ids(model, load_corpus(tmp_path / "table.csv"))
    assert doubt.kind == "leak"
    assert "cannot be checked here" in doubt.message


def test_it_says_which_columns_it_used(table, tmp_path):
    model, output = train(table.assign(Lfd=range(72), day=20240101 + table.index % 9), tmp_path)
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert "only the columns a, b, c." in output
    assert "not for features: lfd, day. To choose the features, give --feature-columns." in output


def test_ratings_train_a_regressor(table, tmp_path):
    table["label"] = 10 + table["b"] + table["c"]
    model, output = train(table, tmp_path)
    assert "taken as ratings. If not, add --task classes." in output
    assert model.score(table[["a", "b", "c"]], table["label"]) > 0.9


@pytest.mark.parametrize(
    ("header", "values", "task", "expected"),
    [
        ("label", [0, 1], None, False),
        ("label", [-1, 0, 1], None, False),
        ("emotion", range(1, 9), None, False),
        ("label", [10, 20, 30], None, False),
        ("valence", [-1, 0, 1], None, False),
        ("arousal", range(1, 6), None, True),
        ("label", [6, 7, 8, 9, 11, 15], None, True),
        ("label", [1, 1.5, 2], None, True),
        ("label", [1, 1.5, 2], "classes", False),
        ("label", [0, 1], "ratings", True),
    ],
)
def test_codes_are_classes_and_scales_are_ratings(tmp_path, header, values, task, expected):
    pd.DataFrame({header: values, "x": 1.5, "y": 2.5}).to_csv(tmp_path / "t.csv", index=False)
    corpus = load_corpus(tmp_path / "t.csv", label_column=header, path_column=False)
    assert (fill_in(ModelOptions(task=task), corpus).task == "ratings") == expected


@pytest.mark.parametrize("options", [["--flat"], ["--scale-speakers"]])
def test_tuning_sets_every_stage(table, tmp_path, options):
    table["category"] = ["first"] * 36 + ["second"] * 36
    model, output = train(table, tmp_path, "--tune", "activation=satlin", *options)
    found = {x for name, x in model.get_params().items() if name.endswith("__activation")}
    assert found == {"satlin"}
    assert "Chose activation=satlin." in output


@pytest.mark.filterwarnings("ignore")
def test_tuning_chooses_what_works(table, tmp_path):
    model, _ = train(
        table, tmp_path, "--tune", "fine_tune_alpha=1e6,0.001,1e7", "--set", "guidance=0"
    )
    assert model[-1].fine_tune_alpha == 0.001


def test_wrong_settings(table, tmp_path):
    assert "it has activation" in train(table, tmp_path, "--set", "sparsity=1", code=2)
    assert "NAME=VALUE" in train(table, tmp_path, "--set", "alpha", code=2)
    assert "alpha must be" in train(table, tmp_path, "--set", "alpha=much", code=1)
    assert "all numbers" in train(table, tmp_path, "--task", "ratings", code=1)


def test_rows_without_a_label_are_learned_from_when_asked(table, tmp_path):
    table.loc[60:, "label"] = ""
    assert "label" in train(table, tmp_path, code=1)
    model, output = train(table, tmp_path, "--allow-unlabelled")
    assert "60 rows and 12 unlabelled" in output
    assert list(model.classes_) == ["high", "low", "middle"]
    rows = model[0].transform(table[["a", "b", "c"]])
    assert model[-1].has_seen(rows).all()
    assert not model[-1].has_seen(rows + 1).any()


def test_a_folder_of_unlabelled_recordings(corpus, tmp_path):
    (folder := tmp_path / "more").mkdir()
    for path in corpus.paths[16:20]:
        (folder / path.name).write_bytes(path.read_bytes())
    options = "--unlabelled", folder, "--features", "log-mel"
    model, output = train(corpus.table[:16], tmp_path, *options)
    assert isinstance(model[0], skae.DenoisedFeatures)
    assert (model[0].transformer_.n_jobs, model[0].transformer_.verbose) == (None, False)
    assert "16 recordings and 4 unlabelled" in output
    assert list(model[-1].has_seen(model[0].transform(corpus.paths[18:22]))) == [1, 1, 0, 0]
