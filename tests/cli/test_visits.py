"""From whole visits to one row a child."""

import io
import json
import re
import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from command_line import MODEL, run
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skae
from skae.audio import LogMelPatch, hear_voices, sort_voices
from skae.datasets import load_corpus, load_segments, make_visits
from skae.study import ModelOptions, label_files
from skae.study._more_speech import read_unlabelled
from skae.study._run import Run

VOICE = "--voice", "child", "--pattern", "{speaker}", "--jobs", 1
TWO = "child", "adult"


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


def marks_of(path):
    return {x: [(y.start, y.end) for y in load_segments(path, x)] for x in TWO}


def turns_of(voice):
    """The times, straight from the marks and the sound."""
    heard = [hear_voices(x, marks_of(x), True) for x in sorted(Path("visits").glob("*.wav"))]
    tables = [visit.turns for visit in sort_voices(heard)]
    return pd.concat(tables).query("voice == @voice")[["start", "end"]]


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def write_rttm(name, marks):
    """Replace a visit's marks."""
    lines = [
        f"SPEAKER {name} 1 {start} {end - start} <NA> <NA> {who} <NA> <NA>\n"
        for who, times in marks.items()
        for start, end in times
    ]
    Path(f"visits/{name}.rttm").write_text("".join(lines))
    Path(f"visits/{name}.TextGrid").unlink(missing_ok=True)


def test_the_study_from_start_to_end(truth):
    study = "visits", *VOICE, "--participants", "visits/participants.csv", "--label-column", "group"
    light = "--features", "log-mel", "--no-denoise", "--set", "hidden_layer_sizes=4"
    output = run("evaluate", *study, *light, "--folds", 2, "--out", "results").output
    rows = pd.read_csv("results/predictions.csv", dtype={"speaker": str})
    assert f"in {len(rows)} turns were taken for 'child'" in output
    assert_allclose(rows[["start", "end"]], turns_of("child"))
    assert rows["label"].tolist() == ["ba"[int(x) % 2] for x in rows["speaker"]]
    results = json.loads(Path("results/results.json").read_text())
    assert set(results["covariates"]) >= {"age", "sex"}
    assert "left-out" in [finding["kind"] for finding in results["findings"]]
    visits = pd.read_csv("results/tables/visits.csv", dtype={"speaker": str}).set_index("speaker")
    seconds = (rows["end"] - rows["start"]).groupby(rows["speaker"]).sum()
    assert_allclose(visits["seconds_marked"] + visits["seconds_found"], seconds, atol=0.01)
    assert visits["group"].tolist() == list("abab")
    assert pd.read_csv("results/tables/participants.csv")["recordings"].tolist() == [2, 2]
    differences = pd.read_csv("results/tables/group_differences.csv", index_col=0)
    delay = differences.loc["child's delay in answering (s)"]
    assert delay["mean"] == pytest.approx(visits[delay.name][1::2].mean())
    assert (delay["about"], differences["about"]["pitch (Hz)"]) == ("conversation", "voice")
    page = " ".join(Path("results/report.html").read_text().split())
    assert f"{len(rows)} turns by 4 speakers" in page
    assert "automatically from the rest of 4 recordings" in page
    assert "learnt from 24 marked turns" in page
    assert re.search(r"sensitivity for \S+ is \d+% \(95% interval \d+% to \d+%\)", page)

    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression()).fit(truth.paths, truth.labels)
    skae.save(model, "m.skae")
    run("predict", "m.skae", *study[:-2], "--per-speaker", "--out", "children.csv")
    children = pd.read_csv("children.csv", dtype={"speaker": str})
    assert children["speaker"].tolist() == ["01", "02", "03", "04"]
    assert children["group"].tolist() == list("ABAB")
    used = found()
    expected = pd.DataFrame(model.predict_proba(used.paths)).groupby(used.speakers).mean()
    assert_allclose(children[["p_a", "p_b"]], expected, 1e-5)
    seconds = (used.table["end"] - used.table["start"]).groupby(used.speakers).sum()
    assert_allclose(children["seconds"], seconds)


def test_what_is_not_speech_is_counted_as_declined(truth):
    sound, rate = soundfile.read("visits/02.wav")
    beep = 0.2 * np.sin(2 * np.pi * 440 * np.arange(2 * rate) / rate)
    soundfile.write("visits/02.wav", np.concatenate([sound, beep, sound[:rate]]), rate)
    declined = found().visits["seconds_declined"]
    assert declined[[0, 2, 3]].tolist() == [0, 0, 0]
    assert 2 <= declined[1] <= 2.8  # the beep, and the margins that every sound is given

    # Marked, the beep is speech by the user's word. Digital silence gets no label even so.
    marks, start = marks_of("visits/02.wav"), len(sound) / rate
    soundfile.write("visits/02.wav", np.concatenate([sound, beep, 0 * beep]), rate)
    added = [(start + 0.2, start + 1.8), (start + 2.2, start + 3.8)]
    write_rttm("02", {**marks, "child": [*marks["child"], *added]})
    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression()).fit(truth.paths, truth.labels)
    table = label_files(model, "visits", tier="child", pattern="{speaker}", per_speaker=True)
    assert table["turns_declined"].tolist() == [0, 1, 0, 0]
    assert table["turns_used"].tolist() == [3, 4, 3, 3]


@pytest.mark.parametrize("command", [["turns"], ["predict", MODEL]])
def test_the_output_is_claimed_before_the_voices_are_sorted(truth, monkeypatch, command):
    monkeypatch.setattr("skae.datasets._voice._sort", lambda *_: pytest.fail("the work began"))
    for out, message in (("{name}.TextGrid", "one of the inputs"), ("participants.csv", "exists")):
        result = run(*command, "visits", "--voice", "child", "--out", f"visits/{out}", code=1)
        assert message in result.stderr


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
    before, marks = found().paths, marks_of("visits/01.wav")
    write_rttm("01", {**marks, "gloss": marks["child"]})
    corpus = found()
    assert corpus.paths == before
    assert "s of 'adult', " in corpus.left_out[-1]
    assert "gloss" not in corpus.left_out[-1]


def test_of_marked_stretches_the_voice_keeps_its_own(truth):
    own = truth.select(truth.speakers == "03").table[["start", "end"]].to_numpy()
    last_of_adult = [own[2, 1] + 0.1, own[3, 0] - 0.1]
    marks = marks_of("visits/03.wav")
    # Nobody has said whose the two last stretches are, and their tier is no third person.
    marks["mood"] = [last_of_adult, own[3]]
    write_rttm("03", marks)
    Path("two.csv").write_text(
        "path,start,end,emotion\n"
        + "".join(f"visits/03.wav,{a},{b},sad\n" for a, b in marks["mood"])
    )
    corpus = load_corpus("visits/03.rttm", voice="child", tier="mood", pattern="{speaker}")
    assert_allclose(corpus.table[["start", "end"]], own[3:])
    assert corpus.left_out[-1] == "1 of the 2 stretches were taken for 'child'."
    write_rttm("03", {x: marks[x] for x in TWO})
    assert_allclose(load_corpus("two.csv", voice="child").table[["start", "end"]], own[3:])
    assert_allclose(load_corpus("two.csv", voice="adult").table[["start", "end"]], [last_of_adult])
    with pytest.warns(UserWarning, match="its own segments are used"):
        assert len(load_segments("two.csv", "child")) == 2


def test_children_who_are_all_called_child_are_not_pooled(truth):
    model = make_pipeline(LogMelPatch(4, 2), LogisticRegression()).fit(truth.paths, truth.labels)
    for name in ("01", "02"):
        write_rttm(name, {"child": [(1, 3)]})
    label = partial(label_files, model, ["visits/01.rttm", "visits/02.rttm"], per_speaker=True)
    with pytest.raises(ValueError, match="is 'child' one person in all 2 recordings"):
        label()
    assert label(pattern="{speaker}")["speaker"].tolist() == ["01", "02"]
    write_rttm("01", {"anna": [(1, 3)], "adult": [(4, 6)]})
    write_rttm("02", {"ben": [(1, 3)], "adult": [(4, 6)]})
    with pytest.raises(ValueError, match="is 'adult' one person"):
        label()


def test_a_column_of_labels_does_not_replace_marked_emotions_unasked(truth):
    edit("visits/participants.csv", "group", "label")
    read = partial(load_corpus, "visits", participants="visits/participants.csv")
    assert set(read(tier="child", pattern="{speaker}").labels) == {"a", "b"}
    with pytest.raises(ValueError, match="are the labels in the names, or in the sheet"):
        read(pattern="{label:1}{speaker}")
    for name in ("01", "02", "03", "04"):
        edit(f"visits/{name}.TextGrid", '"child"', '"emotion"')
    with pytest.raises(ValueError, match="are the labels in the annotation files, or in the sheet"):
        read(tier="emotion", pattern="{speaker}")
    assert set(read(tier="emotion", pattern="{speaker}", label_column="label").labels) == {"a", "b"}


def test_missing_labels_are_answered_with_where_they_may_be(truth):
    read = partial(load_corpus, "visits", pattern="{speaker}")
    with pytest.raises(ValueError, match="give `tier` too"):
        read(voice="child")
    for file in Path("visits").glob("*.TextGrid"):
        file.write_text(re.sub(r'text = "[^"]+"', 'text = "?"', file.read_text()))
    with (
        pytest.warns(UserWarning, match="have no label"),
        pytest.raises(ValueError, match=r"give `label_column`: .* speaker, group"),
    ):
        read(tier="child", participants="visits/participants.csv")


def test_an_encoding_is_for_the_files_that_need_one(truth):
    Path("people.csv").write_text("speaker,label\n01,müde\n02,wütend\n03,x\n04,x\n", "cp1252")
    for name, saved in {"01": "utf-16", "02": "utf-8", "03": "cp1252", "04": "utf-8-sig"}.items():
        file = Path(f"visits/{name}.TextGrid")
        file.write_text(file.read_text().replace('"child"', '"Mädchen"'), saved)
    options = {"pattern": "{speaker}", "participants": "people.csv", "encoding": "cp1252"}
    corpus = load_corpus("visits", tier="Mädchen", **options)
    assert corpus.labels[::3].tolist() == ["müde", "wütend", "x", "x"]


def test_visits_without_marks_are_sorted_or_named(truth):
    Path("visits/04.TextGrid").unlink()
    edit("visits/02.TextGrid", '"adult"', '"Adult"')
    shutil.copy("visits/01.wav", "visits/01.w64")  # as the video beside its sound would be
    assert set(found("CHILD").speakers) == {"01", "02", "03", "04"}
    one_by_one = run(
        "turns", *(f"visits/0{x}.wav" for x in "1234"), "--voice", "child", "--jobs", 1
    )
    table = pd.read_csv(io.StringIO(one_by_one.stdout)).query("voice == 'child'")
    assert_allclose(table[["start", "end"]], found().table[["start", "end"]])
    Path("visits/03.TextGrid").unlink()
    corpus = found()
    assert set(corpus.speakers) == {"01", "02"}
    assert corpus.left_out[-1].endswith("three turns of each person in: 03.wav, 04.wav.")
    assert corpus.visits["speaker"].tolist() == ["01", "02", "03", "04"]
    assert (corpus.visits["seconds_unassigned"][2:] > 10).all()


def test_a_visit_that_fails_gives_its_marks_and_is_named(truth):
    child, adult = marks_of("visits/02.wav").values()
    write_rttm("02", {"child": [child[0], adult[1], adult[2]], "adult": [adult[0], *child[1:]]})
    corpus = found()
    assert corpus.visits["passed"].tolist() == [True, False, True, True]
    assert (corpus.speakers == "02").sum() == 3
    assert re.search(r"failed its check.*: 02\.wav\.$", corpus.left_out[-1])
    assert corpus.visits.filter(like="share of the talk").iloc[1].isna().all()


def test_mistakes_in_the_marks_are_named(truth):
    edit("visits/01.TextGrid", '"child"', '"CHI"')
    edit("visits/02.TextGrid", '"adult"', '"notes"')
    message = (
        r"(?s)01\.TextGrid: no tier 'child' among \['adult', 'CHI'\].*02\.TextGrid: only 'child'"
    )
    with pytest.raises(ValueError, match=message):
        found()
    with pytest.raises(ValueError, match="a few of a person's turns, or all"):
        found(tier="Child")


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


def test_workers_that_started_in_another_folder_find_the_visits(truth, monkeypatch):
    def from_elsewhere(*arguments, **options):
        with chdir("visits"):
            return hear_voices(*arguments, **options)

    expected = found().table
    monkeypatch.setattr("skae.datasets._voice.hear_voices", from_elsewhere)
    pd.testing.assert_frame_equal(found().table, expected)
