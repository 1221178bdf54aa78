"""Whether one model is better than another."""

from dataclasses import dataclass

import numpy as np

from skae._utils.wording import lead_text
from skae.evaluation._predict.task import Target
from skae.evaluation._result import Evaluation
from skae.evaluation._statistics.inference import SIGNIFICANCE, Interval, Sample


@dataclass(frozen=True, repr=False)
class Comparison:
    """What :func:`compare` found.

    Attributes
    ----------
    metric : {"UAR", "CCC"}
        The score that was compared.
    difference : float
        The first result's score less the second's.
    interval : tuple of float
        Its 95% interval, for other speakers like these.
    p_value : float
        Two-sided. It is under 0.05 exactly when the interval leaves out 0.

    See Also
    --------
    compare : Makes one.

    Examples
    --------
    >>> from skae.evaluation import Comparison
    >>> Comparison("UAR", 0.02, (-0.01, 0.05), 0.2).verdict
    'no difference shown'
    """

    metric: str
    difference: float
    interval: Interval
    p_value: float

    @property
    def verdict(self) -> str:
        """One of "the first is better", "the second is better" and "no difference shown"."""
        if self.p_value >= SIGNIFICANCE:
            return "no difference shown"
        return f"the {'first' if self.difference > 0 else 'second'} is better"

    def __repr__(self) -> str:
        unit = "%" if self.metric == "UAR" else ""
        lead, low, high = (
            lead_text(x, self.metric) + unit for x in (self.difference, *self.interval)
        )
        return (
            f"{self.verdict.capitalize()}: {self.metric} differs by {lead} "
            f"(95% interval {low} to {high}), p = {self.p_value:.3f}"
        )


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    """Test whether two models differ, speaker by speaker.

    Some speakers are hard for every model. A paired comparison takes that out, so it can show a
    difference between two scores whose own intervals overlap.

    Parameters
    ----------
    first, second : Evaluation
        Results for the same rows, labels and speakers. The features may differ.

    Returns
    -------
    Comparison
        The difference, its interval and a p-value.

    See Also
    --------
    evaluate : Makes the results, and compares each with simple baselines in this way.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import compare, evaluate
    >>> X, y = load_iris(return_X_y=True)
    >>> speakers = [row % 10 for row in range(150)]
    >>> petals = evaluate(GaussianNB(), X[:, 2:], y, speakers=speakers)
    >>> sepals = evaluate(GaussianNB(), X[:, :2], y, speakers=speakers)
    >>> compare(petals, sepals).verdict
    'the first is better'
    """
    one, other, shared = first.predictions, second.predictions, ["label", "speaker"]
    if (first.metric, first.split_by_clip) != (second.metric, second.split_by_clip):
        raise ValueError("The two results must have the same metric, and the same split_by_clip.")
    if not np.array_equal(one[shared].to_numpy(), other[shared].to_numpy()):
        raise ValueError(
            "A paired comparison needs two results for the same rows, in the same order, with "
            "the same labels and speakers."
        )
    target = Target(one["label"].to_numpy(), first.classes)
    units = np.arange(len(one)) if first.split_by_clip else one["speaker"].factorize()[0]
    in_folds = "cross-validation" in (first.method["design"], second.method["design"])
    found = Sample(target.metric, target.codes, units, in_folds).difference(
        target.encode(one["predicted"].to_numpy()), target.encode(other["predicted"].to_numpy())
    )
    return Comparison(first.metric, found.value, found.interval, found.p_value)
