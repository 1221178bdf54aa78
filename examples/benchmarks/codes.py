"""A few codes of a stacked autoencoder, beside as many of PCA's.

    python examples/benchmarks/codes.py tables|digits|speed

tables  the squared error on held-out rows, as a share of PCA's; needs SKAE_TEST_DATA
digits  MNIST from 30 codes and from 2, as in Hinton and Salakhutdinov (2006); draws digit-codes.png
speed   the time to an error of 5 an image, against PyTorch. Run nothing else meanwhile.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from data import FOLDER, mnist
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

from skae import StackedAutoencoder

#: The constants were chosen on these and on scikit-learn's tables.
TUNED_ON = ("pendigits", "cardio", "vowels")
PIXELS = {"activation": "satlin", "decoder_activation": "satlin", "scaling": None, "max_iter": 2}
warnings.filterwarnings("ignore", "Layer . stopped")  # pretraining only has to find a start


def error(model, X):
    """The squared error of a row."""
    return np.sum((model.inverse_transform(model.transform(X)) - X) ** 2) / len(X)


def all_tables():
    for load in (load_digits, load_wine, load_breast_cancer):
        yield "tuned on", load.__name__.removeprefix("load_"), load().data
    for path in sorted(Path(FOLDER, "anomalies").glob("*.npz")):
        with np.load(path) as stored:
            X = np.vstack([stored["X_train"], stored["X_test"][stored["is_anomaly"] == 0]])
        if not path.stem.endswith(("wine", "wdbc", "optdigits")):  # scikit-learn's again
            yield "tuned on" if path.stem.endswith(TUNED_ON) else "others", path.stem, X


def tables():
    found = []
    for group, name, X in all_tables():
        X = np.random.default_rng(1).permutation(X)
        for rows, n in (("70%", int(0.7 * len(X))), ("100", 100)):
            varied = X[:, np.ptp(X[:n], axis=0) > 0]
            scaled = (varied - varied[:n].mean(axis=0)) / varied[:n].std(axis=0)
            for k in (k for k in (2, 5, 10) if k < varied.shape[1]):
                models = StackedAutoencoder((100, k), random_state=0), PCA(k, svd_solver="full")
                ours, pca = (error(model.fit(scaled[:n]), scaled[n:]) for model in models)
                found.append((group, name, rows, k, ours / pca))
    table = pd.DataFrame(found, columns=["group", "table", "rows", "codes", "share"])
    print(table.pivot(index=["group", "table"], columns=["rows", "codes"], values="share").round(2))
    for keys in (["rows", "group"], ["rows"]):
        means = {"geometric mean": lambda x: np.exp(np.log(x).mean()), "worst": "max"}
        print(table.groupby(keys)["share"].agg(**means).round(3))


def digits():
    X, _, X_test, y_test = mnist()
    figure = Figure(figsize=(9, 6.6), layout="constrained")
    axes = figure.subplot_mosaic("AA;BC", height_ratios=(1, 1.6))
    shown = X_test[np.unique(y_test, return_index=True)[1]]
    rows = {"test images": shown}
    for name, make, key in (
        ("autoencoder", lambda k: StackedAutoencoder((200, k), **PIXELS, random_state=0), "B"),
        ("PCA", PCA, "C"),
    ):
        models = {}
        for k in (30, 2):
            start = time.perf_counter()
            models[k] = make(k).fit(X)
            seconds = time.perf_counter() - start
            print(f"{name}, {k} codes: {error(models[k], X_test):.2f} in {seconds:.0f} s")
        rows[f"{name},\n30 codes"] = models[30].inverse_transform(models[30].transform(shown))
        points = axes[key].scatter(
            *models[2].transform(X_test).T, c=y_test, s=2, cmap="tab10", vmin=-0.5, vmax=9.5
        )
        axes[key].set(title=f"{name}, 2 codes", xticks=[], yticks=[])
    figure.colorbar(points, ax=axes["C"], ticks=range(10), label="digit")
    grid = np.block([list(row.reshape(-1, 28, 28)) for row in rows.values()])
    axes["A"].imshow(grid, cmap="gray_r", vmin=0, vmax=1)
    axes["A"].set(xticks=[], yticks=[14, 42, 70], yticklabels=list(rows))
    figure.savefig("digit-codes.png", dpi=90)


def torch_seconds(X, X_test, target, rate):
    """Adam on a network of the same sizes, with ReLU units. Only its training is timed."""
    import torch
    from torch.nn import Linear, ReLU, Sequential, Sigmoid

    torch.manual_seed(0)
    X, X_test, seconds = torch.from_numpy(X), torch.from_numpy(X_test), 0
    encoder = Sequential(Linear(784, 200), ReLU(), Linear(200, 30))
    network = Sequential(encoder, Linear(30, 200), ReLU(), last := Linear(200, 784), Sigmoid())
    last.bias.data = X.mean(0).logit(1e-3)
    optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
    for _ in range(30):
        start = time.perf_counter()
        for batch in X[torch.randperm(len(X))].split(128):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(network(batch), batch).backward()
            optimizer.step()
        seconds += time.perf_counter() - start
        if (network(X_test) - X_test).square().sum(1).mean() <= target:
            return seconds
    return np.inf


def speed(target=5):
    X, _, X_test, _ = mnist()
    theirs = min(torch_seconds(X, X_test, target, rate) for rate in (1e-3, 2e-3))
    for n_iter in range(44, 200, 4):
        start = time.perf_counter()
        stack = StackedAutoencoder((200, 30), **PIXELS, fine_tune_iter=n_iter, random_state=0)
        stack.fit(X)
        ours = time.perf_counter() - start
        if error(stack, X_test) <= target:
            print(f"{n_iter} steps: {ours:.1f} s, PyTorch {theirs:.1f} s: {theirs / ours:.2f}×")
            break


if __name__ == "__main__":
    {"tables": tables, "digits": digits, "speed": speed}[sys.argv[1]]()
