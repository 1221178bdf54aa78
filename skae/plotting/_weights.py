"""What the first layer looks for."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from skae._utils.composition import names_after
from skae._utils.typing import Array
from skae.audio import LogMelPatch
from skae.plotting._display import Display, literal, split_network

_MOST_FEATURES = 25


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
        network, before = split_network(estimator)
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
        ax.imshow(sheet, cmap="gray", vmin=-1, vmax=1, interpolation="nearest")
        ax.set_axis_off()

    def _draw_rows(self, ax: Axes) -> None:
        rows = np.argsort(-np.linalg.norm(self.weights, axis=0))[:_MOST_FEATURES]
        shown = self.weights[:, rows].T
        # Units that do alike stand together.
        shown = shown[:, np.argsort(np.linalg.svd(shown, full_matrices=False)[2][0])]
        limit = np.abs(shown).max() or 1
        image = ax.imshow(
            shown, cmap="PuOr_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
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
