"""What a fitted network is like: its layers, weights, losses and activations."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skae._utils.composition import names_after, steps_of, transform_through
from skae._utils.parameters import per_layer
from skae._utils.typing import Array, Matrix
from skae.audio import LogMelPatch
from skae.autoencoders import History, NetworkEstimator
from skae.plotting._display import BLUE, GREY, ORANGE, SKY, Display, literal

_MOST_UNITS = 9
_MOST_FEATURES = 25
_LOSS_LINES = {
    "total": ("black", "-"),
    "error": (BLUE, "--"),
    "weight_decay": (ORANGE, "-."),
    "sparsity": (GREY, ":"),
    "validation": (SKY, "-"),
}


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
        network, _ = _split_network(estimator)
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
            if size > _MOST_UNITS:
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


@dataclass(eq=False)
class WeightsDisplay(Display):
    """The first layer's weights: a tile for each unit, or a row for each of the main features.

    Tiles show what each unit looks for in an image, as MATLAB's ``plotWeights`` does. Weights
    show what the network was taught, not what it needs for new speakers.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        On the scaled inputs.
    image_shape : tuple of int, optional
        Height and width of an input, if it is an image.
    feature_names : sequence of str, optional
        Used if it is not.
    origin : {"upper", "lower"}, default="upper"
        Where an image's first row goes.

    See Also
    --------
    ImportanceDisplay : What the predictions for unheard speakers depend on.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skae import SparseAutoencoder
    >>> from skae.plotting import WeightsDisplay
    >>> model = SparseAutoencoder(16, random_state=0).fit(load_digits().data)
    >>> WeightsDisplay.from_estimator(model, image_shape=(8, 8)).weights.shape
    (16, 64)
    """

    weights: Array
    image_shape: tuple[int, int] | None = None
    feature_names: Sequence[str] | None = None
    origin: str = "upper"

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        image_shape: tuple[int, int] | None = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted network's first layer.

        Parameters
        ----------
        estimator : estimator
            A fitted network, or a pipeline that ends in one.
        image_shape : tuple of int, optional
            Draws tiles. None is needed where the network takes the image of a ``LogMelPatch``.
        feature_names : sequence of str, optional
            By default, those that the estimator or the pipeline knows.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        network, before = _split_network(estimator)
        first = network.network_[0]
        weights, origin = first.weights.T[: first.n_units, : network.n_features_in_], "upper"
        if feature_names is None:
            feature_names = getattr(network, "feature_names_in_", None)
        if feature_names is None:
            feature_names = names_after(before, weights)
        if shape := _patch_shape(list(feature_names)):
            image_shape, origin = image_shape or shape, "lower"
        return cls(weights, image_shape, feature_names, origin).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        n_rows = min(_MOST_FEATURES, self.weights.shape[1])
        return (6, 6) if self.image_shape else (8, 1.2 + 0.19 * n_rows)

    def _draw(self, ax: Axes) -> None:
        if self.image_shape:
            self._draw_tiles(ax, *self.image_shape)
        else:
            self._draw_rows(ax)

    def _draw_tiles(self, ax: Axes, height: int, width: int) -> None:
        n_units, n_features = self.weights.shape
        if height * width != n_features:
            raise ValueError(f"image_shape {self.image_shape} does not hold {n_features} inputs.")
        across = math.ceil(math.sqrt(n_units))
        sheet = np.full(
            (-(-n_units // across) * (height + 1) - 1, across * (width + 1) - 1), np.nan
        )
        for unit, weights in enumerate(self.weights):
            top, left = unit // across * (height + 1), unit % across * (width + 1)
            tile = weights.reshape(height, width)[:: -1 if self.origin == "lower" else 1]
            sheet[top : top + height, left : left + width] = tile / (np.abs(tile).max() or 1)
        ax.imshow(sheet, cmap="gray", vmin=-1, vmax=1, interpolation="none")
        ax.set_axis_off()

    def _draw_rows(self, ax: Axes) -> None:
        rows = np.argsort(-np.linalg.norm(self.weights, axis=0))[:_MOST_FEATURES]
        shown = self.weights[:, rows].T
        # Units that do alike stand together.
        shown = shown[:, np.argsort(np.linalg.svd(shown, full_matrices=False)[2][0])]
        limit = np.abs(shown).max() or 1
        image = ax.imshow(
            shown, cmap="PuOr_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
        )
        names = self.feature_names
        labels = [f"x{row}" if names is None else literal(names[row]) for row in rows]
        ax.set_yticks(range(len(rows)), labels, fontsize=8)
        ax.set(xticks=[], xlabel="Hidden units")
        ax.figure.colorbar(image, ax=ax, label="Weight")


def _patch_shape(names: list[str]) -> tuple[int, int] | None:
    """The shape of a `LogMelPatch`, if these are its features and no others, in their order."""
    if not (last := re.fullmatch(r"mel\d+of(\d+)\.frame\d+of(\d+)", str(names[-1]))):
        return None
    n_mels, n_frames = map(int, last.groups())
    whole = LogMelPatch(n_mels, n_frames).fit(["any"]).get_feature_names_out()
    return (n_mels, n_frames) if names == list(whole) else None


@dataclass(eq=False)
class LossDisplay(Display):
    """The loss and its terms, with a panel for each phase of training.

    A total that still falls at the end of a panel means that more iterations would change the
    model.

    Parameters
    ----------
    phases : mapping of str to history
        As a stack's `loss_history_`.

    See Also
    --------
    ActivationDisplay : Whether the units reached their target of sparsity.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import StackedAutoencoderClassifier
    >>> from skae.plotting import LossDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> model = StackedAutoencoderClassifier(random_state=0).fit(X, y)
    >>> list(LossDisplay.from_estimator(model).phases)
    ['layer 1', 'layer 2', 'output layer', 'fine-tuning']
    """

    phases: Mapping[str, History]

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw how a network was trained.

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
        history = _split_network(estimator)[0].loss_history_
        if not history:
            raise ValueError("The estimator has no history, since it was not trained here.")
        return cls({"training": history} if "total" in history else history).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        return max(5.5, 2.3 * len(self.phases)), 3

    def _draw(self, ax: Axes) -> None:
        ax.set_axis_off()
        lines, width = {}, 1 / len(self.phases)
        for index, (phase, history) in enumerate(self.phases.items()):
            panel = ax.inset_axes((index * width, 0, width * 0.7, 0.74), yscale="log")
            for term, values in history.items():
                if values.any():
                    colour, style = _LOSS_LINES[term]
                    (lines[term],) = panel.plot(values, color=colour, linestyle=style)
            low, high = panel.get_ylim()
            panel.set_ylim(min(max(low, history["total"].min() / 1000), high / 100), 1.5 * high)
            panel.set(xlabel="Iteration", ylabel="" if index else "Loss")
            panel.set_title(phase.capitalize(), fontsize=10)
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
            panel.spines[["top", "right"]].set_visible(False)
        names = [term.replace("_", " ") for term in lines]
        ax.legend(lines.values(), names, loc="upper center", ncols=len(lines), frameon=False)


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
        network, before = _split_network(estimator)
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


def _split_network(estimator: BaseEstimator) -> tuple[NetworkEstimator, list[BaseEstimator]]:
    """A fitted network, and the steps before it if it ends a pipeline or a search."""
    *before, network = steps_of(estimator)
    if not isinstance(network, NetworkEstimator):
        raise TypeError(
            "estimator must be one of skae's networks, or a pipeline that ends in one; got "
            f"{type(network).__name__}."
        )
    check_is_fitted(network)
    return network, before
