"""Predictions against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix
from sklearn.utils.multiclass import unique_labels

from skae._utils.typing import Array
from skae.plotting._display import BLUE, GREY, ORANGE, SKY, Display, literal

_MOST_VECTOR_DOTS = 3000


@dataclass(eq=False)
class ConfusionDisplay(Display):
    """Counts of hits and misses, with precision, recall and accuracy in the margins.

    As in MATLAB's ``plotconfusion``, rows are predictions and columns true labels. Hits are blue
    and bold, and misses orange, both deeper as they take more of their column.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_classes)
        By true label, then by prediction, as scikit-learn gives them.
    classes : sequence
        The labels.

    See Also
    --------
    SpeakerScoreDisplay : The same predictions, speaker by speaker.
    sklearn.metrics.ConfusionMatrixDisplay : The counts alone, with true labels in rows.

    Examples
    --------
    >>> from skae.plotting import ConfusionDisplay
    >>> ConfusionDisplay.from_predictions(["a", "a", "b"], ["a", "b", "b"]).counts.tolist()
    [[1, 1], [0, 1]]
    """

    counts: Array
    classes: Sequence[object]

    @classmethod
    def from_predictions(
        cls, y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None
    ) -> Self:
        """Draw the matrix of some predictions.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            True and predicted labels.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        return cls(confusion_matrix(y_true, y_pred), unique_labels(y_true, y_pred)).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        side = min(14, max(3.6, 1.9 + 0.5 * len(self.classes)))
        return side, side

    def _draw(self, ax: Axes) -> None:
        counts, size = self.counts.T, len(self.classes)
        hits = np.eye(size, dtype=bool)
        depth = np.sqrt(counts / counts.sum(axis=0).clip(1))[..., None]
        colours = np.full((size + 1, size + 1, 3), 0.93)
        colours[:-1, :-1] = 1 - depth * (1 - np.where(hits[..., None], to_rgb(SKY), to_rgb(ORANGE)))
        colours[-1, -1] = 0.82
        edges = np.arange(size + 2) - 0.5
        ax.pcolormesh(edges, edges, colours, edgecolors="white", linewidth=0.8)

        def write(row: int, column: int, text: str, bold: bool = False) -> None:
            weight = "bold" if bold else "normal"
            ax.text(column, row, text, ha="center", va="center", fontsize=9, weight=weight)

        for (row, column), count in np.ndenumerate(counts):
            write(row, column, str(count), bold=row == column)
        for index, right in enumerate(counts[hits]):
            write(index, size, _share(right, counts[index].sum()))
            write(size, index, _share(right, counts[:, index].sum()))
        write(size, size, _share(counts[hits].sum(), counts.sum()), bold=True)

        names = [literal(name) for name in self.classes]
        ax.set_xticks(range(size + 1), [*names, "precision"], rotation=40, ha="right")
        ax.set_yticks(range(size + 1), [*names, "recall"])
        ax.set(xlabel="True label", ylabel="Predicted label", aspect="equal")
        ax.invert_yaxis()
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "–"


@dataclass(eq=False)
class ErrorHistogramDisplay(Display):
    """A histogram of targets minus outputs, in 20 bins, as MATLAB's ``ploterrhist`` draws.

    A good model gives one narrow peak at zero. For probabilities, bars near ±1 are mistakes that
    the model was sure of.

    Parameters
    ----------
    errors : ndarray
        Of any shape.

    See Also
    --------
    RatingsDisplay : Predicted ratings against true ones.

    Examples
    --------
    >>> from skae.plotting import ErrorHistogramDisplay
    >>> display = ErrorHistogramDisplay.from_predictions(["b"], [[0.25, 0.75]], classes=["a", "b"])
    >>> display.errors.tolist()
    [[-0.25, 0.25]]
    """

    errors: Array

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        classes: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the errors of probabilities, ratings or reconstructions.

        Parameters
        ----------
        y_true : array-like
            Labels if there are `classes`; else numbers of the same shape as `y_pred`.
        y_pred : array-like
            A probability for each class, or the predicted numbers.
        classes : array-like, optional
            The label of each column of `y_pred`. The target is 1 for the true one, else 0.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        targets, outputs = np.asarray(y_true), np.asarray(y_pred, dtype=float)
        if classes is not None:
            targets = targets[:, None] == np.asarray(classes)
        if targets.shape != outputs.shape:
            raise ValueError(
                f"The targets have shape {targets.shape}, but y_pred has {outputs.shape}. "
                "For probabilities, pass classes."
            )
        return cls(targets - outputs).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.hist(np.ravel(self.errors), bins=20, color=BLUE, edgecolor="white")
        ax.axvline(0, color=GREY, linestyle="--", label="no error")
        ax.set(xlabel="Target − output", ylabel="Count")
        ax.legend(frameon=False)


@dataclass(eq=False)
class RatingsDisplay(Display):
    """A dot for each prediction against its rating, with the line on which they would agree.

    A cloud that is flatter than the line means that the model plays safe, and keeps near the
    mean. The concordance correlation counts that against it, and Pearson's does not.

    Parameters
    ----------
    ratings, predicted : ndarray of shape (n_samples,)
        The true and the predicted values.

    See Also
    --------
    ErrorHistogramDisplay : The differences between the two.

    Examples
    --------
    >>> from skae.plotting import RatingsDisplay
    >>> RatingsDisplay.from_predictions([1, 2, 3], [1.5, 2.0, 2.5]).ax_.get_xlabel()
    'True rating'
    """

    ratings: Array
    predicted: Array
    size = 3.9, 3.9

    @classmethod
    def from_predictions(
        cls, y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None
    ) -> Self:
        """Draw some predictions.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            True and predicted ratings.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        return cls(np.asarray(y_true, float), np.asarray(y_pred, float)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        count, both = len(self.ratings), np.concatenate([self.ratings, self.predicted])
        ends = [both.min(), both.max()]
        ax.plot(ends, ends, "--", color=GREY, linewidth=1)
        ax.plot(
            self.ratings,
            self.predicted,
            "o",
            color=BLUE,
            markersize=4,
            markeredgewidth=0,
            alpha=float(np.clip(8 / np.sqrt(count), 0.1, 0.9)),
            rasterized=count > _MOST_VECTOR_DOTS,
        )
        ax.set(xlabel="True rating", ylabel="Predicted rating", aspect="equal")
