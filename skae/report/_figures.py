"""The report's figures, each drawn once, as vector graphics."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Protocol

import matplotlib
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure as Canvas
from sklearn.pipeline import Pipeline

from skae import plotting
from skae._utils.typing import Matrix
from skae.evaluation import Evaluation, SpeakerDecisions, SpeakerRatings
from skae.report._tables import Pair

#: The section whose figures stand beside their tables.
GROUPS = "How the groups differ"
#: Fits the name of every figure that can be drawn.
FIGURE_NAME = re.compile(
    r"(category-|labels-\d+-)?"
    r"(confusion|roc|speakers|errors|ratings|importance|learning-curve|network|activations|loss"
    r"|weights)|group-differences(-\d+)?"
)


class _Drawn(Protocol):
    @property
    def size(self) -> tuple[float, float]: ...


#: A file's name, a caption, and what draws the figure when it is given `ax`.
_Plan = tuple[str, str, Callable[..., _Drawn]]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str
    #: In CSS pixels.
    width: int


def make_figures(
    result: Evaluation,
    curve: pd.DataFrame | None,
    pairs: list[Pair],
    words: dict[str, str],
    n_jobs: int | None,
) -> dict[str, list[Figure]]:
    """Figures by section. `words` are the study's own for its label and its category."""
    networks = result.networks
    # A worker gets only what it draws.
    result = replace(result, model=None, model_rows=None, networks=[])
    target, category = words["label"], words["category"]
    sections = {f"Predictions of the {target}": ("", _of_predictions(result))}
    if result.category:
        sections[f"Predictions of the {category}"] = "category-", _of_predictions(result.category)
    sections["What the score rests on"] = "", _of_causes(result, curve)
    sections[GROUPS] = "", _of_groups(pairs)
    numbers = count(1)
    for network in networks:
        title, prefix = "The network", ""
        if network.target == "category":
            title, prefix = f"The network for the {category}", "category-"
        elif network.category is not None:
            title = f"The network for the {target} in {network.category}"
            prefix = f"labels-{next(numbers)}-"
        sections[title] = prefix, _of_network(network.pipeline, network.rows)
    plans = [
        (title, prefix + name, caption, draw)
        for title, (prefix, section) in sections.items()
        for name, caption, draw in section
    ]
    drawn = Parallel(n_jobs, max_nbytes=None)(delayed(_render)(*plan) for _, *plan in plans)
    figures: dict[str, list[Figure]] = {}
    for (title, *_), figure in zip(plans, drawn, strict=True):
        figures.setdefault(title, []).append(figure)
    return figures


def _of_predictions(result: Evaluation) -> Iterator[_Plan]:
    table = result.predictions
    pair = table["label"], table["predicted"]
    if result.classes is None:
        ratings = plotting.RatingsDisplay.from_predictions
        yield "ratings", "Each clip. On the line, they would agree.", partial(ratings, *pair)
        if isinstance(result.per_speaker, SpeakerRatings):
            means = result.per_speaker.predictions
            caption = "Each speaker, by the mean of their clips."
            yield "speakers", caption, partial(ratings, means["label"], means["predicted"])
        return
    caption = "Hits (blue) and misses (orange). The corner holds the accuracy."
    yield "confusion", caption, partial(plotting.ConfusionDisplay.from_predictions, *pair)
    if isinstance(result.per_speaker, SpeakerDecisions):
        caption = "The ROC curve, among speakers who were held out together."
        yield "roc", caption, partial(plotting.RocDisplay.from_evaluation, result)
    if len(result.recall_per_speaker):
        caption = "The score of each speaker."
        yield "speakers", caption, partial(plotting.SpeakerScoreDisplay.from_evaluation, result)
    if result.calibration_error is not None:
        probabilities = table[[f"p_{label}" for label in result.classes]]
        errors = plotting.ErrorHistogramDisplay.from_predictions
        caption = "Errors of the probabilities, whose target is 1 for the true class, and else 0."
        yield "errors", caption, partial(errors, pair[0], probabilities, classes=result.classes)


def _of_causes(result: Evaluation, curve: pd.DataFrame | None) -> Iterator[_Plan]:
    if result.importance is not None:
        caption = (
            "What is lost when a family of features is replaced by other speakers' values, with "
            "95% intervals. One family can make up for another."
        )
        yield "importance", caption, partial(plotting.ImportanceDisplay.from_evaluation, result)
    if curve is not None:
        caption = "If the curve still rises on the right, more speakers would help."
        yield "learning-curve", caption, plotting.LearningCurveDisplay(curve, result.chance).plot


def _of_groups(pairs: list[Pair]) -> Iterator[_Plan]:
    caption = (
        "The same differences, with 95% intervals. A filled marker has a false discovery rate "
        "under 5%."
    )
    for number, pair in enumerate(pairs, 1):
        name = "group-differences" + (f"-{number}" if len(pairs) > 1 else "")
        yield name, caption, plotting.ForestDisplay(pair.rows).plot


def _of_network(pipeline: Pipeline, rows: Matrix) -> Iterator[_Plan]:
    network = pipeline[-1]
    yield "network", "Its layers.", partial(plotting.NetworkDisplay.from_estimator, network)
    if network.n_encoders_:
        caption = "Each hidden unit's mean activation, and the target of the sparsity penalty."
        activations = partial(plotting.ActivationDisplay.from_estimator, network, rows)
        yield "activations", caption, activations
    if network.loss_history_:
        caption = "The loss in each phase of training."
        yield "loss", caption, partial(plotting.LossDisplay.from_estimator, network)
    caption = "The first layer's weights, or those of the features that it weighs most."
    yield "weights", caption, partial(plotting.WeightsDisplay.from_estimator, pipeline)


def _render(name: str, caption: str, draw: Callable[..., _Drawn]) -> Figure:
    # Text stays text, so that it can be edited and any script shows. Ids are the same in each run.
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "skae"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has fonts
        canvas, text = Canvas(layout="constrained"), io.StringIO()
        width, height = draw(ax=canvas.subplots()).size
        canvas.set_size_inches(width, height)
        canvas.savefig(text, format="svg", dpi=200, metadata={"Date": None})
    return Figure(name, caption, text.getvalue(), round(72 * width))
