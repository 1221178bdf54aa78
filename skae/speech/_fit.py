"""Fitting a model step by step, so that rows without labels pass through it too."""

from typing import Any, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_memory

from skae._utils.composition import steps_of, takes_unlabelled
from skae._utils.indexing import join_rows, n_rows
from skae.audio import Measurements, Recordings
from skae.speech._denoised import DenoisedFeatures

Model = TypeVar("Model", bound=BaseEstimator)


def fit_with_unlabelled(
    model: Model,
    X: Recordings,
    y: ArrayLike,
    X_unlabelled: Recordings,
    **params: Any,
) -> Model:
    """Fit a pipeline, and let it learn from recordings or rows that have no labels too.

    A pipeline's own ``fit`` would hand `X_unlabelled` to the classifier as they are. Here they go
    through each step first. A :class:`DenoisedFeatures` learns from them as well, and other
    transformers from the labelled rows alone. It helps most when labels are few. For a fair
    score, keep the test speakers out of them, as :func:`skae.evaluation.evaluate` does.

    Parameters
    ----------
    model : estimator
        Such as that of :func:`make_speech_model`. The ``fit`` of its last step must take
        `X_unlabelled`. That step may be a search.
    X : sequence of recordings, or table
        What `model` takes.
    y : array-like of shape (n_samples,)
        The labels of `X`.
    X_unlabelled : sequence of recordings, or table
        More of the same kind as `X`. If it is empty, this is a plain fit.
    **params
        For the ``fit`` of the last step, such as `categories` or `sample_weight`.

    Returns
    -------
    estimator
        `model`, now fitted.

    See Also
    --------
    StackedAutoencoderClassifier.fit : Says what the classifier does with them.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import MinMaxScaler
    >>> from skae import StackedAutoencoderClassifier, fit_with_unlabelled
    >>> X, y = load_digits(return_X_y=True)
    >>> model = make_pipeline(MinMaxScaler(), StackedAutoencoderClassifier(random_state=0))
    >>> fit_with_unlabelled(model, X[:60], y[:60], X[60:1000]).score(X[1000:], y[1000:]) > 0.7
    True
    """
    fit_steps(model, X, y, X_unlabelled, **params)
    return model


def fit_steps(
    model: BaseEstimator, X: Recordings, y: ArrayLike, X_unlabelled: Recordings, **params: Any
) -> Any:
    """As `fit_with_unlabelled`, but return the labelled rows as they reached the last step."""
    *steps, last = steps_of(model, to_fit=True)
    if has_any := n_rows(X_unlabelled) > 0:
        check_takes_unlabelled(model)
    memory = check_memory(model.memory if steps else None)
    fitted, X, X_unlabelled = memory.cache(_fit_transformers)(steps, X, y, X_unlabelled)
    for step, remembered in zip(steps, fitted, strict=True):
        vars(step).update(vars(remembered))
    last.fit(X, y, **params, **({"X_unlabelled": X_unlabelled} if has_any else {}))
    return X


def check_takes_unlabelled(model: BaseEstimator) -> None:
    if not takes_unlabelled(model):
        raise ValueError(
            f"The model's last step, a {type(steps_of(model, to_fit=True)[-1]).__name__}, cannot "
            "be given X_unlabelled. A search can, but only around the classifier alone, as the "
            "pipeline's last step."
        )


def _fit_transformers(
    steps: list[BaseEstimator], X: Any, y: ArrayLike, others: Any
) -> tuple[list[BaseEstimator], Any, Any]:
    with Measurements.current():
        for step in steps:
            if n_rows(others) and isinstance(step, DenoisedFeatures):
                X = step.fit(join_rows(X, others)).transform(X)
            elif hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y)
            else:
                X = step.fit(X, y).transform(X)
            others = step.transform(others) if n_rows(others) else others
    return steps, X, others
