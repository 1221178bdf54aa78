"""How long the commands take from start to end, as ratios to peers. Run nothing else meanwhile.

    python examples/benchmarks/commands.py [evaluate] [predict] [visits] [--clips N] [--repeats N]

"evaluate" needs opensmile, which is for non-commercial use only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from data import speech

from skae.datasets import make_visits

#: What a researcher would write instead. It gives a score, with no interval, checks or report.
BARE_SCRIPT = """
import sys
import opensmile
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

if __name__ == "__main__":
    sheet = pd.read_csv(sys.argv[1])
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=2, multiprocessing=True)
    X = smile.process_files(sheet["path"]).to_numpy()
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    cv, y = LeaveOneGroupOut(), sheet["label"]
    predicted = cross_val_predict(model, X, y, groups=sheet["speaker"], cv=cv)
    print(balanced_accuracy_score(y, predicted))
"""


def seconds(*arguments, cache):
    """Wall-clock time of a new Python process."""
    environment = os.environ | {"SKAE_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def evaluate(sheet, folder, repeats):
    (script := folder / "bare.py").write_text(BARE_SCRIPT)
    ours = "-m", "skae", "evaluate", sheet, "--out", folder / "results", "--jobs", 2
    times = [
        [seconds(*run, cache=folder / f"evaluate-{turn}") for run in ((script, sheet), ours, ours)]
        for turn in range(repeats)
    ]
    bare, empty, full = np.median(times, axis=0)
    print(f"eGeMAPS on two cores, then logistic regression: {bare:.1f} s")
    print(f"skae evaluate, empty cache: {empty:.1f} s, {bare / empty:.2f}× as fast")
    print(f"skae evaluate, full cache: {full:.1f} s, {bare / full:.2f}× as fast")


def predict(sheet, folder, repeats):
    """Each run has an empty cache, so the clip is measured."""
    seconds("-m", "skae", "train", sheet, "--out", model := folder / "m.skae", cache=folder / "all")
    clip = speech("emodb")[0].paths[0]
    runs = ("-c", "import sklearn.pipeline"), ("-m", "skae", "predict", model, clip)
    times = [
        [seconds(*run, cache=folder / f"predict-{turn}") for run in runs]
        for turn in range(3 * repeats)
    ]
    floor, ours = np.median(times, axis=0)
    print(f"import sklearn.pipeline: {floor:.2f} s")
    print(f"skae predict on one clip: {ours:.2f} s, {ours / floor:.2f} times as long")


def visits(sheet, folder, repeats):
    """A synthetic study from whole recordings, at two sizes. Nothing else does this job."""
    for n_children in (12, 120):
        make_visits(study := folder / f"visits-{n_children}", n_children)
        command = "-m", "skae", "evaluate", study, "--voice", "child", "--pattern", "{speaker}"
        labels = "--participants", study / "participants.csv", "--label-column", "group"
        run = *command, *labels, "--out", folder / f"results-{n_children}"
        empty, full = (seconds(*run, cache=folder / f"cache-{n_children}") for _ in range(2))
        print(f"{n_children} visits: {empty:.1f} s with an empty cache, then {full:.1f} s")


if __name__ == "__main__":
    benchmarks = {"evaluate": evaluate, "predict": predict, "visits": visits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--clips", type=int, help="use only so many of EMO-DB's, for a quick check")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    table = speech("emodb")[0].table[["path", "label", "speaker"]]
    with tempfile.TemporaryDirectory() as scratch:
        table = table.sample(options.clips, random_state=0) if options.clips else table
        table.to_csv(sheet := Path(scratch, "emodb.csv"), index=False)
        for name in options.names:
            benchmarks[name](sheet, Path(scratch), options.repeats)
