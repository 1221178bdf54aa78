"""How two groups differ, measure by measure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from skae.plotting._display import BLUE, GREY, ORANGE, Display, literal

_DISCOVERY = 0.05
#: The prefix of each kind of effect's columns, its name, its colour and its marker.
_KINDS = ("", "as measured", BLUE, "o"), ("adjusted_", "adjusted", ORANGE, "s")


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
        kinds = [_KINDS[0], *(x for x in _KINDS[1:] if table.filter([f"{x[0]}low"]).count().any())]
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
