"""How often p < 0.05 without a signal, and how often the interval holds the truth.

    python calibration.py simulated  # simulated studies of every design, 400 a cell
    python calibration.py default    # small ones with the default classifier, 100 a cell
    python calibration.py timid      # the same with a model that hardly leaves its prior
    python calibration.py renamed    # EMO-DB with each speaker's emotions renamed at random

A second argument sets the number of runs.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from data import speech
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import StackedAutoencoderClassifier
from skae.audio import AcousticFeatures
from skae.evaluation import evaluate

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from simulation import World, run_comparison, run_diagnosis, run_model, run_study

SPEAKERS = (6, 16, 60)
DESIGNS = {
    "four emotions": ("emotions", run_study),
    "the same, unbalanced and incomplete": ("incomplete", run_study),
    "the same, held out": ("incomplete", partial(run_study, held_out=True)),
    "a diagnosis, by AUC over speakers": ("diagnosis", run_diagnosis),
    "a rare one": ("rare diagnosis", run_diagnosis),
    "ratings of clips": ("ratings", run_study),
    "ratings of speakers": ("severity", run_study),
    "two models compared": ("emotions", run_comparison),
}


def rates(run, world, n_speakers, n_runs):
    """The share of runs with p < 0.05, and of those whose interval holds the truth."""
    p, covered, *_ = np.transpose([run(seed, world, n_speakers) for seed in range(n_runs)])
    return np.mean(p < 0.05), covered.mean()


def simulated(n_runs=400):
    """Each cell has two figures: without and with quirks, or for a weak and a strong signal."""
    print("| design | speakers | false discoveries | coverage | power |")
    print("|---|---|---|---|---|")
    for name, (labels, run) in DESIGNS.items():
        worlds = [World(labels, *x) for x in ((0, 0), (0, 1), (1.5, 0.5), (3.5, 0.5))]
        for n_speakers in SPEAKERS:
            cells = Parallel(-1)(delayed(rates)(run, x, n_speakers, n_runs) for x in worlds)
            found, covered = np.transpose(cells)
            # The two models are equally good, so there is no power to speak of.
            power = "" if run is run_comparison else f"{found[2]:.0%}, {found[3]:.0%}"
            print(
                f"| {name if n_speakers == SPEAKERS[0] else ''} | {n_speakers} "
                f"| {found[0]:.1%}, {found[1]:.1%} | {covered[2]:.0%}, {covered[3]:.0%} "
                f"| {power} |",
                flush=True,
            )


def small_studies(model, n_runs=100):
    """Each study goes through `evaluate`, without a signal and with a weak one."""
    print("| design | speakers | false discoveries | bias | coverage | power |")
    print("|---|---|---|---|---|---|")
    for labels, n_speakers in (("diagnosis", 10), ("diagnosis", 14), ("emotions", 10)):
        (by_luck, *_), (p, covered, errors) = (
            np.transpose(
                Parallel(-1)(
                    delayed(run_model)(seed, world, n_speakers, model) for seed in range(n_runs)
                )
            )
            for world in (World(labels, 0, 1), World(labels, 1.5, 0.5))
        )
        print(
            f"| {labels} | {n_speakers} | {np.mean(by_luck < 0.05):.1%} "
            f"| {errors.mean():+.3f} ± {errors.std(ddof=1) / n_runs**0.5:.3f} "
            f"| {covered.mean():.0%} | {np.mean(p < 0.05):.0%} |",
            flush=True,
        )


def renamed(n_runs=200):
    """Nothing can then carry over to a new speaker, though each one's clips still cluster."""
    corpus, folds = speech("emodb")
    # Fewer columns make the runs quick. That uses no label, so it cannot make a discovery.
    describe = make_pipeline(AcousticFeatures(), StandardScaler(), PCA(60, random_state=0))
    X = describe.fit_transform(corpus.paths)
    y, speakers = (np.unique(x, return_inverse=True)[1] for x in (corpus.labels, corpus.speakers))
    for model in (RidgeClassifier(), KNeighborsClassifier()):
        above = 0
        for seed in range(n_runs):
            names = np.random.default_rng(seed).permuted(np.tile(np.arange(7), (10, 1)), axis=1)
            options = {"speakers": speakers, "cv": folds, "n_permutations": 199}
            above += evaluate(model, X, names[speakers, y], **options).p_value < 0.05
        print(f"{type(model).__name__}: above chance in {above} of {n_runs} runs", flush=True)


if __name__ == "__main__":
    part, *runs = sys.argv[1:] or ["simulated"]
    parts = {
        "simulated": simulated,
        "default": partial(small_studies, StackedAutoencoderClassifier(random_state=0)),
        "timid": partial(small_studies, LogisticRegression(C=0.01)),
        "renamed": renamed,
    }
    parts[part](*map(int, runs))
