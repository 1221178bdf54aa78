"""Accuracy on MNIST's test set.

python examples/benchmarks/mnist.py defaults    the classifier as it comes
python examples/benchmarks/mnist.py ufldl       the UFLDL tutorial's recipe
python examples/benchmarks/mnist.py denoising   settings chosen on the last 10,000 training rows
python examples/benchmarks/mnist.py few-labels  what pretraining on unlabelled rows adds
"""

import sys

import numpy as np
from data import mnist

from skae import SparseAutoencoder, StackedAutoencoder, StackedAutoencoderClassifier

X, y, X_test, y_test = mnist()
PIXELS = {"scaling": None, "decoder_activation": "logistic", "random_state": 0}
UFLDL = {"sparsity_proportion": 0.1, "sparsity_weight": 3, "alpha": 3e-3, **PIXELS}


def defaults() -> None:
    model = StackedAutoencoderClassifier(random_state=0).fit(X, y)
    print(f"the defaults: {model.score(X_test, y_test):.2%}")


def ufldl() -> None:
    stack = StackedAutoencoder((200, 200), bottleneck=False, max_iter=400, **UFLDL).fit(X)
    for name, n_iter in (("before", 0), ("after", 400)):
        model = StackedAutoencoderClassifier(
            pretrained=stack,
            fine_tune_iter=n_iter,
            fine_tune_alpha=(0, 0, 3e-3),
            fine_tune_sparsity=False,
            label_smoothing=0,
            class_weight=None,
        ).fit(X, y)
        print(f"{name} fine-tuning: {model.score(X_test, y_test):.2%}", flush=True)


def denoising() -> None:
    stack = StackedAutoencoder(
        1000,
        bottleneck=False,
        activation="satlin",
        noise=0.3,
        sparsity_proportion=0.03,
        alpha=3e-4,
        max_iter=60,
        **PIXELS,
    ).fit(X[:15_000])
    model = StackedAutoencoderClassifier(
        pretrained=stack, fine_tune_iter=70, fine_tune_alpha=(1e-4, 1e-5), class_weight=None
    ).fit(X, y)
    print(f"1,000 denoising units: {model.score(X_test, y_test):.2%}")


def few_labels() -> None:
    autoencoder = SparseAutoencoder(200, max_iter=60, **UFLDL).fit(X)
    models = {
        "pretrained": StackedAutoencoderClassifier(pretrained=autoencoder),
        "pretrained, the network alone": StackedAutoencoderClassifier(
            pretrained=autoencoder, guidance=0, random_state=0
        ),
        "not pretrained": StackedAutoencoderClassifier(200, max_iter=0, **UFLDL),
        "not pretrained, default sparsity": StackedAutoencoderClassifier(200, max_iter=0, **PIXELS),
    }
    for n_labels in (100, 1000):
        draws = [_draw(n_labels, np.random.default_rng(seed)) for seed in range(5)]
        for name, model in models.items():
            scores = [model.fit(X[rows], y[rows]).score(X_test, y_test) for rows in draws]
            print(f"{n_labels} labels, {name}: {np.mean(scores):.1%}", flush=True)


def _draw(n_labels: int, rng: np.random.Generator) -> np.ndarray:
    by_digit = [np.flatnonzero(y == digit) for digit in range(10)]
    return np.concatenate([rng.choice(rows, n_labels // 10, replace=False) for rows in by_digit])


if __name__ == "__main__":
    parts = (defaults, ufldl, denoising, few_labels)
    {part.__name__.replace("_", "-"): part for part in parts}[sys.argv[1]]()
