"""Is speech told from other sounds, and one person's voice from another's?

    python examples/benchmarks/voices.py [speech] [short] [turns] [voices] [cost]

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
from assembled_visits import assemble, draw, seconds, sheet, utterance
from data import CORPORA, speech
from recorded_otherwise import CONDITIONS, RATE, not_speech, recordings

import skae
from skae.audio import find_turns, find_voices, is_speech, load_audio
from skae.speech import label_recordings

N_CLIPS, N_VISITS = 150, 30
#: For each kind of visit: whose clips, the most turns of a person, and whose speech is scored.
VISITS = {
    "a child and a woman, 5 turns each": ("child", 5, "a"),
    "a child with 5 turns, a woman with 10": ("child", 10, "a"),
    "a child with 5 turns, a woman with 40": ("child", 40, "a"),
    "EMO-DB, one sex": ("emodb", 20, "ab"),
    "RAVDESS, one sex": ("ravdess", 20, "ab"),
    "nEMO, one sex": ("nemo", 20, "ab"),
    "nEMO, one sex, all clips": ("nemo", 90, "ab"),
}
COST = """
import json, pathlib, re, sys, time
from skae.audio import find_voices
for run in ("first", "cached"):
    started = time.process_time()
    table = find_voices(sys.argv[1], json.loads(sys.argv[2]))
    peak = int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    print(f"{run}: {len(table)} turns, {time.process_time() - started:.1f} s, {peak / 977:.0f} MB")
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
    for name in ("emodb", "ravdess"):
        table = sheet(name)
        table = table[is_held_out(table)]
        taken = pd.Series(is_speech(table["path"])).groupby(table["emotion"].to_numpy()).mean()
        print(f"{name}, by emotion:", (100 * taken).round().to_dict())
    for name, sounds in {
        "real sounds": recordings("sounds"),
        "with hums and hisses": not_speech(),
        "the real ones' loudest 0.5 s": [loudest(x) for x in recordings("sounds")],
    }.items():
        print(f"{name}: {np.sum(~is_speech(sounds))} of {len(sounds)} declined")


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


def sort_voices():
    for name, (kind, n_turns, scored) in VISITS.items():
        for room in (False, True):
            rng, found = np.random.default_rng(1), []
            for _ in range(N_VISITS if room or kind == "child" else N_VISITS // 3):
                visit = assemble(draw(kind, 1, rng, n_turns), rng, room)
                table = find_voices((visit.sound, RATE), visit.marks(), cache=False)
                found.append(sum(seconds(visit, table, voice) for voice in scored))
            right, spoken, given = np.transpose(found)
            each = np.divide(right, given, where=given > 0, out=np.zeros(len(given)))
            print(
                f"{name}, {'in a room' if room else 'no echo'}: {right.sum() / spoken.sum():.1%} "
                f"found, {right.sum() / given.sum():.1%} theirs; by visit, median "
                f"{np.median(each):.0%}; under half in {np.mean(each < 0.5):.0%} of visits",
                flush=True,
            )
    rng, shares = np.random.default_rng(1), []
    for _ in range(N_VISITS):
        clips = draw("child", 1, rng, 10) | {"c": draw("ravdess", 1, rng, 3)["a"]}
        visit = assemble(clips, rng)
        table = find_voices((visit.sound, RATE), visit.marks(), cache=False)
        shares.append([seconds(visit, table.replace({x: "c"}), "c")[:2] for x in "ab"])
    child, woman = np.divide(*np.sum(shares, axis=0).T)
    print(f"An unmarked adult: {child:.0%} taken for the child, {woman:.0%} for the woman")


def cost():
    rng = np.random.default_rng(0)
    visit = assemble(draw("nemo", 1, rng, 90), rng)
    sound = np.outer(soxr.resample(visit.sound, RATE, 48_000), np.float32([1, 0.8]))
    marks = pd.Series(visit.marks()).to_json()
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(path := Path(folder, "hour.wav"), "w", 48_000, 2) as file:
            while (left := 3600 * 48_000 - file.frames) > 0:
                file.write(sound[:left])
        cache = {**os.environ, "SKAE_CACHE_DIR": folder}
        subprocess.run([sys.executable, "-c", COST, path, marks], check=True, env=cache)


PARTS = {
    "speech": judge_speech,
    "short": label_short,
    "turns": find_among_sounds,
    "voices": sort_voices,
    "cost": cost,
}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
