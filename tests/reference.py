"""The losses as a textbook gives them: float64, no buffers, and nothing shared with skae."""

import numpy as np
from scipy.optimize import minimize

FUNCTIONS = {
    "logistic": (lambda z: 1 / (1 + np.exp(-z)), lambda a: a * (1 - a)),
    "satlin": (lambda z: np.clip(z, 0, 1), lambda a: 1.0 * ((a > 0) & (a < 1))),
    "linear": (lambda z: z, lambda a: 1.0),
}


def loss_and_gradient(theta, sizes, names, X, T, alpha, beta, rho, weights=None, softmax=False):
    """`theta` is each layer's weights (inputs × units), then its bias. Hidden layers are sparse."""
    w = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    Ws, A, start = [], [X], 0
    for n_in, n_out, name in zip(sizes, sizes[1:], names, strict=False):
        W = theta[start : start + n_in * n_out].reshape(n_in, n_out)
        start += W.size + n_out
        A.append(FUNCTIONS[name][0](A[-1] @ W + theta[start - n_out : start]))
        Ws.append(W)

    if softmax:
        P = np.exp(A[-1]) / np.exp(A[-1]).sum(axis=1, keepdims=True)
        loss, delta = -w @ (T * np.log(P)).sum(axis=1), w[:, None] * (P - T)
    else:
        loss, delta = w @ ((A[-1] - T) ** 2).sum(axis=1) / 2, w[:, None] * (A[-1] - T)

    gradient = []
    for i in reversed(range(len(Ws))):
        if i < len(Ws) - 1:
            mean = np.clip(w @ A[i + 1], 1e-6, 1 - 1e-6)
            loss += beta * np.sum(
                rho * np.log(rho / mean) + (1 - rho) * np.log((1 - rho) / (1 - mean))
            )
            delta = delta + beta * np.outer(w, (1 - rho) / (1 - mean) - rho / mean)
        delta = delta * FUNCTIONS[names[i]][1](A[i + 1])
        loss += alpha / 2 * np.sum(Ws[i] ** 2)
        gradient = [(A[i].T @ delta + alpha * Ws[i]).ravel(), delta.sum(axis=0), *gradient]
        if i:
            delta = delta @ Ws[i].T
    return loss, np.concatenate(gradient)


def random_start(n_features, n_hidden, seed=0):
    rng, bound = np.random.default_rng(seed), np.sqrt(6 / (n_features + n_hidden + 1))
    encoder, decoder = rng.uniform(-bound, bound, (2, n_features * n_hidden))
    return np.concatenate([encoder, np.zeros(n_hidden), decoder, np.zeros(n_features)])


def fit_autoencoder(X, n_hidden, decoder, alpha, beta, rho, max_iter):
    """Return SciPy's result, from the usual random start."""
    sizes = X.shape[1], n_hidden, X.shape[1]
    return minimize(
        loss_and_gradient,
        random_start(X.shape[1], n_hidden),
        args=(sizes, ("logistic", decoder), X, X, alpha, beta, rho),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_iter, "ftol": 0, "gtol": 1e-9},
    )


def loss_of(model, X):
    """The loss of a fitted SparseAutoencoder's weights on scaled data."""
    parts = [part.ravel() for layer in model.network_ for part in (layer.weights, layer.bias)]
    beta = model.sparsity_weight
    if beta == "auto":
        beta = 2 * X.var(axis=0).sum() / (model.n_components * model.sparsity_proportion)
    return loss_and_gradient(
        np.concatenate(parts),
        (X.shape[1], model.n_components, X.shape[1]),
        (model.activation, model.decoder_activation),
        *(X, X, model.alpha, beta, model.sparsity_proportion),
    )[0]
