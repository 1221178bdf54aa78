"""What an evaluation found: by speaker, by family of features, and by group."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.metrics import auc

from skae._utils.typing import Array
from skae.evaluation import Evaluation, SpeakerDecisions
from skae.plotting._display import BLUE, GREY, ORANGE, SKY, Display, literal

_MOST_SPEAKERS_NAMED = 60
_ROC_LINES = [(BLUE, "-"), (ORANGE, "--"), ("black", "-."), (SKY, "-"), (BLUE, ":"), (ORANGE, "-")]
_DISCOVERY = 0.05
#: The prefix of each kind of effect's columns, its name, its colour and its marker.
_EFFECTS = ("", "as measured", BLUE, "o"), ("adjusted_", "adjusted", ORANGE, "s")


@dataclass(eq=False)
class SpeakerScoreDisplay(Display):
    """Each speaker's score, beside the overall score and chance.

    Use it to see whether the model works for everyone, or the score is a mean of speakers for
    whom it works and speakers for whom it does not.

    Parameters
    ----------
    scores : Series
        UAR by speaker, as a fraction.
    overall : float
        The UAR of all clips.
    chance : float
        The UAR of guessing.

    See Also
    --------
    ConfusionDisplay : The same predictions, label by label.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.plotting import SpeakerScoreDisplay
    >>> display = SpeakerScoreDisplay(pd.Series({"A01": 0.8, "A02": 0.6}), 0.7, 0.25).plot()
    >>> [label.get_text() for label in display.ax_.get_xticklabels()]
    ['A02', 'A01']
    """

    scores: pd.Series
    overall: float
    chance: float

    @classmethod
    def from_evaluation(cls, result: Evaluation, *, ax: Axes | None = None) -> Self:
        """Draw the speakers of an evaluation.

        Parameters
        ----------
        result : Evaluation
            From :func:`skae.evaluation.evaluate`, with speakers.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        if result.recall_per_speaker.empty:
            raise ValueError("The result has no speakers.")
        return cls(result.recall_per_speaker, result.uar, result.chance).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        return max(6.4, 0.16 * min(len(self.scores), _MOST_SPEAKERS_NAMED)), 3.4

    def _draw(self, ax: Axes) -> None:
        scores = self.scores.sort_values(kind="stable")
        ax.bar(range(len(scores)), 100 * scores, color=BLUE, width=0.7)
        ax.axhline(100 * self.overall, color=GREY, label="all speakers")
        ax.axhline(100 * self.chance, color=ORANGE, linestyle="--", linewidth=2, label="chance")
        named = scores.index if len(scores) <= _MOST_SPEAKERS_NAMED else []
        ax.set_xticks(range(len(named)), [literal(name) for name in named], rotation=90, fontsize=8)
        ax.set(xlabel="Speaker", ylabel="UAR (%)", ylim=(0, 100))
        ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))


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
    size = 3.9, 3.9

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

    def _draw(self, ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        lines, names = [], []
        for (label, curve), (colour, style) in zip(self.curves.items(), cycle(_ROC_LINES)):
            lines += ax.plot(*curve, color=colour, linestyle=style, linewidth=2)
            names.append(f"{literal(label)} (AUC {auc(*curve):.2f})")
        if self.decision:
            lines += ax.plot(*self.decision, "o", color=ORANGE, markeredgecolor="black")
            names.append("the decision")
        ax.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
        ax.legend(lines, names, frameon=False, loc="lower right")


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """How far the score on unheard speakers falls without each family of features.

    Families stand in for each other, so a short bar means that the model can do without a
    family, not that the family says nothing.

    Parameters
    ----------
    importance : DataFrame
        By family: the "loss", and its interval, "low" and "high".
    metric : {"UAR", "CCC"}, default="UAR"
        The score that was lost.

    See Also
    --------
    WeightsDisplay : The single features that the first layer weighs most.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate
    >>> from skae.plotting import ImportanceDisplay
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = evaluate(GaussianNB(), X, y, speakers=y.index % 10, importance=True)
    >>> ImportanceDisplay.from_evaluation(result).importance.index[0][:5]
    'petal'
    """

    importance: pd.DataFrame
    metric: str = "UAR"

    @classmethod
    def from_evaluation(cls, result: Evaluation, *, ax: Axes | None = None) -> Self:
        """Draw the importance that an evaluation measured.

        Parameters
        ----------
        result : Evaluation
            From :func:`skae.evaluation.evaluate` with ``importance=True``.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        if result.importance is None:
            raise ValueError("The result has no importance: evaluate with importance=True.")
        return cls(result.importance, result.metric).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        return 5.6, 1 + 0.28 * len(self.importance)

    def _draw(self, ax: Axes) -> None:
        in_points = self.metric == "UAR"
        table, rows = self.importance * (100 if in_points else 1), range(len(self.importance))
        ax.barh(rows, table["loss"], color=BLUE, height=0.65)
        ax.hlines(rows, table["low"], table["high"], color="black", linewidth=1)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(rows, [literal(family) for family in table.index])
        ax.set(xlabel=f"{self.metric} lost without it{' (points)' * in_points}")
        ax.invert_yaxis()


@dataclass(eq=False)
class LearningCurveDisplay(Display):
    """The score on unheard speakers, with its interval, as more speakers train the model.

    A curve that still rises on the right says that more speakers would help.

    Parameters
    ----------
    curve : DataFrame
        From :func:`skae.evaluation.learning_curve`.
    chance : float, optional
        The score of guessing, to draw as a line.

    See Also
    --------
    skae.evaluation.learning_curve : Measures the curve.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import learning_curve
    >>> from skae.plotting import LearningCurveDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> curve = learning_curve(GaussianNB(), X, y, speakers=[row % 10 for row in range(150)])
    >>> LearningCurveDisplay(curve, chance=1 / 3).plot().ax_.get_ylabel()
    'UAR (%)'
    """

    curve: pd.DataFrame
    chance: float | None = None
    size = 4.8, 3.4

    def _draw(self, ax: Axes) -> None:
        metric = self.curve.columns[0]
        unit, label = (100, "UAR (%)") if metric == "uar" else (1, metric.upper())
        curve = self.curve * unit
        ax.fill_between(curve.index, curve["low"], curve["high"], color=BLUE, alpha=0.15, lw=0)
        ax.plot(curve.index, curve[metric], "o-", color=BLUE)
        if self.chance is not None:
            ax.axhline(unit * self.chance, color=ORANGE, linestyle="--", lw=2, label="chance")
            ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
        ax.set(xlabel="Training speakers", ylabel=label, xticks=curve.index)


@dataclass(eq=False)
class ForestDisplay(Display):
    """A forest plot: each measure's effect size and its interval, and below it the adjusted one.

    A marker is filled if its false discovery rate is under 5%.

    Parameters
    ----------
    differences : DataFrame
        From :func:`skae.evaluation.compare_groups`: the rows of one pair of groups.

    See Also
    --------
    ImportanceDisplay : What a model makes use of, which need not be what differs most.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.evaluation import compare_groups
    >>> from skae.plotting import ForestDisplay
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> table = compare_groups(X, y, speakers=X.index).query("group == 2 and reference == 1")
    >>> len(ForestDisplay(table).plot().ax_.get_yticks())
    4
    """

    differences: pd.DataFrame

    def __post_init__(self) -> None:
        if (count := len(self.differences[["group", "reference"]].drop_duplicates())) != 1:
            raise ValueError(
                f"differences must be of one pair of groups, but has {count}. Choose its rows by "
                "the columns 'group' and 'reference'."
            )

    @property
    def size(self) -> tuple[float, float]:
        longest = max(len(str(name)) for name in self.differences.index)
        return 4.8 + 0.08 * longest, 1.2 + 0.28 * len(self.differences)

    def _draw(self, ax: Axes) -> None:
        table = self.differences
        kinds = _EFFECTS if table.filter(["adjusted_low"]).count().any() else _EFFECTS[:1]
        keys = []
        for number, (prefix, name, colour, marker) in enumerate(kinds):
            rows = np.arange(len(table)) + 0.32 * (number - (len(kinds) - 1) / 2)
            effect, low, high, q = (table[prefix + x] for x in ("effect", "low", "high", "q_value"))
            ax.hlines(rows, low, high, color=colour, linewidth=1.2)
            faces = np.where(q < _DISCOVERY, colour, "white")
            ax.scatter(effect, rows, 22, faces, marker=marker, edgecolors=colour, zorder=3)
            keys.append(Line2D([], [], color=colour, marker=marker, mfc="white", label=name))
        keys.append(Line2D([], [], color=GREY, marker="o", ls="", label=f"q < {_DISCOVERY}"))
        ax.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(range(len(table)), [literal(name) for name in table.index])
        group, reference = (literal(table[name].iloc[0]) for name in ("group", "reference"))
        ax.set(xlabel=f"Hedges' g: {group} minus {reference}", ylim=(len(table) - 0.4, -0.6))
