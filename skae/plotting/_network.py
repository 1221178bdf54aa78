"""The network diagram."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.base import BaseEstimator

from skae.plotting._display import BLUE, GREY, ORANGE, Display, split_network

_MOST_DRAWN = 9


@dataclass(eq=False)
class NetworkDisplay(Display):
    """A diagram of a network's layers, with the size and the activation of each.

    It is meant for a paper or a talk, as MATLAB's ``view`` is. Wide layers are drawn shortened.

    Parameters
    ----------
    sizes : sequence of int
        Units in each layer, from the input on.
    names : sequence of str
        What to write under each.

    See Also
    --------
    WeightsDisplay : What the first layer has learnt.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import StackedAutoencoderClassifier
    >>> from skae.plotting import NetworkDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> model = StackedAutoencoderClassifier(random_state=0).fit(X, y)
    >>> NetworkDisplay.from_estimator(model).sizes
    [4, 100, 50, 3]
    """

    sizes: Sequence[int]
    names: Sequence[str]

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw a fitted network.

        Parameters
        ----------
        estimator : estimator
            A fitted network, or a pipeline that ends in one.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        network, _ = split_network(estimator)
        names = [
            f"{'encoder' if index < network.n_encoders_ else 'decoder'}\n{layer.activation}"
            + (f"\n+ {layer.n_linear} linear" if layer.n_linear else "")
            for index, layer in enumerate(network.network_)
        ]
        if not hasattr(network, "inverse_transform"):
            names[-1] = "output\nsoftmax" if hasattr(network, "classes_") else "output\nlinear"
        sizes = [layer.n_units for layer in network.network_]
        return cls([network.n_features_in_, *sizes], ["input", *names]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        columns = []
        for x, (size, name) in enumerate(zip(self.sizes, self.names, strict=True)):
            heights = np.arange(size) - (size - 1) / 2
            if size > _MOST_DRAWN:
                half = np.arange(1, 3 + round(2 * np.log(size) / np.log(max(self.sizes))))
                heights = np.concatenate([-half, half])
                ax.scatter([x] * 3, [-0.25, 0, 0.25], s=4, color=GREY, zorder=3)
            colour = GREY if x == 0 else ORANGE if x == len(self.sizes) - 1 else BLUE
            ax.scatter([x] * len(heights), heights, s=130, color=colour, edgecolor="w", zorder=3)
            ax.text(x, 4.9, f"{size:,}", ha="center", weight="bold")
            ax.text(x, -4.8, name, ha="center", va="top")
            columns.append([(x, height) for height in heights])
        links = [(a, b) for left, right in pairwise(columns) for a in left for b in right]
        ax.add_collection(LineCollection(links, colors="0.8", linewidths=0.5))
        ax.set(xlim=(-0.4, len(self.sizes) - 0.6), ylim=(-6.4, 5.8))
        ax.set_axis_off()
