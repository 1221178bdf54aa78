"""The report's figures, each drawn once, as vector graphics."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import matplotlib
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from sklearn.pipeline import Pipeline

from skae import plotting
from skae._utils.typing import Matrix
from skae.evaluation import Evaluation, SpeakerDecisions, SpeakerRatings
from skae.report._tables import Pair

_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",  # text stays text, so that it can be edited and any script shows
    "svg.hashsalt": "skae",  # ids are the same in each run
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

#: What `_later` gives: a call of `_render` that is yet to be made.
_Job = tuple[Callable[..., "Figure"], tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str
    #: In CSS pixels.
    width: int


def draw_sections(
    result: Evaluation,
    curve: pd.DataFrame | None,
    words: dict[str, str],
    all_figures: bool,
    n_jobs: int | None,
) -> dict[str, list[Figure]]:
    """Figures by section. `words` are the study's own for its label and its category."""
    label, category = words["label"], words["category"]
    sections = {f"Predictions of the {label}": _of_predictions(result, "")}
    if result.category:
        sections[f"Predictions of the {category}"] = _of_predictions(result.category, "category-")
    sections["What the score rests on"] = _of_causes(result, curve)
    second_stages = 0
    for network in result.networks if all_figures else result.networks[:1]:
        title, prefix = "The network", ""
        if network.target == "category":
            title, prefix = f"The network for the {category}", "category-"
        elif network.category is not None:
            second_stages += 1
            title = f"The network for the {label} in {network.category}"
            prefix = f"labels-{second_stages}-"
        sections[title] = _of_network(network.pipeline, network.rows, prefix, all_figures)
    jobs = {title: listed for title, section in sections.items() if (listed := list(section))}
    drawn = iter(Parallel(n_jobs, max_nbytes=None)(chain(*jobs.values())))
    return {title: [next(drawn) for _ in section] for title, section in jobs.items()}


def draw_forests(pairs: list[Pair]) -> list[Figure]:
    caption = (
        "The same differences, with 95% intervals. A filled marker has a false discovery rate "
        "under 5%."
    )
    figures = []
    for number, pair in enumerate(pairs, 1):
        name = "group-differences" + (f"-{number}" if len(pairs) > 1 else "")
        figures.append(_render(name, caption, plotting.ForestDisplay(pair.rows).plot))
    return figures


def _of_predictions(result: Evaluation, prefix: str) -> Iterator[_Job]:
    table = result.predictions
    pair = table["label"], table["predicted"]
    if result.classes is None:
        ratings = plotting.RatingsDisplay.from_predictions
        yield _later("ratings", "Each clip. On the line, they would agree.", ratings, *pair)
        if isinstance(result.per_speaker, SpeakerRatings):
            means = result.per_speaker.predictions
            caption = "Each speaker, by the mean of their clips."
            yield _later("speakers", caption, ratings, means["label"], means["predicted"])
        return
    caption = "Hits (blue) and misses (orange). The corner holds the accuracy."
    yield _later(f"{prefix}confusion", caption, plotting.ConfusionDisplay.from_predictions, *pair)
    if isinstance(result.per_speaker, SpeakerDecisions):
        caption = "The ROC curve, among speakers who were held out together."
        yield _later(f"{prefix}roc", caption, plotting.RocDisplay.from_evaluation, result)
    if len(result.recall_per_speaker):
        scores = plotting.SpeakerScoreDisplay.from_evaluation
        yield _later(f"{prefix}speakers", "The score of each speaker.", scores, result)
    if result.calibration_error is not None:
        pair = table["label"], table[[f"p_{label}" for label in result.classes]]
        errors = plotting.ErrorHistogramDisplay.from_predictions
        caption = "Errors of the probabilities, whose target is 1 for the true class, and else 0."
        yield _later(f"{prefix}errors", caption, errors, *pair, classes=result.classes)


def _of_causes(result: Evaluation, curve: pd.DataFrame | None) -> Iterator[_Job]:
    if result.importance is not None:
        caption = (
            "What is lost when a family of features is replaced by other speakers' values, with "
            "95% intervals. One family can make up for another."
        )
        yield _later("importance", caption, plotting.ImportanceDisplay.from_evaluation, result)
    if curve is not None:
        caption = "If the curve still rises on the right, more speakers would help."
        display = plotting.LearningCurveDisplay(curve, result.chance)
        yield _later("learning-curve", caption, display.plot)


def _of_network(model: Pipeline, rows: Matrix, prefix: str, all_figures: bool) -> Iterator[_Job]:
    network = model[-1]
    yield _later(f"{prefix}network", "Its layers.", plotting.NetworkDisplay.from_estimator, model)
    caption = "The first layer's weights, or those of the features that it weighs most."
    yield _later(f"{prefix}weights", caption, plotting.WeightsDisplay.from_estimator, model)
    if all_figures and network.n_encoders_:
        caption = "Each hidden unit's mean activation, and the target of the sparsity penalty."
        activations = plotting.ActivationDisplay.from_estimator
        yield _later(f"{prefix}activations", caption, activations, network, rows)
    if all_figures and network.loss_history_:
        caption = "The loss in each phase of training."
        yield _later(f"{prefix}loss", caption, plotting.LossDisplay.from_estimator, network)


def _render(
    name: str, caption: str, draw: Callable[..., Any], *data: Any, **options: Any
) -> Figure:
    """`draw` takes the data, the options and `ax`, and returns a display."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has fonts
        canvas, text = FigureCanvasSVG(Canvas()).figure, io.StringIO()
        ax = canvas.add_axes((0.1, 0.1, 0.88, 0.8))
        canvas.set_size_inches(draw(*data, **options, ax=ax).size)
        # A layout engine would go through every text four times. Cropping takes two.
        box = canvas.get_tightbbox().padded(0.05)
        canvas.savefig(text, format="svg", dpi=200, bbox_inches=box, metadata={"Date": None})
    return Figure(name, caption, text.getvalue(), round(72 * box.width))


_later = delayed(_render)
