"""The methods paragraph: only what is true of this run, with its references."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from skae.audio import LONG_SILENCE, PASS
from skae.evaluation import Evaluation, SpeakerDecisions, Tables
from skae.report._model_text import describe_model

_SOURCES = {
    "Benjamini and Hochberg, 1995": (
        "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical "
        "and powerful approach to multiple testing. Journal of the Royal Statistical Society B, "
        "57, 289–300."
    ),
    "DeLong et al., 1988": (
        "DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under "
        "two or more correlated receiver operating characteristic curves: a nonparametric "
        "approach. Biometrics, 44, 837–845."
    ),
    "Hedges, 1981": (
        "Hedges, L. V. (1981). Distribution theory for Glass's estimator of effect size and "
        "related estimators. Journal of Educational Statistics, 6, 107–128."
    ),
    "Lin, 1989": (
        "Lin, L. (1989). A concordance correlation coefficient to evaluate reproducibility. "
        "Biometrics, 45, 255–268."
    ),
    "Newcombe, 1998": (
        "Newcombe, R. G. (1998). Interval estimation for the difference between independent "
        "proportions: comparison of eleven methods. Statistics in Medicine, 17, 873–890."
    ),
    "Radford et al., 2023": (
        "Radford, A., Kim, J. W., Xu, T., Brockman, G., McLeavey, C. and Sutskever, I. (2023). "
        "Robust speech recognition via large-scale weak supervision. Proceedings of the 40th "
        "International Conference on Machine Learning, PMLR 202, 28492–28518."
    ),
    "Wilson, 1927": (
        "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical "
        "inference. Journal of the American Statistical Association, 22, 209–212."
    ),
    "Winkler et al., 2015": (
        "Winkler, A. M., Webster, M. A., Vidaurre, D., Nichols, T. E. and Smith, S. M. (2015). "
        "Multi-level block permutation. NeuroImage, 123, 253–268."
    ),
}


@dataclass(frozen=True)
class Methods:
    text: str
    references: list[str]


def write_methods(result: Evaluation, tables: Tables | None = None) -> Methods:
    sentences = [*describe_model(result.method["steps"]), *_design(result), *_statistics(result)]
    visits = () if tables is None or tables.visits is None else _visits(tables.visits)
    text = " ".join([*visits, *sentences, *(_groups(tables) if tables else ())])
    return Methods(text, [source for short, source in _SOURCES.items() if short in text])


def _visits(visits: pd.DataFrame) -> Iterator[str]:
    has_marks, passed = visits["marks"] > 0, visits["passed"]
    marked, found, others, unassigned, declined = visits.filter(regex=r"^seconds_\w+$").sum()
    yield (
        "The turns of the person studied were sorted automatically from the rest of "
        f"{len(visits):,} recordings, by a classifier of voices that learnt from "
        f"{visits['marks'].sum():,} marked turns of all speakers in {has_marks.sum():,} of them, "
        "and then from its own verdicts. A turn ended when another person spoke, or at a silence "
        f"of {LONG_SILENCE:g} s. A recording passed if, on average over its speakers, at least "
        f"{PASS:.0%} of the marked speech went to the right person while its marks were hidden, "
        "with what was unassigned counted as a guess. Otherwise only its marked turns were used, "
        f"which was so for {(has_marks & ~passed).sum()} of them."
    )
    if not has_marks.all():
        yield (
            f"The marked recordings served to sort {(~has_marks & passed).sum()} of the "
            f"{(~has_marks).sum()} without marks; any other was left out."
        )
    yield (
        f"This gave {marked:,.0f} s of marked turns and {found:,.0f} s of found ones. Left out "
        f"were {others:,.0f} s of other people's turns, {unassigned:,.0f} s of speech that could "
        f"not be assigned, and {declined:,.0f} s of sound that was not taken for speech."
    )


def _design(result: Evaluation) -> Iterator[str]:
    method, tested = result.method, len(result.predictions)
    apart = "drawn without regard to speakers" if result.split_by_clip else "that share no speaker"
    if method["design"] == "trained model":
        yield f"The model had been trained before, and was tested as it was on {tested:,} rows."
    elif method["design"] == "held-out set":
        yield (
            f"The model was trained on {method['n_training_rows']:,} rows, and tested on "
            f"{tested:,} held-out ones, in sets {apart}."
        )
    else:
        yield f"Predictions were pooled over {method['n_folds']} folds {apart}."
    if n_unlabelled := method.get("n_unlabelled"):
        yield (
            f"The model also learned from up to {n_unlabelled:,} unlabelled clips, without those "
            "of the speakers it was tested on."
        )
    if method["chosen"]:
        names = {name.rpartition("__")[2] for choice in method["chosen"] for name in choice}
        units = "clips" if result.split_by_clip else "speakers"
        held_out = f" on held-out training {units}" if method["n_training_rows"] else ""
        yield f"A search{held_out} chose {' and '.join(sorted(names))}."


def _statistics(result: Evaluation) -> Iterator[str]:
    method, unit = result.method, "clip" if result.split_by_clip else "speaker"
    in_folds = method["design"] == "cross-validation"
    if result.metric == "UAR":
        yield (
            "The score is unweighted average recall. Its interval is Wilson's (Wilson, 1927), "
            f"from the standard error over {unit}s, with Student's t."
        )
        shuffle = f"kept together the clips of one {unit} and label"
    else:
        yield (
            "The score is the concordance correlation (Lin, 1989). Its interval is from a "
            f"jackknife over {unit}s on Fisher's scale, with Student's t."
        )
        shuffle = f"swapped the {unit}s' mean ratings and turned over their deviations"
    if in_folds:
        yield "It was widened because folds share training data."
    refitted = "the model" if method["refit_permutations"] else "a ridge model in its place"
    tested = "studentised score"
    if isinstance(result.per_speaker, SpeakerDecisions):
        tested = "area"
        yield from _area(result.per_speaker, in_folds)
    elif result.per_speaker:
        tested = "studentised concordance of the speakers' mean predictions"
    yield (
        f"The one-sided p-value ranks the {tested} among those of "
        f"{method['n_permutations']} shuffles"
        + ("" if result.split_by_clip else f" that {shuffle} (Winkler et al., 2015)")
        + (f"; for each, {refitted} was fitted anew." if in_folds else ".")
    )
    if result.category and isinstance(decisions := result.category.per_speaker, SpeakerDecisions):
        yield "The first stage was scored by the AUC over speakers, which its p-value ranks."
        yield from _area(decisions, in_folds)
    yield "Near chance, a score's interval is one-sided too, so that it agrees with the p-value."
    if method["n_training_rows"]:
        yield "The baselines were not tuned, and were given the rows that the last step saw."
    yield f"The seed was {method['seed']}."


def _area(decisions: SpeakerDecisions, in_folds: bool) -> Iterator[str]:
    yield (
        "Each speaker's probabilities were averaged over their clips. The area under the ROC "
        "curve (AUC) compares only speakers whom one model held out together"
        + (", for which small folds were also held out in pairs" if in_folds else "")
        + "; its error follows DeLong et al., 1988."
    )
    if decisions.positive is not None:
        yield "Sensitivity and specificity are recalls of one decision a speaker."


def _groups(tables: Tables) -> Iterator[str]:
    if (table := tables.group_differences) is not None and table["effect"].count():
        yield (
            "Groups were compared on each speaker's mean of each measure, by Hedges' g (Hedges, "
            "1981), with intervals and two-sided p-values from Welch's t. The false discovery rate "
            f"is over {_families(table)} (Benjamini and Hochberg, 1995)."
        )
        if tables.adjusted_for and table["adjusted_effect"].count():
            yield (
                f"The differences were also adjusted for {', '.join(tables.adjusted_for)} by least "
                "squares, with a variance for each group, and divided by the unadjusted deviation."
            )
    if tables.recall_by_group is not None:
        yield (
            "The interval for a difference in recall joins the two groups' own intervals "
            "(Newcombe, 1998)."
        )


def _families(differences: pd.DataFrame) -> str:
    if "about" not in differences:
        return f"all {differences['effect'].count():,} comparisons"
    counts = differences.groupby("about", sort=False)["effect"].count()
    return ", and separately over ".join(
        f"the {n:,} comparisons of the {x}" for x, n in counts.items()
    )
