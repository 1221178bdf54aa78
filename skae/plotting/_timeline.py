"""Labels and their probabilities over the course of a recording."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from skae._utils.tables import probabilities_of
from skae._utils.typing import Array
from skae.plotting._display import BLUE, GREY, ORANGE, Display, literal

_PALE = "#BBBBBB"
_LANE = 0.85
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400)


@dataclass(eq=False)
class TimelineDisplay(Display):
    """What a model made of each turn or window of one recording.

    Each label has a lane. A stretch has a bar in every lane, as high as that label's probability,
    and the bar of the predicted label is blue. So a confident run stands out from a doubtful
    one. Stretches that got no label are marked in a lane of their own. Ratings have no
    probabilities, and are drawn at their values.

    Parameters
    ----------
    table : DataFrame
        From :func:`skae.speech.label_recordings`, for one recording.

    See Also
    --------
    skae.datasets.write_annotations : See the same beside the sound, in Praat, ELAN or Audacity.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.plotting import TimelineDisplay
    >>> table = pd.DataFrame({"start": [1, 5], "end": [4, 7], "predicted": ["sad", "happy"]})
    >>> table = table.assign(p_happy=[0.2, 0.9], p_sad=[0.8, 0.1])
    >>> display = TimelineDisplay.from_predictions(table)
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['happy', 'sad']
    """

    table: pd.DataFrame

    @classmethod
    def from_predictions(cls, table: pd.DataFrame, *, ax: Axes | None = None) -> Self:
        """Draw the labels of one recording.

        Parameters
        ----------
        table : DataFrame
            From :func:`skae.speech.label_recordings`, with turns, windows or segments.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        self
            The display, drawn.
        """
        if table.empty or not {"start", "end", "predicted"} <= set(table):
            raise ValueError("The table needs rows, and the columns start, end and predicted.")
        if "path" in table and (n_recordings := table["path"].nunique()) > 1:
            raise ValueError(f"The table has {n_recordings} recordings; select the rows of one.")
        return cls(table).plot(ax)

    def _shares(self) -> pd.DataFrame:
        """A column for each label. A model without probabilities counts as certain."""
        shares = probabilities_of(self.table)[0].rename(columns=lambda name: name[2:])
        if shares.size or self.table["predicted"].dtype.kind == "f":
            return shares
        return pd.get_dummies(self.table["predicted"], dtype=float).rename(columns=str)

    @property
    def size(self) -> tuple[float, float]:
        return 9.0, 1.4 + 0.4 * max(self._shares().shape[1], 4)

    def _draw(self, ax: Axes) -> None:
        times, predicted = self.table[["start", "end"]].to_numpy(float), self.table["predicted"]
        # Windows with a hop would hide each other, so they part in the middle of what they share.
        overlaps = (times[1:, 0] < times[:-1, 1]) & (times[1:] > times[:-1]).all(axis=1)
        times, middles = times.copy(), (times[1:, 0] + times[:-1, 1])[overlaps] / 2
        times[1:, 0][overlaps] = times[:-1, 1][overlaps] = middles
        if (shares := self._shares()).size:
            self._draw_lanes(ax, times, shares)
        else:
            ax.hlines(predicted, *times.T, color=BLUE, linewidth=3)
            ax.set_ylabel("Predicted")
        end = 1.01 * times.max()
        step = next((step for step in _STEPS if end / step <= 10), None)
        ax.xaxis.set_major_locator(MultipleLocator(step) if step else MaxNLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x // 60:.0f}:{x % 60:02.0f}"))
        ax.set(xlim=(0, end), xlabel="Time (min:s)")

    def _draw_lanes(self, ax: Axes, times: Array, shares: pd.DataFrame) -> None:
        is_labelled = self.table["predicted"].notna().to_numpy()
        winners = self.table["predicted"].map(str).to_numpy()
        heights = shares.fillna(0).to_numpy() * is_labelled[:, None]
        floors = np.broadcast_to(-np.arange(shares.shape[1]), heights.shape)
        rows = np.broadcast_to(np.arange(len(times))[:, None], heights.shape)
        won = winners[:, None] == shares.columns.to_numpy()
        for chosen, colour, name in ((~won, _PALE, "other labels"), (won, BLUE, "predicted")):
            _bars(ax, times[rows[chosen]], floors[chosen], heights[chosen], colour, name)
        names = [literal(name) for name in shares]
        if not is_labelled.all():
            n_left = int((~is_labelled).sum())
            _bars(
                ax, times[~is_labelled], np.full(n_left, -len(names)), np.full(n_left, 0.3), ORANGE
            )
            names.append("(no label)")
        lanes = -np.arange(len(names))
        ax.hlines(lanes, 0, 1, _PALE, linewidth=0.5, transform=ax.get_yaxis_transform())
        ax.set_yticks(lanes + _LANE / 2, names)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.set_ylim(lanes[-1] - 0.1, 1)
        ax.set_title("Height: probability, from 0 to 1", loc="right", color=GREY, size="medium")
        ax.legend(
            frameon=False,
            ncols=2,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            reverse=True,
            borderpad=0,
        )


def _bars(
    ax: Axes, times: Array, floors: Array, heights: Array, colour: str, name: str = ""
) -> None:
    """One collection, since an hour of windows has thousands of bars."""
    tops = floors + _LANE * heights
    corners = np.stack([times[:, [0, 0, 1, 1]], np.column_stack([floors, tops, tops, floors])], -1)
    bars = PolyCollection(list(corners), facecolors=colour, linewidths=0, label=name)
    bars.set_snap(False)  # or a bar narrower than a pixel would vanish
    ax.add_collection(bars)
