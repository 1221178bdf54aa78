"""Mean activations against their target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from skae._utils.composition import transform_through
from skae._utils.parameters import per_layer
from skae._utils.typing import Array, Matrix
from skae.plotting._display import BLUE, ORANGE, Display, split_network


@dataclass(eq=False)
class ActivationDisplay(Display):
    """Each hidden unit's mean activation, sorted within its layer, and the layer's target.

    Use it to see whether the sparsity penalty took hold. Units near 0 or 1 throughout are dead.

    Parameters
    ----------
    means : sequence of ndarray
        For each layer, its units' mean activations.
    targets : sequence of float
        For each layer, its `sparsity_proportion`.

    See Also
    --------
    LossDisplay : The sparsity penalty over the course of training.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import StackedAutoencoderClassifier
    >>> from skae.plotting import ActivationDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> model = StackedAutoencoderClassifier(random_state=0).fit(X, y)
    >>> display = ActivationDisplay.from_estimator(model, X)
    >>> display.targets, round(float(display.means[0].mean()), 1)
    ([0.3, 0.3], 0.3)
    """

    means: Sequence[Array]
    targets: Sequence[float]

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, X: Matrix, *, ax: Axes | None = None) -> Self:
        """Draw how active a network's units are on some data.

        Parameters
        ----------
        estimator : estimator
            A fitted network, or a pipeline that ends in one.
        X : array-like or sequence
            What the estimator takes.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        network, before = split_network(estimator)
        X, depth = transform_through(before, X), network.n_encoders_
        if getattr(network, "pretrained", None) is None:
            targets = per_layer("sparsity_proportion", network.sparsity_proportion, depth)
        else:
            targets = [autoencoder.sparsity_proportion for autoencoder in network.autoencoders_]
        n_sparse = depth - getattr(network, "bottleneck_", False)
        means = [network.encode(X, layer).mean(axis=0) for layer in range(n_sparse)]
        return cls(means, targets[:n_sparse]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        for layer, (means, target) in enumerate(zip(self.means, self.targets, strict=True)):
            across = layer + np.linspace(-0.4, 0.4, len(means))
            ax.hlines(target, layer - 0.45, layer + 0.45, ORANGE, "--", label="target", linewidth=2)
            ax.plot(across, np.sort(means), ".", color=BLUE, markersize=4, label="unit")
        highest = max([*self.targets, *(means.max() for means in self.means)], default=1)
        ax.set_xticks(range(len(self.means)), [f"Layer {n + 1}" for n in range(len(self.means))])
        ax.set(ylabel="Mean activation", ylim=(0, min(1.05, 1.5 * highest)))
        handles, labels = ax.get_legend_handles_labels()
        ax.legend(handles[:2], labels[:2], frameon=False, ncols=2, loc="upper left")
