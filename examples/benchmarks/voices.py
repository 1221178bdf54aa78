"""Is speech told from other sounds, and one person's voice from another's?

    python examples/benchmarks/voices.py [speech] [short] [turns] [voices] [fewer] [talk] [cost]

The scores are of the second half of each corpus's speakers. "cost" writes 0.7 GB to a temporary
folder, and reads the peak memory of a whole process from Linux's /proc.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from assembled_visits import assemble, draw, people, seconds, sheet, some, utterance
from data import CORPORA, speech
from recorded_otherwise import CONDITIONS, RATE, not_speech, recordings
from scipy.signal import fftconvolve

import skae
from skae.audio import find_turns, hear_voices, is_speech, load_audio, sort_voices
from skae.speech import label_recordings

N_CLIPS, N_STUDIES = 150, 4
#: For each kind of study: who is beside the person studied, and how many times as much they say.
STUDIES = {
    "children, one woman": ("a woman", 1.5),
    "children, one woman who says 10 times as much": ("a woman", 10),
    "children, each with another such woman": ("many women", 10),
    "children played 1.5 times as fast, one such man": ("a man", 10),
    "RAVDESS actors, one of their sex who says 5 times as much": ("actors", 5),
    "two nEMO actors of one sex": ("nemo", 1),
    "two RAVDESS actors of one sex": ("ravdess", 1),
    "two EMO-DB actors of one sex": ("emodb", 1),
}
#: The sorting was tuned in the other two, and in synthetic ones.
HELD_OUT_ROOMS = 1, 3
COST = """
import atexit, pathlib, re, time, skae.cli
started = time.perf_counter()
@atexit.register
def report():
    peak = int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, {time.process_time():.1f} s of processor time, {peak / 977:.0f} MB")
skae.cli.main()
"""


def is_held_out(table):
    """The thresholds of `is_speech` were chosen on the other half of the speakers."""
    return pd.factorize(table["speaker"], sort=True)[0] // 2 % 2 == 1


def loudest(sound, seconds=0.5):
    length, total = round(seconds * RATE), np.cumsum(np.abs(sound))
    start = (total[length:] - total[:-length]).argmax() if len(sound) > length else 0
    return sound[start : start + length]


def judge_speech():
    conditions = {
        "whole": CONDITIONS["clean"],
        "0.5 s": lambda sound, rng: loudest(sound),
        **{name: CONDITIONS[name] for name in ("telephone", "noise, 10 dB", "a room")},
        "0.5 s in a room": lambda sound, rng: CONDITIONS["a room"](loudest(sound), rng),
    }
    rng, shares = np.random.default_rng(0), {}
    for name in (*CORPORA, "children"):
        table = sheet(name)
        paths = rng.permutation(table["path"][is_held_out(table)])[:N_CLIPS]
        clips = [load_audio(path) for path in paths]
        shares[name] = {
            condition: is_speech([change(x, rng) for x in clips], cache=False).mean()
            for condition, change in conditions.items()
        }
    print("Taken for speech, in per cent:", (100 * pd.DataFrame(shares).T).round(), sep="\n")
    for name in ("emodb", "ravdess", "nemo"):
        table = sheet(name)
        table = table[is_held_out(table)]
        rooms = recordings("rooms")
        echoed = (fftconvolve(load_audio(x), rooms[at % 4]) for at, x in enumerate(table["path"]))
        table["in a room"] = [is_speech([x], cache=False)[0] for x in echoed]
        table["clean"] = is_speech(table["path"])
        for column in ("emotion", "sex"):
            print(
                (100 * table.groupby(column)[["clean", "in a room"]].mean().T).round().to_string()
            )
    table = sheet("children")
    clips = [load_audio(path) for path in table["path"][is_held_out(table)]]
    for speed in (1.6, 2.8):
        taken = is_speech([soxr.resample(x, speed * RATE, RATE) for x in clips], cache=False)
        print(f"children, played {speed} times as fast: {taken.mean():.0%}")
    table = sheet("sounds")
    print("Of 12 each:", pd.Series(is_speech(table["path"])).groupby(table["kind"]).sum().to_dict())
    print("Of 10 synthetic hums and hisses:", is_speech(not_speech()[len(table) :]).sum())


def label_short():
    """Default models of half the speakers, on the loudest part of the others' clips."""
    for name in CORPORA:
        corpus, rng = speech(name)[0], np.random.default_rng(0)
        train, test = (
            corpus.select(rng.permutation(np.flatnonzero(is_held_out(sheet(name)) == x))[:300])
            for x in (False, True)
        )
        model = skae.make_speech_model().fit(train.paths, train.labels)
        for length in (60, 1, 0.5):
            table = label_recordings(model, [loudest(load_audio(x), length) for x in test.paths])
            kept = table["predicted"].notna()
            print(
                f"{name}, up to {length} s: {kept.mean():.0%} labelled, "
                f"{(table['predicted'] == test.labels)[kept].mean():.0%} of them right, "
                f"confidence {table.filter(regex='^p_').max(axis=1)[kept].mean():.0%}",
                flush=True,
            )


def find_among_sounds():
    """A child's sentence and another sound by turns, equally loud and two seconds apart."""
    table, rng, parts = sheet("children"), np.random.default_rng(0), []
    for path, sound in zip(table["path"][is_held_out(table)], recordings("sounds"), strict=False):
        sound = np.trim_zeros(sound)
        parts += [np.zeros(2 * RATE), utterance(path), np.zeros(2 * RATE), sound / sound.std()]
    ends, sound = np.cumsum([len(part) for part in parts]) / RATE, np.concatenate(parts)
    turns = find_turns((sound + rng.normal(0, 0.03, len(sound)), RATE))
    kinds = np.unique(ends.searchsorted(turns.mean(axis=1))) % 4
    print(f"Of {len(parts) // 4}: {sum(kinds == 1)} sentences, {sum(kinds == 3)} sounds give turns")


def studies(kind, times):
    rng = np.random.default_rng(1)
    for number in range(N_STUDIES):
        room = recordings("rooms")[HELD_OUT_ROOMS[number % 2]]
        yield [assemble(clips, rng, room) for clips in draw(kind, rng, times)]


def hear(visit, is_marked=True):
    return hear_voices((visit.sound, RATE), visit.marks() if is_marked else None, True)


def score(name, pairs):
    """`pairs` are of a visit and what was found in it."""
    right, spoken, given = np.transpose([seconds(x, found.turns, "a") for x, found in pairs])
    each = right[given > 0] / given[given > 0]
    print(
        f"{name}: {right.sum() / spoken.sum():.0%} found, "
        f"{right.sum() / max(given.sum(), 1e-9):.0%} theirs. "
        f"Of {len(pairs)} visits, {sum(not found.has_passed for _, found in pairs)} did not pass, "
        f"and {np.sum(each < 0.8)} are under 80%; the worst has {each.min(initial=1):.0%}",
        flush=True,
    )


def sort_studies():
    for name, setting in STUDIES.items():
        together, alone = [], []
        for visits in studies(*setting):
            heard = list(map(hear, visits))
            together += zip(visits, sort_voices(heard), strict=True)
            alone += zip(visits, (sort_voices([x])[0] for x in heard), strict=True)
        score(name, together)
        score("    each visit alone", alone)


def mark_fewer():
    """Half of each study is marked. In one more visit without marks, the child says nothing."""
    for name, setting in list(STUDIES.items())[:4]:
        pairs, wrong = [], []
        for visits in studies(*setting):
            sound = visits[-1].sound.copy()
            for start, end in visits[-1].said.query("voice == 'a'")[["start", "end"]].to_numpy():
                sound[round(start * RATE) : round(end * RATE)] = np.resize(
                    sound[:RATE], round(end * RATE) - round(start * RATE)
                )
            heard = [hear(x, at < 5) for at, x in enumerate(visits)]
            *found, silent = sort_voices([*heard, hear(visits[-1]._replace(sound=sound), False)])
            pairs += zip(visits[5:], found[5:], strict=True)
            wrong.append(round(silent.seconds("a")[1]))
        score(name, pairs)
        print("    seconds given to a silent child:", wrong)


def measure_talk():
    rows = []
    for visits in studies("a woman", 1.5):
        for visit, found in zip(visits, sort_voices(list(map(hear, visits))), strict=True):
            start, end, voice = visit.said.to_numpy().T
            start, end, is_own = start.astype(float), end.astype(float), voice == "a"
            truth = {
                "a's share of the talk (%)": 100 * (end - start) @ is_own / (end - start).sum(),
                "turns (per minute)": 60 * (1 + np.diff(is_own).sum()) / (end[-1] - start[0]),
                "a's delay in answering (s)": np.median(
                    (start[1:] - end[:-1])[is_own[1:] > is_own[:-1]]
                ),
            }
            measured = found.conversation("a")
            rows += [(x, value, measured.get(x, np.nan) - value) for x, value in truth.items()]
    table = pd.DataFrame(rows, columns=["measure", "true", "error"])
    print(table.groupby("measure").quantile([0.25, 0.5, 0.75]).unstack().round(2).to_string())


def cost():
    """The whole of `skae predict --voice` on an hour, with an empty cache and then a full one."""
    rng, women = np.random.default_rng(0), people("nemo", 1)["female"]
    visit = assemble(
        {"a": some(women[0], rng), "b": some(women[1], rng)}, rng, recordings("rooms")[0]
    )
    sound = np.outer(soxr.resample(visit.sound, RATE, 48_000), np.float32([1, 0.8]))
    marks = [f"{a}\t{b}\t{who}\n" for who, turns in visit.marks().items() for a, b in turns]
    clips = speech("emodb")[0].select(range(0, 535, 5))
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(path := Path(folder, "hour.wav"), "w", 48_000, 2) as file:
            while (left := 3600 * 48_000 - file.frames) > 0:
                file.write(sound[:left])
        path.with_suffix(".txt").write_text("".join(marks))
        skae.save(skae.make_speech_model().fit(clips.paths, clips.labels), Path(folder, "m.skae"))
        words = "predict m.skae hour.wav --voice a --jobs 1 --out turns.csv".split()
        cache = {**os.environ, "SKAE_CACHE_DIR": folder}
        for _ in range(2):
            subprocess.run([sys.executable, "-c", COST, *words], check=True, env=cache, cwd=folder)


PARTS = {
    "speech": judge_speech,
    "short": label_short,
    "turns": find_among_sounds,
    "voices": sort_studies,
    "fewer": mark_fewer,
    "talk": measure_talk,
    "cost": cost,
}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
