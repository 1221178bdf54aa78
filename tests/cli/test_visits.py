"""From whole visits to one row a child."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skae
from skae.audio import LogMelPatch, find_voices, is_speech
from skae.datasets import load_corpus, load_segments, make_visits
from skae.study import ModelOptions
from skae.study._run import Run
from skae.study._unlabelled import read_unlabelled

VOICE = "--voice", "child", "--pattern", "{speaker}", "--jobs", 1


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_visits(tmp_path_factory.mktemp("visits"), n_children=4, n_turns=4)


@pytest.fixture
def truth(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(made.source, "visits")
    return made


def found(voice="child", **options):
    return load_corpus("visits", voice=voice, pattern="{speaker}", allow_unlabelled=True, **options)


def turns_of(voice):
    """The times, straight from the marks and the sound."""
    tables = []
    for path in sorted(Path("visits").glob("*.wav")):
        marks = {x: [(y.start, y.end) for y in load_segments(path, x)] for x in ("child", "adult")}
        tables.append(find_voices(path, marks))
    return pd.concat(tables).query("voice == @voice")[["start", "end"]]


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_the_study_from_start_to_end(truth):
    study = "visits", *VOICE, "--participants", "visits/participants.csv", "--label-column", "group"
    light = "--features", "log-mel", "--no-denoise", "--set", "hidden_layer_sizes=4"
    output = run("evaluate", *study, *light, "--folds", 2, "--out", "results").output
    rows = pd.read_csv("results/predictions.csv", dtype={"speaker": str})
    assert f"in {len(rows)} turns were taken for 'child'" in output
    assert f"of the {len(rows)} scored rows would have been declined" in output
    assert_allclose(rows[["start", "end"]], turns_of("child"))
    assert rows["label"].tolist() == ["ba"[int(x) % 2] for x in rows["speaker"]]
    results = json.loads(Path("results/results.json").read_text())
    assert set(results["covariates"]) >= {"age", "sex"}
    assert "left-out" in [finding["kind"] for finding in results["findings"]]

    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression()).fit(truth.paths, truth.labels)
    skae.save(model, "m.skae")
    run("predict", "m.skae", *study[:-2], "--per-speaker", "--out", "children.csv")
    children = pd.read_csv("children.csv", dtype={"speaker": str})
    assert children["speaker"].tolist() == ["01", "02", "03", "04"]
    assert children["group"].tolist() == list("ABAB")
    corpus = found()
    used = corpus.select(is_speech(corpus.paths))
    expected = pd.DataFrame(model.predict_proba(used.paths)).groupby(used.speakers).mean()
    assert_allclose(children[["p_a", "p_b"]], expected, 1e-5)
    seconds = (used.table["end"] - used.table["start"]).groupby(used.speakers).sum()
    assert_allclose(children["seconds"], seconds)


def test_a_turn_that_nobody_marked_is_found(truth):
    pairs = truth.table[3::4].merge(found().table, on="speaker", suffixes=("", "_found"))
    shared = np.minimum(pairs["end"], pairs["end_found"]) - np.maximum(
        pairs["start"], pairs["start_found"]
    )
    assert shared.clip(0).sum() > 0.9 * (truth.table["end"] - truth.table["start"])[3::4].sum()


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_turns_are_written_back_beside_the_marks(truth, suffix):
    before, marks = found().paths, Path("visits/01.TextGrid").read_bytes()
    command = "turns", "visits", "--voice", "child", "--jobs", 1, "--out"
    run(*command, out := f"visits/{{name}}.turns{suffix}")
    assert load_segments("visits", "predicted_child") == found().paths == before
    adults = [(x.start, x.end) for x in load_segments("visits", "predicted_adult")]
    assert_allclose(adults, turns_of("adult"))
    assert "one of the inputs" in run(*command, "visits/{name}.TextGrid", "--force", code=1).stderr
    assert Path("visits/01.TextGrid").read_bytes() == marks
    edit(f"visits/02.turns{suffix}", "adult", "mother")
    assert "changed since" in run(*command, out, code=1).stderr


def test_people_may_share_a_track(truth):
    before = found().paths
    lines = [
        f"{x.start}\t{x.end}\t{name.title()}\n"
        for name in ("adult", "child")
        for x in load_segments("visits/01.wav", name)
    ]
    Path("visits/01.txt").write_text("".join(lines))
    Path("visits/01.TextGrid").unlink()
    assert found().paths == before


def test_a_tier_about_the_speech_is_no_person(truth):
    before, lines = found().paths, []
    for name, like in {"child": "child", "adult": "adult", "gloss": "child"}.items():
        lines += [
            f"SPEAKER 01 1 {x.start} {x.end - x.start} <NA> <NA> {name} <NA> <NA>\n"
            for x in load_segments("visits/01.wav", like)
        ]
    Path("visits/01.rttm").write_text("".join(lines))
    Path("visits/01.TextGrid").unlink()
    corpus = found()
    assert corpus.paths == before
    assert "s of 'adult', and" in corpus.left_out[-1]


def test_mistakes_in_the_marks_are_named(truth):
    Path("visits/04.TextGrid").unlink()
    with pytest.warns(UserWarning, match=r"nothing is marked in 1 of the 4 .*: 04\.wav"):
        assert set(found("CHILD").speakers) == {"01", "02", "03"}
    edit("visits/01.TextGrid", '"child"', '"CHI"')
    edit("visits/02.TextGrid", '"adult"', '"notes"')
    message = (
        r"(?s)01\.TextGrid: no tier 'child' among \['adult', 'CHI'\].*02\.TextGrid: only 'child'"
    )
    with pytest.raises(ValueError, match=message):
        found()
    with pytest.raises(ValueError, match="`voice` or `tier`, not both"):
        found(tier="adult")


def test_a_recording_that_cannot_be_read_stops_the_run_unless_told(truth):
    Path("visits/02.wav").write_bytes(b"\0not audio")
    command = "turns", "visits", "--voice", "child", "--jobs", 1
    assert "02.wav" in run(*command, code=1).stderr
    table = pd.read_csv(io.StringIO(run(*command, "--skip-bad").stdout))
    assert np.unique([Path(x).stem for x in table["path"]]).tolist() == ["01", "03", "04"]


def test_unlabelled_visits_give_the_same_voice_if_they_are_marked(truth, caplog):
    corpus = found()
    first = corpus.select(corpus.speakers != "04")
    arguments = "visits", None, [first], ModelOptions(), Run("train")
    assert read_unlabelled(*arguments).paths == corpus.paths[len(first) :]
    Path("more").mkdir()
    shutil.copy("visits/04.wav", "more")
    rows = read_unlabelled("more", *arguments[1:]).table
    assert set(rows["speaker"]) == {"04"}
    assert (rows["end"] - rows["start"]).sum() > 10  # of 12 s, half of which are the adult's
    assert "everybody's turns" in caplog.text


def test_synthetic_visits_replace_no_study(truth):
    edit("visits/participants.csv", "A", "ASD")
    with pytest.raises(FileExistsError, match=r"participants\.csv"):
        make_visits("visits", n_children=4, n_turns=4)
