"""The report: one page that needs nothing but a browser."""

import base64
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

import skae
from skae._utils.atomic import write_atomically
from skae._utils.wording import interval_text, lead_text, score_text
from skae.audio import LONG_SILENCE
from skae.evaluation import Evaluation, Reading, Tables
from skae.report._methods import write_methods
from skae.report._model_text import model_name
from skae.report._tables import (
    describe_participants,
    differences_to_show,
    mean_text,
    pairs_in,
    rate_text,
)

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "soundfile", "av")
_MOST_LISTED_SPEAKERS = 30
#: Fits the name of every figure that `_figures` can draw.
_FIGURE_NAME = re.compile(
    r"(category-|labels-\d+-)?"
    r"(confusion|roc|speakers|errors|ratings|importance|learning-curve|network|activations|loss"
    r"|weights)|group-differences(-\d+)?"
)


@dataclass(frozen=True, repr=False)
class Report:
    """A page about an evaluation, and its figures for use in a paper.

    Attributes
    ----------
    html : str
        The whole page, figures included. It runs no script and loads nothing.
    figures : dict of str to str
        Each figure as SVG, by a name such as "confusion".
    methods : str
        The methods paragraph, as plain text.
    versions : dict of str to str
        Of skae, Python and the libraries that a score can depend on.
    tables : Tables, optional
        Those that the page shows.

    See Also
    --------
    make_report : Makes one.

    Examples
    --------
    >>> from skae.report import Report
    >>> report = Report("<p>Hello</p>", {"roc": "<svg/>"}, "", {})
    >>> [path.name for path in report.files("results")]
    ['report.html', 'roc.svg']
    """

    html: str
    figures: dict[str, str]
    methods: str
    versions: dict[str, str]
    tables: Tables | None = None

    def files(self, folder: str | os.PathLike[str]) -> dict[Path, bytes]:
        """Return what `save` would write.

        Parameters
        ----------
        folder : str or Path
            Where the files would go.

        Returns
        -------
        dict of Path to bytes
            ``report.html``, and the files of the subfolders ``figures`` and ``tables``.
        """
        texts = {f"figures/{name}.svg": svg for name, svg in self.figures.items()}
        return {
            Path(folder, name): _encoded(text)
            for name, text in ({"report.html": self.html} | texts).items()
        } | (self.tables.files(folder) if self.tables else {})

    @staticmethod
    def old_figures(folder: str | os.PathLike[str]) -> list[Path]:
        """Return the figures in a folder that a report might replace.

        Parameters
        ----------
        folder : str or Path
            Where a report is to be saved.

        Returns
        -------
        list of Path
            The files in its subfolder ``figures`` that have the name of a report's figure.
        """
        return [x for x in Path(folder, "figures").glob("*.svg") if _FIGURE_NAME.fullmatch(x.stem)]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the page, the figures and the tables, in place of any files with their names.

        Parameters
        ----------
        folder : str or Path
            It is made if need be.
        """
        for path, content in self.files(folder).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)


def make_report(
    result: Evaluation,
    title: str = "a model",
    *,
    tables: Tables | None = None,
    reading: Reading | None = None,
    learning_curve: pd.DataFrame | None = None,
    skipped: Sequence[str] = (),
    synthetic: bool = False,
    all_figures: bool = False,
    n_jobs: int | None = None,
) -> Report:
    """Turn an evaluation into the page that ``skae evaluate`` writes.

    The page is for a reader who was not there, such as a co-author or a reviewer. It opens with
    the verdict, and goes on to the baselines, who was recorded, the figures, the findings and a
    methods paragraph with references. Nothing is fitted for it.

    Parameters
    ----------
    result : Evaluation
        From :func:`skae.evaluation.evaluate`, for any model.
    title : str, default="a model"
        Follows "Evaluation of" in the heading.
    tables : Tables, optional
        From :func:`skae.evaluation.make_tables`, to show too, with a forest plot.
    reading : Reading, optional
        How the study was read, to show at the top. Its words then head the sections.
    learning_curve : DataFrame, optional
        From :func:`skae.evaluation.learning_curve`, to draw too.
    skipped : sequence of str, optional
        Recordings that were left out, each with the reason.
    synthetic : bool, default=False
        Whether to say at the top that the corpus is synthetic.
    all_figures : bool, default=False
        Whether to draw the layers, weights, activations and losses of every network in the model.
        By default only the first network's layers and weights are drawn, which is quicker.
    n_jobs : int, optional
        Figures to draw at once. That pays only with `all_figures`.

    Returns
    -------
    Report
        Call its ``save``.

    See Also
    --------
    skae.plotting : The figures, one by one.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate
    >>> from skae.report import make_report
    >>> X, y = load_iris(return_X_y=True)
    >>> result = evaluate(GaussianNB(), X, y, speakers=[row % 10 for row in range(150)])
    >>> list(make_report(result, "irises").figures)
    ['confusion', 'speakers', 'errors']
    """
    from skae.report._figures import draw_forests, draw_sections  # only these need matplotlib

    differences = differences_to_show(tables)
    words = {"label": "label" if result.metric == "UAR" else "rating", "category": "category"}
    words |= reading.words if reading else {}
    figures = draw_sections(result, learning_curve, words, all_figures, n_jobs)
    forests, methods = draw_forests(differences), write_methods(result, tables)
    drawn = {figure.name: figure.svg for group in (*figures.values(), forests) for figure in group}
    versions = {"skae": skae.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    stages = {words["label"].capitalize(): result}
    stages |= {words["category"].capitalize(): result.category} if result.category else {}
    features = [x for steps in result.method["steps"] for x in steps if x["kind"] == "features"]
    html = (
        _environment()
        .get_template("report.html.jinja")
        .render(
            title=title,
            synthetic=synthetic,
            result=result,
            reading=reading,
            words=words,
            stages=stages,
            baselines={name: _baselines(stage) for name, stage in stages.items()},
            model_name=model_name(result.method["steps"]),
            rows="recordings" if features else "rows",
            suggests_embeddings=features and not any(step["speech_model"] for step in features),
            recorded=_who_was_recorded(result),
            most_listed=_MOST_LISTED_SPEAKERS,
            chosen=pd.DataFrame(result.method["chosen"]),
            tables=tables,
            participants=describe_participants(tables.participants) if tables else [],
            differences=list(zip(differences, forests, strict=True)),
            recalls=pairs_in(tables.recall_by_group) if tables else [],
            sortings=pairs_in(tables.sorting_by_group) if tables else [],
            long_silence=round(LONG_SILENCE),
            figures=figures,
            all_figures=all_figures,
            skipped=skipped,
            methods=methods,
            versions=versions,
        )
    )
    return Report(html, drawn, methods.text, versions, tables)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("skae.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["known"] = pd.notna
    environment.filters |= {
        "score": lambda x, metric="UAR": _signed(score_text(x, metric)),
        "span": lambda x, metric, chance=None: _signed(interval_text(x, metric, chance)),
        "lead": lambda x, metric: _signed(lead_text(x, metric)),
        "with_deviation": mean_text,
        "rate": rate_text,
        "base64": lambda text: base64.b64encode(_encoded(text)).decode(),
    }
    return environment


def _baselines(result: Evaluation) -> pd.DataFrame:
    """One row for the model's linear part and the linear baseline, if they are the same."""
    table, part = result.baselines, "linear part alone"
    linear = "LDA" if result.metric == "UAR" else "ridge regression"
    if {part, linear} <= set(table.index) and table.loc[part].equals(table.loc[linear]):
        return table.drop(linear).rename({part: f"{part} ({linear})"})
    return table


def _who_was_recorded(result: Evaluation) -> pd.DataFrame:
    """For each tested speaker, the clips of each label, or the range of their ratings."""
    table = result.predictions
    if result.classes is not None:
        return pd.crosstab(table["speaker"], table["label"])
    return table.groupby("speaker")["label"].agg(clips="size", lowest="min", highest="max")


def _signed(number: str) -> str:
    return number.replace("-", "−")


def _encoded(text: str) -> bytes:
    """A file's name may hold bytes that are no text."""
    return text.encode(errors="backslashreplace")
