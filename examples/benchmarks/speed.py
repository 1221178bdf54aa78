"""Speed, as ratios to peers in the same run. Run nothing else meanwhile.

    python examples/benchmarks/speed.py [PART ...]

The parts are classifier, digits, torch, products, reference, features, search and rows.

"torch" needs PyTorch. "features" needs opensmile, which is for non-commercial use only.
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import soundfile
from data import CORPORA, mnist, speech
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler, scale
from threadpoolctl import threadpool_limits

from skae import SparseAutoencoder, StackedAutoencoderClassifier, make_speech_model
from skae._network.objectives import Objective, Penalty, SquaredError
from skae._solver.batches import Noise, make_batches
from skae._solver.rows import Rows
from skae._utils.threads import one_blas_thread
from skae.audio import AcousticFeatures
from skae.evaluation import evaluate

sys.path.append(str(Path(__file__).parents[2] / "tests"))
import reference

ALPHA, BETA, RHO = 3e-3, 3, 0.1
warnings.simplefilter("ignore")  # short runs are meant not to converge


def seconds(work, repeats=3, clock=time.perf_counter):
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return np.median(times)


def autoencoder(decoder, max_iter):
    options = {"sparsity_proportion": RHO, "sparsity_weight": BETA, "alpha": ALPHA, "scaling": None}
    return SparseAutoencoder(
        100, decoder_activation=decoder, max_iter=max_iter, tol=0, random_state=0, **options
    )


def time_to_reach(target, X, decoder):
    """Seconds for a whole call of fit, with just enough iterations."""
    history = autoencoder(decoder, 100).fit(X).loss_history_["total"]
    n_iter = int(np.flatnonzero(history <= target)[0])
    return seconds(lambda: autoencoder(decoder, n_iter).fit(X)), n_iter


def torch_trace(X, decoder, rate):
    """(seconds, loss) at each evaluation of L-BFGS or, given a learning rate, of Adam."""
    import torch

    torch.manual_seed(0)
    X = torch.from_numpy(X)
    encode, decode = torch.nn.Linear(X.shape[1], 100), torch.nn.Linear(100, X.shape[1])
    with torch.no_grad():  # start the biases where they belong
        mean = X.mean(0)
        encode.bias.fill_(np.log(RHO / (1 - RHO)))
        decode.bias.copy_(mean.logit(1e-3) if decoder == "logistic" else mean)
    parameters = [*encode.parameters(), *decode.parameters()]
    optimizer = (
        torch.optim.Adam(parameters, rate, fused=True)
        if rate
        else torch.optim.LBFGS(
            parameters, max_iter=150, history_size=10, line_search_fn="strong_wolfe"
        )
    )
    trace, start = [], time.perf_counter()

    def closure():
        optimizer.zero_grad()
        codes = encode(X).sigmoid()
        output = decode(codes).sigmoid() if decoder == "logistic" else decode(codes)
        mean = codes.mean(0).clamp(1e-6, 1 - 1e-6)
        loss = (
            torch.nn.functional.mse_loss(output, X, reduction="sum") / (2 * len(X))
            + ALPHA / 2 * (encode.weight.square().sum() + decode.weight.square().sum())
            + BETA * (RHO * (RHO / mean).log() + (1 - RHO) * ((1 - RHO) / (1 - mean)).log()).sum()
        )
        loss.backward()
        trace.append((time.perf_counter() - start, loss.item()))
        return loss

    for _ in range(200 if rate else 1):
        optimizer.step(closure)
    return np.array(trace)


def torch():
    features = scale(AcousticFeatures().fit_transform(speech("emodb")[0].paths[:500])[:, :500])
    for X, decoder in ((features, "linear"), (mnist()[0][:5000], "logistic")):
        X = np.ascontiguousarray(X, np.float32)
        torch_trace(X[:50], decoder, None)  # warm up
        traces = [torch_trace(X, decoder, rate) for rate in (None, 0.003, 0.01, 0.03)]
        target = 1.01 * min(trace[:, 1].min() for trace in traces)
        theirs = min(trace[trace[:, 1] <= target, 0].min(initial=np.inf) for trace in traces)
        ours, n_iter = time_to_reach(target, X, decoder)
        print(
            f"{X.shape} to {target:.2f}: {ours:.2f} s ({n_iter} iterations), "
            f"PyTorch {theirs:.2f} s: {theirs / ours:.1f}×"
        )


def products():
    X = mnist()[0][:5000]
    batches = make_batches(Rows(X, None, np.ones(len(X))), Noise())
    W, V = np.ones((784, 100), np.float32), np.ones((100, 784), np.float32)
    H, Y, dW, dV = X @ W, X.copy(), W.copy(), V.copy()

    def bare():
        for a, b, out in ((X, W, H), (H, V, Y), (H.T, Y, dV), (Y, V.T, H), (X.T, H, dW)):
            np.matmul(a, b, out=out)

    def ours(objective):
        with one_blas_thread():  # as in a fit, which starts its threads once
            return seconds(lambda: objective(batches), 9)

    for decoder in ("linear", "logistic"):
        layers = autoencoder(decoder, 3).fit(X).network_
        objective = Objective(
            layers, [Penalty(ALPHA, BETA, RHO), Penalty(ALPHA)], SquaredError(), np.float32
        )
        ratios = [ours(objective) / seconds(bare, 9) for _ in range(21)]
        print(f"loss and gradient, {decoder} decoder: {np.median(ratios):.2f}× its products")


def against_reference():
    X = mnist()[0][:5000].astype(np.float64)
    for decoder in ("linear", "logistic"):
        start = time.perf_counter()
        result = reference.fit_autoencoder(X, 100, decoder, ALPHA, BETA, RHO, 100)
        theirs, model = time.perf_counter() - start, autoencoder(decoder, 100)
        ours = seconds(lambda m=model: m.fit(X), 2)
        print(
            f"100 iterations, {decoder} decoder: "
            f"{ours:.1f} s to {reference.loss_of(model, X):.2f}, "
            f"reference {theirs:.1f} s to {result.fun:.2f}: {theirs / ours:.1f}×; "
            f"to that loss: {theirs / time_to_reach(result.fun, X, decoder)[0]:.0f}×"
        )


def race(peer, X, y, X_test, y_test):
    """Fit both with three seeds, and print the median times and the mean scores."""
    models, found = (StackedAutoencoderClassifier(), peer), []
    for seed in range(3):
        for model in models:
            spent = seconds(lambda m=model, s=seed: m.set_params(random_state=s).fit(X, y), 1)
            found.append((spent, balanced_accuracy_score(y_test, model.predict(X_test))))
    times, scores = np.reshape(found, (3, 2, 2)).T
    (a, b), (ours, theirs) = np.median(times, axis=1), scores.mean(axis=1)
    print(
        f"{X.shape}: {a:.2f} s for {ours:.2%}, "
        f"MLPClassifier {b:.2f} s for {theirs:.2%}: {b / a:.2f}×"
    )
    return models


def classifier():
    corpus, fold = speech("ravdess")
    X, y, test = AcousticFeatures().fit_transform(corpus.paths), corpus.labels, fold == fold[0]
    X = StandardScaler().fit(X[~test]).transform(X)  # which only the peer needs
    models = race(MLPClassifier((100, 50)), X[~test], y[~test], X[test], y[test])
    a, b = (1e6 * seconds(lambda m=model: m.predict_proba(X[:1]), 2000) for model in models)
    print(f"predict_proba on one row: {a:.0f} µs, MLPClassifier {b:.0f} µs: {b / a:.2f}×")


def digits():
    race(MLPClassifier((100, 50), early_stopping=True), *mnist())


def features():
    """CPU time on one core for EMO-DB's wav files, then wall time on two for nEMO's FLAC files."""
    import opensmile

    paths = speech("emodb")[0].paths[::10]
    ours = AcousticFeatures(cache=False).fit(paths)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)
    works = (
        lambda: ours.transform(paths),
        lambda: [smile.process_signal(*soundfile.read(x, dtype="float32")) for x in paths],
    )
    with threadpool_limits(1):
        times = [[seconds(work, 1, time.process_time) for work in works] for _ in range(4)]
    a, b = 1000 * np.median(times[1:], axis=0) / len(paths)
    print(f"CPU time a clip: {a:.0f} ms, eGeMAPS {b:.0f} ms: {b / a:.1f}×")
    if "nemo" not in CORPORA:
        return

    paths = speech("nemo")[0].paths
    ours = AcousticFeatures(cache=False, n_jobs=2).fit(paths)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=2, multiprocessing=True)
    works = (lambda: ours.transform(paths), lambda: smile.process_files([*map(str, paths)]))
    times = [[seconds(work, 1) for work in works] for _ in range(3)]
    (a, b), first = np.median(times, axis=0), times[0][0]
    print(
        f"{len(paths)} FLAC files, two workers each: {a:.1f} s, eGeMAPS {b:.1f} s: {b / a:.1f}×; "
        f"{b / first:.1f}× in the first call, which starts our workers"
    )


def search():
    corpus, times = speech("emodb")[0], []
    grid = {
        "classifier__sparsity_proportion": [0.1, 0.3],
        "classifier__sparsity_weight": [0.1, 1, 3],
    }
    for n_jobs in (1, 2):
        with tempfile.TemporaryDirectory() as os.environ["SKAE_CACHE_DIR"]:
            found = GridSearchCV(make_speech_model(), grid, cv=GroupKFold(5), n_jobs=n_jobs)
            start = time.perf_counter()
            found.fit(corpus.paths, corpus.labels, groups=corpus.speakers)
            times.append(time.perf_counter() - start)
    print(
        f"30 fits from an empty cache: {times[0]:.0f} s, "
        f"with two jobs {times[1]:.0f} s: {times[0] / times[1]:.2f}×"
    )


def rows():
    """`evaluate` on a synthetic table, around a model that takes next to no time."""

    def time_for(n):
        rng = np.random.default_rng(0)
        y, speakers = rng.integers(4, size=n), rng.integers(40, size=n)
        X = rng.normal(size=(n, 88)) + rng.normal(0, 0.2, (4, 88))[y]
        return seconds(lambda: evaluate(GaussianNB(), X, y, speakers=speakers))

    few, many = time_for(2000), time_for(20_000)
    print(f"2,000 rows: {few:.1f} s, 20,000 rows: {many:.1f} s, {many / few:.1f} times as long")


if __name__ == "__main__":
    parts = {
        x.__name__.removeprefix("against_"): x
        for x in (classifier, digits, torch, products, against_reference, features, search, rows)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
