"""The ROC curve over speakers."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Self

from matplotlib.axes import Axes
from sklearn.metrics import auc

from skae._utils.typing import Array
from skae.evaluation import Evaluation, SpeakerDecisions
from skae.plotting._display import BLUE, GREY, ORANGE, SKY, Display, literal

_LINES = [(BLUE, "-"), (ORANGE, "--"), ("black", "-."), (SKY, "-"), (BLUE, ":"), (ORANGE, "-")]


@dataclass(eq=False)
class RocDisplay(Display):
    """Sensitivity against false alarms, among speakers who were held out together.

    It shows what a stricter or a more lenient decision would give, and its area is the result's
    AUC. With more than two labels, each has a curve against the rest.

    Parameters
    ----------
    curves : mapping of label to (false alarms, sensitivity)
        Shares of speakers, at each threshold.
    decision : tuple of float, optional
        The same two shares for the decision that was made, which gets a dot.

    See Also
    --------
    skae.evaluation.SpeakerDecisions : The area under the curve, with its interval.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate
    >>> from skae.plotting import RocDisplay
    >>> speakers = np.repeat(np.arange(20), 5)
    >>> y = np.where(speakers < 10, "aphasia", "control")
    >>> X = np.random.default_rng(0).normal(size=(100, 2)) + (speakers < 10)[:, None]
    >>> list(RocDisplay.from_evaluation(evaluate(GaussianNB(), X, y, speakers=speakers)).curves)
    ['aphasia']
    """

    curves: Mapping[object, tuple[Array, Array]]
    decision: tuple[float, float] | None = None

    @classmethod
    def from_evaluation(cls, result: Evaluation, *, ax: Axes | None = None) -> Self:
        """Draw the speakers of an evaluation.

        Parameters
        ----------
        result : Evaluation
            From :func:`skae.evaluation.evaluate`, for a label that is constant per speaker.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        if not isinstance(decided := result.per_speaker, SpeakerDecisions):
            raise ValueError("A ROC curve over speakers needs each speaker to have one class.")
        labels = decided.recall.index if decided.positive is None else [decided.positive]
        curves = {x: decided.curves[x] for x in labels}
        if decided.sensitivity is None or decided.specificity is None:
            return cls(curves).plot(ax)
        return cls(curves, (1 - decided.specificity, decided.sensitivity)).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        return 3.9, 3.9

    def _draw(self, ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        lines, names = [], []
        for (label, curve), (colour, style) in zip(self.curves.items(), cycle(_LINES)):
            lines += ax.plot(*curve, color=colour, linestyle=style, linewidth=2)
            names.append(f"{literal(label)} (AUC {auc(*curve):.2f})")
        if self.decision:
            lines += ax.plot(*self.decision, "o", color=ORANGE, markeredgecolor="black")
            names.append("the decision")
        ax.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
        ax.legend(lines, names, frameon=False, loc="lower right")
