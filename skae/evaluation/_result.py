"""The result of an evaluation."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from skae._utils.typing import Array, Matrix
from skae._utils.wording import interval_text, score_text, some_of
from skae.evaluation._checks.finding import Finding
from skae.evaluation._per_speaker import SpeakerDecisions, SpeakerRatings
from skae.evaluation._predict.networks import FittedNetwork
from skae.evaluation._statistics.inference import Interval

_PLAIN = {
    "UAR": "uar uar_interval accuracy macro_f1 calibration_error",
    "CCC": "ccc ccc_interval correlation mean_absolute_error",
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What :func:`evaluate` found: a score, how far to trust it, and what else could explain it.

    Print it for the verdict and the findings. Scores are fractions, over the pooled predictions
    of all tested rows. A classifier's score is also called `uar`, and a regressor's `ccc`.

    Attributes
    ----------
    metric : {"UAR", "CCC"}
        Unweighted average recall for classes, or the concordance correlation for ratings.
    score : float
        Its value.
    interval : tuple of float
        Its 95% interval, for other speakers like these.
    p_value : float
        How often shuffled labels score as well: the one test behind the verdict. It is under
        0.05 exactly when the interval lies above `chance`. If there is a `per_speaker`, that is
        the score and the interval that count.
    chance : float
        The score of guessing.
    findings : list of Finding
        What a reader of the score must know.
    predictions : DataFrame
        For each tested row, indexed by its position in `X`: "recording", "speaker", "fold",
        "label", "predicted", and "p_<label>" for each class if the model gives probabilities.
    baselines : DataFrame
        For each untuned baseline, and each part of a stacked autoencoder alone: its "uar" or
        "ccc", the model's "difference" from it, and that difference's 95% interval, "low" and
        "high".
    classes : ndarray or None
        The labels that were scored, sorted. None for ratings.
    per_class : DataFrame or None
        For each of them: its "speakers", "clips", "recall", "low" and "high".
    per_speaker : SpeakerDecisions, SpeakerRatings or None
        The scores of one decision a speaker, if each speaker has one label.
    calibration_error : float or None
        The mean gap between confidence and accuracy, if the model gives probabilities.
    covariates : DataFrame
        For each covariate: the score that it gives "alone", with its "p_value"; and the lead
        over chance that the model has among rows alike in it, "added", with "low" and "high".
    subgroups : DataFrame
        The score for each "value" of each "covariate", over the labels that occur there.
    importance : DataFrame or None
        If it was asked for: the "loss" of score without each family of features, with "low"
        and "high".
    split_by_clip : bool
        Whether folds were drawn without regard to speakers.
    speaker_scaled : bool
        Whether a prediction drew on the other clips of its speaker.
    method : dict
        The model, the "steps" that were fitted in each fold, the design, a table's columns, the
        seed, what a search chose, and how the p-value was made.
    category : Evaluation or None
        The same for the first stage of a :class:`skae.TwoStageClassifier`.
    model : estimator
        The model as it was fitted in the first fold, to look into.
    model_rows : array-like
        That fold's test rows, as they reached the model's last step.
    networks : list of tuple
        For each of skae's networks that this model, or a stage of it, ends in: its `target`
        ("label" or "category"), the `category` whose labels it predicts or None, the `pipeline`
        that ends in it, and the test `rows` as they reached it.
    seconds : ndarray or None
        The length of each tested recording. None for a table of features.

    See Also
    --------
    compare : Whether one result is better than another.
    skae.report.make_report : All of this as a page.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate
    >>> X, y = load_iris(return_X_y=True)
    >>> result = evaluate(GaussianNB(), X, y, speakers=[row % 10 for row in range(150)])
    >>> result.verdict, result.chance == 1 / 3, len(result.recall_per_speaker)
    ('above chance', True, 10)
    """

    metric: str
    score: float
    interval: Interval
    p_value: float
    chance: float
    findings: list[Finding]
    predictions: pd.DataFrame
    baselines: pd.DataFrame
    classes: Array | None
    per_class: pd.DataFrame | None
    per_speaker: SpeakerDecisions | SpeakerRatings | None
    calibration_error: float | None
    covariates: pd.DataFrame
    subgroups: pd.DataFrame
    importance: pd.DataFrame | None
    split_by_clip: bool
    speaker_scaled: bool
    method: dict[str, Any]
    category: "Evaluation | None" = None
    model: BaseEstimator | None = None
    model_rows: Matrix | None = None
    networks: list[FittedNetwork] = field(default_factory=list)
    seconds: Array | None = None

    @property
    def verdict(self) -> str:
        """One of "above chance", "above chance, with doubts", "chance" and "too few speakers"."""
        kinds = {finding.kind for finding in self.findings}
        if "too-few-speakers" in kinds:
            return "too few speakers"
        if "chance" in kinds:
            return "chance"
        has_doubts = any(finding.is_doubt for finding in self.findings)
        return "above chance, with doubts" if has_doubts else "above chance"

    @property
    def uar(self) -> float:
        """Unweighted average recall: the mean of `recall_per_class`."""
        return self._of("UAR").score

    @property
    def uar_interval(self) -> Interval:
        """Its 95% interval."""
        return self._of("UAR").interval

    @property
    def accuracy(self) -> float:
        """The share of clips that were labelled rightly."""
        return float(self._hits.mean())

    @property
    def macro_f1(self) -> float:
        """The mean of the classes' F1 scores."""
        table, hits = self.predictions, self._hits.groupby(self.predictions["label"])
        answers = table["predicted"].value_counts().reindex(self.classes, fill_value=0)
        return float((2 * hits.sum() / (hits.size() + answers)).mean())

    @property
    def recall_per_class(self) -> pd.Series:
        """The share of each label's clips that were labelled rightly."""
        return self._hits.groupby(self.predictions["label"]).mean()

    @property
    def recall_per_speaker(self) -> pd.Series:
        """Each speaker's UAR, over the labels that they have. Empty without speakers."""
        keys = [self.predictions["speaker"], self.predictions["label"]]
        return self._hits.groupby(keys).mean().groupby(level="speaker").mean()

    @property
    def ccc(self) -> float:
        """The concordance correlation: 1 only if the predictions equal the ratings."""
        return self._of("CCC").score

    @property
    def ccc_interval(self) -> Interval:
        """Its 95% interval."""
        return self._of("CCC").interval

    @property
    def correlation(self) -> float:
        """Pearson's correlation of predictions and ratings, or 0 if either is constant."""
        table = self._of("CCC").predictions[["label", "predicted"]]
        return float(table.corr().fillna(0).iloc[0, 1])

    @property
    def mean_absolute_error(self) -> float:
        """In the ratings' own unit."""
        table = self._of("CCC").predictions
        return float((table["label"] - table["predicted"]).abs().mean())

    @property
    def _hits(self) -> pd.Series:
        table = self._of("UAR").predictions
        return (table["label"] == table["predicted"]).rename("recall")

    def _of(self, metric: str) -> "Evaluation":
        if self.metric != metric:
            raise AttributeError(f"This result is scored by {self.metric}, not by {metric}.")
        return self

    def to_dict(self) -> dict[str, object]:
        """Return all but the predictions and the model, in types that JSON can hold.

        Returns
        -------
        dict
            Keyed by the names of the attributes.
        """
        names = f"verdict {_PLAIN[self.metric]} p_value chance split_by_clip speaker_scaled"
        content = {name: getattr(self, name) for name in names.split()}
        if self.metric == "UAR":
            content["recall_per_class"] = self.recall_per_class.rename(str).to_dict()
            content["recall_per_speaker"] = self.recall_per_speaker.rename(str).to_dict()
        for name in ("per_class", "baselines", "covariates", "importance"):
            table = getattr(self, name)
            content[name] = None if table is None else table.rename(str).to_dict("index")
        return content | {
            "subgroups": self.subgroups.to_dict("records"),
            "per_speaker": self.per_speaker and self.per_speaker.to_dict(),
            "findings": [asdict(finding) for finding in self.findings],
            "method": self.method,
            "category": self.category and self.category.to_dict(),
        }

    def __repr__(self) -> str:
        metric, verdict = self.metric, self.verdict.capitalize()
        score = (
            f"{metric} {score_text(self.score, metric)} (95% interval "
            f"{interval_text(self.interval, metric, self.chance)}; guessing gives "
            f"{score_text(self.chance, metric)})"
        )
        lines = [f"{verdict}: {score}, p = {self.p_value:.3f}"]
        if self.per_speaker:
            lines = [f"{verdict}: {self.per_speaker.summary}", f"Clip by clip: {score}"]
        if columns := self.method["columns"]:
            lines.append(f"No recording was used, only the columns {some_of(columns, most=20)}.")
        return "\n".join(lines + [f"- {finding.message}" for finding in self.findings])
