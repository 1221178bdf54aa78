"""The model that a corpus and the options call for. The one that is scored is the one trained."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from skae._utils.options import OptionError, as_list, notes
from skae._utils.parameters import check_choice
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.audio import AcousticFeatures, ClipTransformer, LogMelPatch, SpeechEmbedding
from skae.autoencoders import StackedAutoencoderClassifier, StackedAutoencoderRegressor
from skae.datasets import Corpus
from skae.speech import make_speech_model
from skae.study._run import Run

_FEATURES = {"acoustic": AcousticFeatures, "log-mel": LogMelPatch, "embedding": SpeechEmbedding}
#: Headers of scales, on which even a few whole numbers are ratings.
_SCALES = re.compile(r"(?i)arousal|valence|dominance|activation|rating|score|severity|\bage(\b|_)")
#: Codes count from 0 or 1, and the largest sets of emotions have about this many.
_HIGHEST_CODE = 12


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Which model to make of a corpus. Give the same ones to score it and to train it.

    Parameters
    ----------
    features : {"acoustic", "log-mel", "embedding"}, default="acoustic"
        How to describe a recording. "embedding" scores best, and downloads a model once.
    speech_model : str, optional
        For "embedding": a hub name or a folder.
    use_level : bool, default=False
        For "acoustic": whether to use the level of calibrated recordings.
    task : {"classes", "ratings"}, optional
        What labels that are numbers stand for. By default classes, if they look like codes.
    feature_columns : sequence of str, optional
        Columns of the sheet to use in place of recordings. For a table of features, the default
        is its columns of numbers, without ids, dates, folds and named covariates.
    denoise : bool, default=True
        Whether to learn to ignore rooms, noise and microphones.
    flat : bool, default=False
        Whether to have one stage, even if the corpus has categories.
    scale_speakers : bool, default=False
        Whether to normalise each speaker by their own clips.
    settings : mapping, optional
        Parameters of the network, such as ``{"sparsity_proportion": 0.1}``.
    tune : mapping of str to list, optional
        Values of its parameters to choose among, on held-out training speakers.

    See Also
    --------
    skae.make_speech_model : The pipeline that is made.

    Examples
    --------
    >>> from skae.study import ModelOptions
    >>> ModelOptions(tune={"sparsity_proportion": [0.1, 0.3]}).features
    'acoustic'
    """

    features: str = "acoustic"
    speech_model: str | None = None
    use_level: bool = False
    task: str | None = None
    feature_columns: Sequence[str] | None = None
    denoise: bool = True
    flat: bool = False
    scale_speakers: bool = False
    settings: Mapping[str, object] = field(default_factory=dict)
    tune: Mapping[str, Sequence[object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("features", self.features, tuple(_FEATURES))
        check_choice("task", self.task, ("classes", "ratings", None))
        if self.speech_model and self.features != "embedding":
            raise OptionError('`speech_model` goes with `features="embedding"`.')
        if self.use_level and self.features != "acoustic":
            raise OptionError('`use_level` goes with `features="acoustic"`.')
        if self.feature_columns and (self.features != "acoustic" or self.use_level):
            raise OptionError("`features` and `use_level` are for recordings, not for columns.")


def fill_in(options: ModelOptions, corpus: Corpus, others: Collection[str] = ()) -> ModelOptions:
    """Decide the task and a table's columns, and say so. The `others` are no features."""
    if options.scale_speakers and corpus.speakers is None:
        raise ValueError(f"{corpus.name}: `scale_speakers` needs speaker ids, and it has none.")
    if options.task == "ratings" and corpus.ratings is None:
        raise ValueError(f'{corpus.name}: `task="ratings"` needs labels that are all numbers.')
    task, other = ("ratings", "classes") if _has_ratings(corpus) else ("classes", "ratings")
    if options.task is None and corpus.ratings is not None and len(set(corpus.labels)) > 2:
        notes.warning(f'The labels are taken as {task}. If not, add `task="{other}"`.')
    columns = as_list(options.feature_columns)
    if not (columns or corpus.has_recordings):
        columns = [name for name in corpus.features() if name not in map(str.lower, others)]
        if left := [x for x in corpus.columns().select_dtypes("number") if x not in columns]:
            notes.warning(
                f"Taken for ids, dates, folds or covariates, and not for features: {some_of(left)}"
                ". To choose the features, give `feature_columns`."
            )
        corpus.features(columns)  # some must be left
    return replace(options, task=options.task or task, feature_columns=columns)


def _has_ratings(corpus: Corpus) -> bool:
    """Numbers are ratings unless they are few and whole, as codes for classes are."""
    values = set() if corpus.ratings is None else set(corpus.ratings[corpus.labels != ""].tolist())
    if len(values) <= 2:
        return False
    if not all(value.is_integer() for value in values):
        return True
    if _SCALES.search(corpus.headers.get("label", "")):
        return len(values) > 3
    return len(values) > 5 and max(values) > _HIGHEST_CODE


def inputs(options: ModelOptions, corpus: Corpus) -> tuple[Any, Array]:
    """X, without speaker ids, and y."""
    X = corpus.features(options.feature_columns) if options.feature_columns else corpus.paths
    ratings = corpus.ratings if options.task == "ratings" else None
    return X, corpus.labels if ratings is None else ratings


def make_transformer(options: ModelOptions, run: Run) -> ClipTransformer:
    given = {"model": options.speech_model, "use_level": options.use_level}
    transformer = _FEATURES[options.features](**{name: x for name, x in given.items() if x})
    run.configure([transformer])
    return transformer


def speech_model_files(options: ModelOptions) -> list[Path]:
    """What is read of a pretrained model in a folder, and so may not be written over."""
    patterns = ("*.json", "*.safetensors") if options.speech_model else ()
    return [file for x in patterns for file in Path(str(options.speech_model)).glob(x)]


def has_two_stages(options: ModelOptions, corpus: Corpus) -> bool:
    has_categories = corpus.categories is not None and len(set(corpus.categories)) > 1
    return has_categories and not options.flat and options.task == "classes"


def make_model(options: ModelOptions, corpus: Corpus, run: Run, random_state: int) -> Pipeline:
    """Not yet fitted. With `tune` its last step is a search, whose folds are still to be set."""
    is_rated = options.task == "ratings"
    network = StackedAutoencoderRegressor() if is_rated else StackedAutoencoderClassifier()
    if unknown := {*options.settings, *options.tune} - set(known := network.get_params()):
        raise OptionError(
            f"The network has no parameter {min(unknown)!r}; it has {', '.join(known)}."
        )
    columns = options.feature_columns
    model = make_speech_model(
        _table_reader(corpus.features(columns)) if columns else make_transformer(options, run),
        network.set_params(**options.settings),
        denoise=options.denoise,
        two_stage=has_two_stages(options, corpus),
        scale_speakers=options.scale_speakers,
        random_state=random_state,
    )
    if options.tune:
        candidates = _candidates(options, step := model["classifier"], type(network))
        scoring = "neg_mean_squared_error" if is_rated else "balanced_accuracy"
        model.set_params(
            classifier=GridSearchCV(step, candidates, scoring=scoring, error_score="raise")
        )
    return model


def _table_reader(table: pd.DataFrame) -> ColumnTransformer:
    """A missing number gets its column's median, and each text a column of its own."""
    numbers = list(table.select_dtypes("number"))
    texts = [name for name in table if name not in numbers]
    return ColumnTransformer(
        [
            ("numbers", SimpleImputer(strategy="median", keep_empty_features=True), numbers),
            ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ],
        remainder="passthrough",  # the speaker ids, if any
        verbose_feature_names_out=False,
    )


def _candidates(options: ModelOptions, step: BaseEstimator, kind: type) -> list[dict[str, Any]]:
    """Where the step holds a network for each stage, all get the same values."""
    prefixes = [f"{name}__" for name, part in step.get_params().items() if isinstance(part, kind)]
    return [
        {prefix + name: [value] for prefix in prefixes or [""] for name, value in values.items()}
        for values in ParameterGrid(dict(options.tune))
    ]
