"""One decision for each speaker, where the label is the speaker's own, such as a diagnosis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from skae._utils.cells import identity
from skae._utils.names import is_control
from skae._utils.speakers import decide
from skae._utils.typing import Array
from skae._utils.wording import interval_text, score_text
from skae.evaluation._statistics.inference import Interval, Null, Sample, Tested
from skae.evaluation._statistics.metrics import group_means
from skae.evaluation._statistics.ranking import Curve, Ranking


@dataclass(frozen=True, eq=False)
class SpeakerDecisions:
    """How well speakers are told apart when each one's clips are pooled into one decision.

    This is `per_speaker` of an :class:`Evaluation` whose label is constant for each speaker. A
    speaker's probabilities are the mean of their clips', and the likeliest label is the decision.
    No threshold is tuned. If the model has one of its own, the decision is the label that it gave
    to most of the speaker's clips.

    Attributes
    ----------
    auc : float
        The area under the ROC curve: how often a speaker with the label outranks one without.
        Only speakers whom one model held out together are compared. With more than two labels,
        the mean of each against the rest.
    auc_interval : tuple of float
        Its 95% interval.
    p_value : float
        How often shuffled labels give as high an area. The verdict rests on this test.
    positive : label or None
        Of two labels, the one that `sensitivity` is about. None if there are more.
    recall : DataFrame
        For each label: its "speakers", the share of them that were decided rightly, "recall",
        and that share's 95% interval, "low" and "high".
    predictions : DataFrame
        For each speaker: "speaker", "label", "predicted", and "p_<label>" for each label.
    curves : dict
        For each label, its ROC curve against the rest: the false alarms, and the sensitivity.

    See Also
    --------
    skae.plotting.RocDisplay : Draws the curve.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves", Biometrics 44, 837-845.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import evaluate
    >>> speakers = np.repeat(np.arange(20), 5)
    >>> y = np.where(speakers < 10, "aphasia", "control")
    >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 2 * (speakers < 10)[:, None]
    >>> decided = evaluate(GaussianNB(), X, y, speakers=speakers).per_speaker
    >>> decided.positive, decided.auc, decided.sensitivity
    ('aphasia', 1.0, 1.0)
    """

    auc: float
    auc_interval: Interval
    p_value: float
    positive: object
    recall: pd.DataFrame
    predictions: pd.DataFrame
    curves: dict[object, Curve]

    @property
    def sensitivity(self) -> float | None:
        """The share of the speakers with the `positive` label who were given it."""
        return None if self.positive is None else float(self.recall["recall"][self.positive])

    @property
    def specificity(self) -> float | None:
        """The share of the other speakers who were not."""
        if self.positive is None:
            return None
        return float(self.recall["recall"].drop(self.positive).iloc[0])

    @property
    def summary(self) -> str:
        """The scores in a sentence."""
        interval = interval_text(self.auc_interval, "AUC", 0.5)
        text = (
            f"AUC over speakers {self.auc:.2f} (95% interval {interval}; guessing gives 0.50), "
            f"p = {self.p_value:.3f}."
        )
        if self.positive is None:
            return text
        own, other = self.recall.loc[self.positive], self.recall.drop(self.positive).iloc[0]
        return (
            f"{text} With one decision a speaker, sensitivity for '{self.positive}' is "
            f"{own.recall:.0%} (95% interval {own.low:.0%} to {own.high:.0%}) and specificity "
            f"{other.recall:.0%} ({other.low:.0%} to {other.high:.0%})."
        )

    def to_dict(self) -> dict[str, object]:
        """Return all but the predictions, in types that JSON can hold.

        Returns
        -------
        dict
            Keyed by the names of the attributes.
        """
        names = "auc auc_interval p_value positive sensitivity specificity".split()
        recall = self.recall.rename(str).to_dict("index")
        return {name: getattr(self, name) for name in names} | {"recall": recall}


@dataclass(frozen=True, eq=False)
class SpeakerRatings:
    """How well speakers are rated when each one's clips are pooled into their mean.

    This is `per_speaker` of an :class:`Evaluation` whose rating is constant for each speaker,
    such as an age or a score of severity.

    Attributes
    ----------
    ccc : float
        The concordance correlation over speakers.
    ccc_interval : tuple of float
        Its 95% interval.
    p_value : float
        How often shuffled ratings score as well. The verdict rests on this test.
    predictions : DataFrame
        For each speaker: "speaker", "label" and "predicted".

    See Also
    --------
    SpeakerDecisions : The same for classes.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import Ridge
    >>> from skae.evaluation import evaluate
    >>> speakers = np.repeat(np.arange(20), 5)
    >>> X = np.random.default_rng(0).normal(speakers, 3)[:, None]
    >>> result = evaluate(Ridge(), X, 5.0 + speakers, speakers=speakers)
    >>> result.per_speaker.ccc > result.ccc
    True
    """

    ccc: float
    ccc_interval: Interval
    p_value: float
    predictions: pd.DataFrame

    @property
    def summary(self) -> str:
        """The score in a sentence."""
        return (
            f"CCC over speakers {score_text(self.ccc, 'CCC')} (95% interval "
            f"{interval_text(self.ccc_interval, 'CCC', 0)}; guessing gives 0.00), "
            f"p = {self.p_value:.3f}."
        )

    def to_dict(self) -> dict[str, object]:
        """Return all but the predictions, in types that JSON can hold.

        Returns
        -------
        dict
            Keyed by the names of the attributes.
        """
        return {name: getattr(self, name) for name in ("ccc", "ccc_interval", "p_value")}


def rate_speakers(
    sample: Sample, ids: Array, predicted: Array, null: Null
) -> tuple[Tested, SpeakerRatings]:
    first = np.unique(sample.speakers, return_index=True)[1]
    one_each, pooled = sample.select(first), group_means(predicted, sample.speakers)
    guesses = None if null.predicted is None else group_means(null.predicted, sample.speakers)
    found = one_each.test(pooled, Null(null.labels[:, first], guesses, null.smallest_p))
    table = pd.DataFrame({"speaker": ids[first], "label": one_each.truth, "predicted": pooled})
    return found, SpeakerRatings(found.score, found.interval, found.p_value, table)


def decide_speakers(
    sample: Sample,
    classes: Array,
    ids: Array,
    given: Array,
    evidence: Array,
    ranking: Ranking,
    positive: object,
) -> SpeakerDecisions:
    """`evidence` is a row of probabilities for each class, and `given` the clips' labels."""
    one_each = sample.select(first := np.unique(sample.speakers, return_index=True)[1])
    decided, pooled = decide(evidence.T, given, sample.speakers)
    found = ranking.tested
    table = pd.DataFrame(
        {"speaker": ids[first], "label": classes[one_each.truth], "predicted": classes[decided]}
    )
    table[[f"p_{label}" for label in classes]] = pooled
    recall = recall_table(one_each, decided, classes).drop(columns="clips")
    curves = dict(zip(classes.tolist(), ranking.curves, strict=True))
    return SpeakerDecisions(
        found.score, found.interval, found.p_value, positive, recall, table, curves
    )


def recall_table(sample: Sample, predicted: Array, classes: Array) -> pd.DataFrame:
    rows = []
    for index in range(len(classes)):
        part = sample.select(members := sample.truth == index)
        estimate = part.estimate(predicted[members])
        size = int(part.speakers.max() + 1), int(members.sum())
        rows.append((*size, float(estimate.value), *part.interval(estimate)))
    columns = ["speakers", "clips", "recall", "low", "high"]
    return pd.DataFrame(rows, pd.Index(classes, name="label"), columns)


def choose_positive(classes: Array, chosen: object) -> object:
    """The user's choice; or the label that is not named like a control; or else the last."""
    labels = classes.tolist()
    others = [x for x in labels if chosen is not None and identity(x) == identity(chosen)]
    others = others or [label for label in labels if not is_control(label)]
    return (others or labels)[-1] if len(labels) == 2 else None
