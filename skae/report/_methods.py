"""The methods paragraph: only what is true of this run, with its references."""

from collections.abc import Iterator
from dataclasses import dataclass

from sklearn.base import BaseEstimator

from skae._utils.composition import steps_of
from skae.audio import ClipTransformer
from skae.autoencoders import NetworkEstimator
from skae.evaluation import Evaluation, SpeakerDecisions
from skae.speech import DenoisedFeatures, SpeakerScaler, TwoStageClassifier

_SOURCES = {
    "DeLong et al., 1988": (
        "DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under "
        "two or more correlated receiver operating characteristic curves: a nonparametric "
        "approach. Biometrics, 44, 837–845."
    ),
    "Lin, 1989": (
        "Lin, L. (1989). A concordance correlation coefficient to evaluate reproducibility. "
        "Biometrics, 45, 255–268."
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


def write_methods(result: Evaluation) -> Methods:
    steps = [] if result.model is None else steps_of(result.model)
    sentences = [*_model(steps), *_design(result), *_statistics(result)]
    text = " ".join(sentences)
    return Methods(text, [source for short, source in _SOURCES.items() if short in text])


def model_name(result: Evaluation) -> str:
    last = None if result.model is None else steps_of(result.model)[-1]
    if isinstance(last, TwoStageClassifier):
        last = steps_of(last.category_estimator_)[-1]
    if isinstance(last, NetworkEstimator):
        return "stacked autoencoder"
    return "the model" if last is None else type(last).__name__


def measuring_step(step: BaseEstimator) -> ClipTransformer | None:
    """The transformer of recordings that a step is, or wraps."""
    inner = step.transformer_ if isinstance(step, DenoisedFeatures) else step
    return inner if isinstance(inner, ClipTransformer) else None


def _model(steps: list[BaseEstimator]) -> Iterator[str]:
    for step in steps[:-1]:
        if transformer := measuring_step(step):
            source = type(transformer).__name__
            if revision := getattr(transformer, "revision_", None):
                source += f", {transformer.get_params()['model']} at {revision}"
            yield (
                "Each recording was mixed to one channel, resampled to 16 kHz, trimmed and "
                f"described by {len(transformer.feature_names_):,} features ({source})."
            )
            if isinstance(step, DenoisedFeatures) and step.n_copies:
                yield (
                    "A denoiser learnt, without labels, to restore these from "
                    f"{step.n_copies} copies of each training clip in synthetic rooms, noises and "
                    "channels."
                )
        elif isinstance(step, SpeakerScaler):
            yield "Each speaker's features were normalised by their own unlabelled clips."
        else:
            yield f"The features passed through a {type(step).__name__}."
    for last in steps[-1:]:
        if isinstance(last, TwoStageClassifier):
            first, second = (
                _predictor(steps_of(stage))
                for stage in (last.category_estimator_, last.label_estimators_[0])
            )
            weighing = "weighted by its probability" if last.routing == "soft" else "if chosen"
            yield f"The category was predicted by {first}."
            yield f"Each category's own model, {weighing}, predicted the label: {second}."
        else:
            yield f"The predictions came from {_predictor([last])}."


def _predictor(steps: list[BaseEstimator]) -> str:
    last = steps[-1]
    text = f"a {type(last).__name__}"
    if isinstance(last, NetworkEstimator):
        sizes = " and ".join(str(len(layer.bias)) for layer in last.network_[: last.n_encoders_])
        text = f"a stacked sparse autoencoder with {sizes} hidden units ({type(last).__name__})"
    if any(isinstance(step, SpeakerScaler) for step in steps):
        text += ", after each speaker was normalised by their own unlabelled clips"
    return text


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
    if method["chosen"]:
        names = {name.rpartition("__")[2] for choice in method["chosen"] for name in choice}
        units = "clips" if result.split_by_clip else "speakers"
        yield f"A search on held-out training {units} chose {' and '.join(sorted(names))}."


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
        yield (
            "Each speaker's probabilities were averaged over their clips. The area under the ROC "
            "curve compares only speakers whom one model held out together"
            + (", for which small folds were also held out in pairs" if in_folds else "")
            + "; its error follows DeLong et al., 1988."
        )
    elif result.per_speaker:
        tested = "studentised concordance of the speakers' mean predictions"
    yield (
        f"The one-sided p-value ranks the {tested} among those of "
        f"{method['n_permutations']} shuffles"
        + ("" if result.split_by_clip else f" that {shuffle} (Winkler et al., 2015)")
        + (f"; for each, {refitted} was fitted anew." if in_folds else ".")
    )
    yield "Near chance, its interval is one-sided too, so that the two agree."
    if len(result.baselines) > 1:
        yield "The baselines were not tuned, and were given the rows that the last step saw."
    yield f"The seed was {method['seed']}."
