import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from command_line import FORMULA, MARKUP, run
from simulation import World

from skae.audio import _acoustic
from skae.datasets import load_corpus
from skae.report import Report
from skae.study import ModelOptions, evaluate_corpus

OPTIONS = "--skip-bad --folds 2 --jobs 1 --no-denoise".split()
SMALL = {"hidden_layer_sizes": 8}


@pytest.fixture(scope="module")
def evaluated(sheet):
    run("evaluate", sheet, "--out", sheet.parent / "out", *OPTIONS)
    return sheet.parent / "out"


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


def test_the_networks_other_figures_come_on_request(sheet, evaluated, tmp_path):
    run("evaluate", sheet, "--out", tmp_path, "--all-figures", *OPTIONS)
    usual, every = ({x.name for x in out.glob("figures/*.svg")} for out in (evaluated, tmp_path))
    assert usual < every
    assert len(every) == 21


def test_evaluate_measures_a_clip_once_without_a_cache(corpus, empty_cache):
    rows, options = corpus.select(range(32)), ModelOptions(denoise=False, settings=SMALL)
    with mock.patch.object(_acoustic, "_measure", wraps=_acoustic._measure) as measure:
        table = evaluate_corpus(rows, options, folds=2, cache=False).predictions
    assert measure.call_count == len(table) == 32
    assert not empty_cache.exists()
    assert table.equals(evaluate_corpus(rows, options, folds=2).predictions)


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
    assert (
        sum(x.startswith("data:image/svg") for x in links)
        == len(list(evaluated.glob("figures/*.svg")))
        == 11
    )
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "script" not in dict(tags)
    assert all(x in text for x in (MARKUP, "<b>bad.wav", "1 of 65 recordings", "research tool"))
    assert re.search(
        "(Label|Emotion): above chance.*baselines.*Figures.*Findings.*Methods.*seed was 0", text
    )


def test_a_figure_that_the_user_edited_is_kept(sheet, evaluated, tmp_path):
    shutil.copytree(evaluated, out := tmp_path / "out")
    (out / "figures" / "mine.svg").write_text("mine")
    assert sorted(Report.old_figures(out)) == sorted(
        set(out.glob("*/*.svg")) - {out / "figures" / "mine.svg"}
    )
    (out / "figures" / "category-roc.svg").write_text("edited")
    assert "category-roc.svg" in run("evaluate", sheet, "--out", out, *OPTIONS, code=1).stderr


def test_no_speakers_no_quiet_split(corpus, tmp_path):
    arguments = "--pattern", "synthetic_*_{label}_?", "--out", tmp_path
    assert "--split-by-clip" in run("evaluate", corpus.sheet.parent, *arguments, code=1).stderr


def results_of(folder, *arguments):
    run(
        "evaluate",
        *arguments,
        "--out",
        folder / "out",
        "--jobs",
        1,
        "--set",
        "hidden_layer_sizes=8",
    )
    return json.loads((folder / "out" / "results.json").read_text())


def kinds(results):
    return [finding["kind"] for finding in results["findings"]]


def write_table(path, labels, n_speakers, seed=0, **columns):
    X, y, speakers = World(labels, 4).draw(np.random.default_rng(seed), n_speakers)
    table = pd.DataFrame(X[:, :6].round(3)).add_prefix("x")
    table.loc[::11, "x5"] = np.nan
    table = table.assign(speaker=[f"s{x}" for x in speakers], notes="fine", label=y)
    extra = {name: column(speakers, y) for name, column in columns.items()}
    table.assign(**extra).to_csv(path, index=False, na_rep="NA")
    return path


def test_a_table_of_a_diagnosis_with_covariates(tmp_path):
    columns = {
        "sex": lambda speakers, y: np.where(y, "male", "female"),
        "iq": lambda speakers, y: 90 + speakers,
        "Lfd": lambda speakers, y: np.arange(len(y)),
    }
    table = write_table(tmp_path / "t.csv", "diagnosis", 12, **columns)
    results = results_of(tmp_path, table, "--covariates", "IQ", "--positive", 0, "--folds", 3)
    assert (results["per_speaker"]["positive"], results["per_speaker"]["auc"] > 0.9) == ("0", True)
    assert list(results["covariates"]) == ["sex", "IQ", "all together"]
    assert kinds(results) == ["covariate"]
    used = results["method"]["columns"]
    assert used == sorted(results["importance"]) == [f"x{at}" for at in range(6)]
    assert "No recording was used" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_ratings_with_a_column_of_train_and_test_tuned_and_with_a_curve(tmp_path):
    side = {"side": lambda speakers, y: np.where(speakers < 8, "train", "test")}
    table = write_table(tmp_path / "t.csv", "ratings", 16, **side)
    options = "--fold-column side --tune sparsity_proportion=0.1,0.3 --learning-curve".split()
    results = results_of(tmp_path, table, *options)
    assert results["ccc_interval"][0] > 0
    assert len(results["method"]["chosen"]) == 1
    assert results["learning_curve"][-1]["ccc"] == pytest.approx(results["ccc"])
    assert pd.read_csv(tmp_path / "out" / "predictions.csv")["row"].tolist() == [*range(97, 193)]


@pytest.mark.slow
def test_a_second_corpus_with_other_names(tmp_path):
    first = write_table(tmp_path / "a.csv", "emotions", 8)
    second = write_table(tmp_path / "b.csv", "emotions", 6, seed=1)
    for path, names in ((first, "joy fear calm sad"), (second, "Happy fear calm bored")):
        table = pd.read_csv(path)
        table.assign(label=np.array(names.split())[table["label"]]).to_csv(path, index=False)
    design = {"test": load_corpus(second), "map_labels": {"Happy": "joy"}}
    result = evaluate_corpus(load_corpus(first), ModelOptions(settings=SMALL), **design)
    results = result.evaluation.to_dict()
    arguments = first, "--test", second, "--map-labels", "Happy=joy"
    assert sorted(results["recall_per_class"]) == ["calm", "fear", "joy"]
    assert kinds(results) == ["labels", "labels", "leak"]
    assert results_of(tmp_path, *arguments, "--other-speakers")["verdict"] == "above chance"
    refusal = run("evaluate", first, "--map-labels", "glad=joy", "--out", tmp_path, code=1)
    assert "no row has the label 'glad'" in refusal.stderr


@pytest.mark.slow
def test_a_saved_model_and_a_second_site_on_recordings(corpus, tmp_path):
    for name, numbers in (("old", "1234"), ("new", "5678"), ("mixed", "4567")):
        rows = corpus.table["speaker"].isin([f"A0{number}" for number in numbers])
        corpus.table[rows].to_csv(tmp_path / f"{name}.csv", index=False)
    model, options = tmp_path / "m.skae", ["--out", tmp_path / "out", "--jobs", 1]
    run("train", tmp_path / "old.csv", "--out", model, "--jobs", 1)

    def evaluated(name, *model, **design):
        rows = load_corpus(tmp_path / f"{name}.csv")
        return evaluate_corpus(rows, *model, **design).evaluation.to_dict()

    run("evaluate", tmp_path / "new.csv", "--model", model, *options)
    saved = json.loads((tmp_path / "out" / "results.json").read_text())
    assert saved["verdict"] == "above chance"
    assert saved["uar"] == evaluated("old", test=load_corpus(tmp_path / "new.csv"))["uar"]
    found = " ".join(x["message"] for x in evaluated("mixed", model)["findings"])
    assert re.search("trained on 8 of the 32 tested rows.*such as A04", found)
    overlap = evaluated(
        "old", ModelOptions(denoise=False), test=load_corpus(tmp_path / "mixed.csv")
    )
    assert kinds(overlap) == ["duplicates", "leak"]
