"""Top-k codes, beside the same model trained by Adam, and beside dictionary learning.

    python examples/benchmarks/topk.py planted|digits|letters

planted  synthetic rows, each a sum of 5 of 256 known atoms
digits   MNIST, at half its resolution
letters  a table of letters' shapes, from tables/classes/ in SKAE_TEST_DATA

It prints the share of the variance that is left on new rows, the share of units that no new row
uses, the share of atoms that are found, and the seconds of processor time. PyTorch has to be
installed. Every method gets one thread.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from data import FOLDER, mnist
from sklearn.base import clone
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_limits

from skae import Layer, SparseAutoencoder


def planted():
    rng = np.random.default_rng(7)
    atoms = normalize(rng.standard_normal((256, 64)))
    is_used = rng.random((12_000, 256)).argsort(axis=1) < 5
    X = (is_used * rng.uniform(0.5, 1.5, is_used.shape)) @ atoms
    return X + 0.01 * rng.standard_normal(X.shape), 256, 5, atoms


def digits():
    return (
        mnist()[0][-12_000:].reshape(-1, 14, 2, 14, 2).mean((2, 4)).reshape(-1, 196),
        256,
        10,
        None,
    )


def letters():
    table = pd.read_csv(Path(FOLDER, "tables/classes/letter.csv.gz")).drop(columns="target")
    return scale(table.to_numpy(float)), 64, 4, None


def by_adam(model, X):
    """From the same start, for 30 epochs, on the squared error alone."""
    start = clone(model).set_params(max_iter=0).fit(X).network_
    arrays = [array for layer in start for array in (layer.weights, layer.bias)]
    W, b, V, c = weights = [torch.tensor(x, dtype=torch.float32).requires_grad_() for x in arrays]
    X, optimizer = torch.tensor(X, dtype=torch.float32), torch.optim.Adam(weights, 3e-3)
    torch.manual_seed(0)
    for _ in range(30):
        for batch in X[torch.randperm(len(X))].split(256):
            values, units = (drive := batch @ W + b).topk(start[0].n_active)
            codes = torch.zeros_like(drive).scatter(1, units, values.relu())
            optimizer.zero_grad()
            (codes @ V + c - batch).square().sum(1).mean().backward()
            optimizer.step()
    W, b, V, c = (x.detach().double().numpy() for x in weights)
    encoder = Layer(W, b, "topk", n_active=start[0].n_active)
    return clone(model).adopt([encoder, Layer(V, c, "linear")])


def timed(function, X):
    start = time.process_time()
    return function(X), time.process_time() - start


def compare(X, n_units, n_active, atoms):
    X = (X - X.mean(axis=0)) / X.std()
    train, test = np.split(X, [len(X) * 5 // 6])
    share = n_active / n_units
    ours = SparseAutoencoder(
        n_units, activation="topk", sparsity_proportion=share, scaling=None, random_state=0
    )
    dictionary = MiniBatchDictionaryLearning(
        n_units, max_iter=2, transform_n_nonzero_coefs=n_active, random_state=0
    )
    fits = {"skae": ours.fit, "Adam": lambda X: by_adam(ours, X), "dictionary": dictionary.fit}
    results = {}
    for name, fit in fits.items():
        model, fit_seconds = timed(fit, train)
        codes, transform_seconds = timed(model.transform, test)
        learnt = model.components_ if model is dictionary else model.network_[1].weights
        restored = codes @ learnt if model is dictionary else model.inverse_transform(codes)
        results[name] = {
            "left": np.sum((restored - test) ** 2) / np.sum(test**2),
            "dead": np.mean(~codes.any(axis=0)),
            "fit": fit_seconds,
            "transform": transform_seconds,
        }
        if atoms is not None:
            cosines = np.abs(atoms @ normalize(learnt).T)
            results[name]["found"] = np.mean(cosines.max(axis=1) > 0.9)
    print(pd.DataFrame(results).T.round(4))


if __name__ == "__main__":
    cases = {"planted": planted, "digits": digits, "letters": letters}
    if len(sys.argv) != 2 or sys.argv[1] not in cases:
        raise SystemExit(__doc__)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        compare(*cases[sys.argv[1]]())
