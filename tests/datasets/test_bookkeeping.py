import numpy as np
import pandas as pd

from skae.datasets import load_corpus


def test_running_numbers_and_dates_are_no_features_whatever_their_headers(tmp_path):
    rng, rows = np.random.default_rng(0), np.arange(60)
    measures = {
        "pitch": rng.integers(180, 320, 60),
        "pauses": rng.integers(0, 12, 60),
        "sorted by": np.sort(rng.normal(size=60)),
    }
    others = {
        "lfd": 3 * rows + 100,
        "kind": 40 - rows // 3,
        "take": rng.permutation(rows + 1000 * (rows // 30)),
        "when": 20240000 + 100 * rng.integers(1, 13, 60) + rng.integers(1, 29, 60),
    }
    pd.DataFrame({"label": rows % 2, **others, **measures}).to_csv(tmp_path / "t.csv", index=False)
    corpus = load_corpus(tmp_path / "t.csv")
    assert list(corpus.features()) == list(measures)
    assert list(corpus.features(others)) == list(others)
