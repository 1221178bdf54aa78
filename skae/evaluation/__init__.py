"""Scores on unheard speakers, with their uncertainty and the reasons to distrust them.

The work has two halves. `_predict` makes predictions from any estimator, fold by fold.
`_statistics` and `_checks` turn predictions into scores, intervals and findings.
"""

from skae.evaluation._checks.covariates import usual_covariates
from skae.evaluation._checks.finding import Finding
from skae.evaluation._compare import Comparison, compare
from skae.evaluation._evaluate import evaluate
from skae.evaluation._learning_curve import learning_curve
from skae.evaluation._per_speaker import SpeakerDecisions, SpeakerRatings
from skae.evaluation._predict.folds import speaker_folds
from skae.evaluation._reading import Reading
from skae.evaluation._result import Evaluation
from skae.evaluation._tables.groups import compare_groups
from skae.evaluation._tables.tables import Tables, make_tables

__all__ = [
    "Comparison",
    "Evaluation",
    "Finding",
    "Reading",
    "SpeakerDecisions",
    "SpeakerRatings",
    "Tables",
    "compare",
    "compare_groups",
    "evaluate",
    "learning_curve",
    "make_tables",
    "speaker_folds",
    "usual_covariates",
]
