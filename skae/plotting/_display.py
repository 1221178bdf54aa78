"""What the displays share."""

from typing import Self

from matplotlib.axes import Axes

# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
BLUE, ORANGE, SKY, GREY = "#0072B2", "#E69F00", "#56B4E9", "#555555"


class Display:
    """Holds what is to be drawn; `plot` draws it."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        self
            With `ax_` and `figure_` set.
        """
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=self.size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @property
    def size(self) -> tuple[float, float]:
        """The width and height, in inches, of a figure that suits it."""
        return 6.4, 3.4

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def literal(text: object) -> str:
    """A user's text, with no part of it taken for mathematics."""
    return str(text).replace("$", r"\$")
