"""Long recordings: are segments as good as cut clips, are turns found, and at what cost?

    python examples/benchmarks/long_recordings.py [scores] [close] [turns] [cost]

Each EMO-DB speaker's clips are joined into one file, with gaps of two to four seconds and faint
hiss. "close" is "scores" with gaps a second shorter, some of which no longer end a turn.
"cost" writes 0.9 GB to a temporary folder, and reads the peak memory of the whole
`skae predict --turns` process, imports and decoders included, from Linux's /proc.
"""

import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import numpy as np
import pandas as pd
import soundfile
import soxr
from data import speech
from praatio import textgrid

import skae
from skae.audio import find_turns, load_audio
from skae.datasets import load_corpus
from skae.speech import label_recordings

RATE = 16_000
HISS = 1e-3  # of full scale, and some 40 dB under the speech
MINUTES = (6, 60)
PREDICT = """
import atexit, pathlib, skae.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
skae.cli.main()
"""


def join(paths, rng, gains=(1,), gap=2):
    """One signal without hiss, and where each clip lies in it."""
    parts = []
    for number, path in enumerate(paths):
        clip = gains[number % len(gains)] * load_audio(path)
        parts += [np.zeros(rng.integers(gap * RATE, (gap + 2) * RATE)), clip]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    return np.concatenate([*parts, np.zeros(RATE)]), times


def match(found, said, least=0.7):
    """For each utterance the turn that fits best, or -1 if they share too little time."""
    shared = np.minimum(found[:, 1], said[:, 1:]) - np.maximum(found[:, 0], said[:, :1])
    spanned = np.maximum(found[:, 1], said[:, 1:]) - np.minimum(found[:, 0], said[:, :1])
    fit = shared / spanned
    return np.where(fit.max(axis=1) > least, fit.argmax(axis=1), -1)


def scores(folder, gap=2):
    """UAR with one speaker out. An utterance takes its best turn's label; none counts as wrong."""
    clips, rng, rows = speech("emodb")[0], np.random.default_rng(0), []
    for speaker in np.unique(clips.speakers):
        own = clips.select(clips.speakers == speaker)
        sound, times = join(own.paths, rng, gap=gap)
        sound += rng.normal(0, HISS, len(sound))
        soundfile.write(folder / f"{speaker}.wav", sound.clip(-1, 1), RATE)
        marks = [
            (*span, str(label)) for span, label in zip(times.tolist(), own.labels, strict=True)
        ]
        rows += [(f"{speaker}.wav", *mark, speaker) for mark in marks]
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("emotion", marks, 0, len(sound) / RATE))
        grid.save(str(folder / f"{speaker}.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    table = pd.DataFrame(rows, columns=["path", "start", "end", "emotion", "speaker"])
    table.to_csv(folder / "sheet.csv", index=False)

    segments = load_corpus(folder / "sheet.csv")
    from_grids = load_corpus(folder, pattern="{speaker}").table[segments.table.columns]
    print("The TextGrids give the same rows as the sheet:", from_grids.equals(segments.table))
    for name, corpus in {"cut clips": clips, "segments": segments}.items():
        predicted, by_turns = np.empty((2, len(corpus)), object)
        for speaker in np.unique(corpus.speakers):
            test = corpus.speakers == speaker
            train = corpus.select(~test)
            model = skae.make_speech_model().fit(train.paths, train.labels)
            predicted[test] = model.predict(corpus.select(test).paths)
            turns = label_recordings(model, folder / f"{speaker}.wav", turns=True)
            said = table.loc[table["speaker"] == speaker, ["start", "end"]].to_numpy()
            labels = np.append(turns["predicted"].fillna("declined"), "missed")
            by_turns[test] = labels[match(turns[["start", "end"]].to_numpy(), said, least=0)]
        uar, turns_uar = (
            pd.Series(x == corpus.labels).groupby(corpus.labels).mean().mean()
            for x in (predicted, by_turns)
        )
        print(
            f"{name}: UAR {uar:.1%}; the same models on turns {turns_uar:.1%}, with "
            f"{np.mean(by_turns == 'missed'):.1%} missed and "
            f"{np.mean(by_turns == 'declined'):.1%} declined",
            flush=True,
        )


def turns(_):
    clips, rng = speech("emodb")[0], np.random.default_rng(0)
    conditions = {
        "faint hiss": ((1,), HISS),
        "white noise at 10 dB": ((1,), 0.04),
        "white noise at 0 dB": ((1,), 0.125),
        "every second utterance 25 dB quieter": ((1, 0.056), HISS),
    }
    for name, (gains, noise) in conditions.items():
        n_found = n_turns = 0
        for speaker in np.unique(clips.speakers):
            sound, said = join(clips.select(clips.speakers == speaker).paths, rng, gains)
            found = find_turns((sound + rng.normal(0, noise, len(sound)), RATE))
            n_found, n_turns = n_found + (match(found, said) >= 0).sum(), n_turns + len(found)
        print(f"{name}: {n_found / len(clips):.1%} of {len(clips)} found, in {n_turns} turns")


def cost(folder):
    sound = join(speech("emodb")[0].paths[:20], rng := np.random.default_rng(0), gap=1)[0][
        : 60 * RATE
    ]
    minute = np.outer(
        [0.5, 0.4], soxr.resample(sound + rng.normal(0, HISS, len(sound)), RATE, 48_000)
    )
    clips = speech("emodb")[0].select(range(0, 535, 5))
    skae.save(skae.make_speech_model().fit(clips.paths, clips.labels), folder / "model.skae")
    predict("one clip", folder, clips.paths[0])
    for minutes in MINUTES:
        for name, codec in (("long.wav", "pcm_s16le"), ("long.m4a", "aac")):
            with av.open(str(folder / name), "w") as output:
                track = output.add_stream(codec, rate=48_000, layout="stereo")
                for _ in range(minutes):
                    frame = av.AudioFrame.from_ndarray(minute.astype("f4"), "fltp", "stereo")
                    frame.sample_rate = 48_000
                    output.mux(track.encode(frame))
                output.mux(track.encode(None))
            predict(f"{minutes} minutes of 48 kHz stereo, {name}", folder, folder / name)


def predict(name, folder, path):
    options = ["--turns", "--no-cache", "--jobs", "1", "--out", folder / "turns.csv"]
    command = [sys.executable, "-c", PREDICT, "predict", folder / "model.skae", path, *options]
    started = time.perf_counter()
    status = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds, peak = time.perf_counter() - started, int(re.search(r"VmHWM:\s+(\d+)", status)[1])
    n_turns = len(pd.read_csv(folder / "turns.csv"))
    print(f"{name}: {n_turns} turns in {seconds:.1f} s, {peak * 1024e-6:.0f} MB", flush=True)


PARTS = {"scores": scores, "close": partial(scores, gap=1), "turns": turns, "cost": cost}
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[part](Path(scratch))
