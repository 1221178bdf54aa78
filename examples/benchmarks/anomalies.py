"""The outlier detector beside its peers, on the tables in the folder anomalies/ of SKAE_TEST_DATA.

    python examples/benchmarks/anomalies.py clean|contaminated|alarms|columns|speed

clean         AUC in per cent, after training on normal rows alone
contaminated  the same, when 5% of the training rows are anomalies
alarms        the share of new normal rows that are called outliers, by `contamination`
columns       how often a column that was moved by 8 deviations has the largest error
speed         the time to fit and score all tables, against PyOD's autoencoder

The peers get standardised columns. PyOD and PyTorch have to be installed.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from data import FOLDER
from pyod.models.auto_encoder import AutoEncoder
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler

from skae import AutoencoderOutlierDetector

SEEDS = range(3)


def tables():
    """Each table's name, normal training rows, test rows, and which of those are anomalies."""
    paths = sorted(Path(FOLDER, "anomalies").glob("*.npz")) if FOLDER else []
    if not paths:
        raise SystemExit("This needs anomalies/ in SKAE_TEST_DATA: see docs/contributing.md")
    for path in paths:
        with np.load(path) as stored:
            yield path.stem, stored["X_train"], stored["X_test"], stored["is_anomaly"]


def ours(train, test, seed):
    return AutoencoderOutlierDetector(random_state=seed).fit(train).reconstruction_error(test)


def neighbours(train, test, seed):
    return NearestNeighbors(n_neighbors=5).fit(train).kneighbors(test)[0].mean(axis=1)


def local_factor(train, test, seed):
    return -LocalOutlierFactor(novelty=True).fit(train).score_samples(test)


def forest(train, test, seed):
    return -IsolationForest(random_state=seed).fit(train).score_samples(test)


def pyod(train, test, seed):
    return AutoEncoder(random_state=seed, verbose=0).fit(train).decision_function(test)


PEERS = {"5 neighbours": neighbours, "LOF": local_factor, "forest": forest, "PyOD": pyod}


def contaminate(train, test, is_anomaly, share, seed):
    """Move anomalies from the test rows to the training rows, but leave at least half of them."""
    anomalies = np.random.default_rng(seed).permutation(np.flatnonzero(is_anomaly))
    moved = anomalies[: min(round(len(train) * share / (1 - share)), len(anomalies) // 2)]
    return np.vstack([train, test[moved]]), np.delete(test, moved, 0), np.delete(is_anomaly, moved)


def aucs(train, test, is_anomaly, seed):
    scaler = StandardScaler().fit(train)
    scaled = scaler.transform(train), scaler.transform(test)
    oddness = {"skae": ours(train, test, seed)}
    oddness |= {name: peer(*scaled, seed) for name, peer in PEERS.items()}
    return {name: roc_auc_score(is_anomaly, values) for name, values in oddness.items()}


def contaminated(train, test, is_anomaly, seed):
    train_with, *rest = contaminate(train, test, is_anomaly, 0.05, seed)
    return aucs(train_with, *rest, seed) | {"share": 1 - len(train) / len(train_with)}


def alarms(train, test, is_anomaly, seed):
    def rate(contamination):
        detector = AutoencoderOutlierDetector(contamination=contamination, random_state=seed)
        return np.mean(detector.fit(train).predict(test[~is_anomaly]) == -1)

    return {f"{share:.0%}": rate(share) for share in (0.01, 0.05, 0.1)}


def columns(train, test, is_anomaly, seed):
    rng, rows, deviations = np.random.default_rng(seed), test[~is_anomaly], train.std(axis=0)
    moved = rng.choice(np.flatnonzero(deviations), len(rows))
    rows[np.arange(len(rows)), moved] += rng.choice([-8, 8], len(rows)) * deviations[moved]
    detector = AutoencoderOutlierDetector(random_state=seed).fit(train)
    errors = detector.reconstruction_error(rows, per_feature=True)
    return {"named": np.mean(errors.argmax(axis=1) == moved)}


def report(measure):
    """Print the mean over seeds for each table, and over the tables."""
    means = {
        name: pd.DataFrame([measure(*table, seed) for seed in SEEDS]).mean()
        for name, *table in tables()
    }
    results = 100 * pd.DataFrame(means).T
    results.loc["mean"] = results.mean()
    print(results.round(1).to_string())


def speed():
    """Take turns, and keep each one's best of three, which leaves out the first call's set-up."""
    pairs = [(train, test) for _, train, test, _ in tables()]
    seconds = {ours: np.inf, pyod: np.inf}
    for seed in SEEDS:
        for method, best in seconds.items():
            start = time.perf_counter()
            for train, test in pairs:
                method(train, test, seed)
            seconds[method] = min(best, time.perf_counter() - start)
    ratio = seconds[pyod] / seconds[ours]
    print(f"skae {seconds[ours]:.1f} s, PyOD {seconds[pyod]:.1f} s: {ratio:.1f} times as fast")


MEASURES = {"clean": aucs, "contaminated": contaminated, "alarms": alarms, "columns": columns}

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["speed"]:
            speed()
        case [part] if part in MEASURES:
            report(MEASURES[part])
        case _:
            raise SystemExit(__doc__)
