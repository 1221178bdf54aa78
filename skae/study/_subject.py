"""The model that an evaluation scores: one to fit in each fold, or one from a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator

from skae._utils.composition import fitted_parts
from skae._utils.options import as_list
from skae._utils.typing import Array, Matrix
from skae.audio import ClipTransformer
from skae.datasets import Corpus
from skae.persistence import load
from skae.speech import transformers_of
from skae.study._design import Design
from skae.study._held_out import spelt_as
from skae.study._model import ModelOptions, fill_in, inputs, make_model, speech_model_files
from skae.study._run import Run


@dataclass(frozen=True)
class Subject:
    estimator: BaseEstimator
    options: ModelOptions
    #: Those of a table that it takes.
    columns: list[str]
    #: What it is read from, and so may not be written over.
    files: list[Path]

    @classmethod
    def of(cls, model: object, design: Design, run: Run, random_state: int) -> Self:
        if isinstance(model, Path):
            saved = load(model)
            run.configure(fitted_parts(saved, ClipTransformer))
            columns = list(getattr(saved, "feature_names_in_", ()))
            return cls(FrozenEstimator(saved), ModelOptions(), columns, [model])
        if not isinstance(model, ModelOptions | None):
            raise TypeError(
                f"model must be ModelOptions or a model file; got {type(model).__name__}. To score "
                "an estimator of your own, use skae.evaluation.evaluate."
            )
        first, tested = design.corpora[0], design.corpora[-1]
        others = [*design.named, *as_list(design.fold_column)]
        options = fill_in(model or ModelOptions(), first, others)
        if options.task == "ratings" and tested.ratings is None:
            raise ValueError(f"{tested.name}: the training labels are ratings, but these are not.")
        inputs(options, tested)  # it must have the same columns
        estimator = make_model(options, first, run, random_state)
        return cls(
            estimator, options, as_list(options.feature_columns), speech_model_files(options)
        )

    @property
    def is_rated(self) -> bool:
        return is_regressor(self.estimator)

    @property
    def transformer(self) -> ClipTransformer | None:
        """None if it takes a table."""
        return next(iter(transformers_of(self.estimator)), None)

    def inputs(self, corpus: Corpus) -> tuple[Matrix, Array]:
        """X and y. A fitted model may know its labels with capitals, or as numbers."""
        model = self.estimator
        if not isinstance(model, FrozenEstimator):
            return inputs(self.options, corpus)
        X = corpus.paths if self.transformer else corpus.features(self.columns or None)
        if corpus.ratings is not None and (self.is_rated or model.classes_.dtype.kind in "iuf"):
            return X, corpus.ratings
        labels = corpus.labels
        return X, labels if self.is_rated else np.array(spelt_as(model.classes_, labels))
