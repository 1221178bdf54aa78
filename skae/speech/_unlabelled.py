"""Rows without labels, taken through a pipeline beside the labelled ones."""

from collections.abc import Iterable
from typing import Any, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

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
    *transformers, last = _steps(model)
    if has_any := n_rows(X_unlabelled) > 0:
        check_takes_unlabelled(model)
    X, X_unlabelled = fit_steps(transformers, X, y, X_unlabelled)
    last.fit(X, y, **params, **({"X_unlabelled": X_unlabelled} if has_any else {}))
    return model


def fit_steps(
    transformers: Iterable[BaseEstimator], X: Recordings, y: ArrayLike, X_unlabelled: Recordings
) -> tuple[Any, Any]:
    """Fit the steps before the last, and return both kinds of rows as they leave them."""
    has_any = n_rows(X_unlabelled) > 0
    with Measurements.current():
        for step in (inner for outer in transformers for inner in _steps(outer)):
            if has_any and isinstance(step, DenoisedFeatures):
                X = step.fit(join_rows(X, X_unlabelled)).transform(X)
            else:
                X = step.fit_transform(X, y)
            if has_any:
                X_unlabelled = step.transform(X_unlabelled)
    return X, X_unlabelled


def check_takes_unlabelled(model: BaseEstimator) -> None:
    if not takes_unlabelled(model):
        raise ValueError(
            f"The model's last step, a {type(_steps(model)[-1]).__name__}, cannot be given "
            "X_unlabelled. A search can, but only around the classifier alone, as the pipeline's "
            "last step."
        )


def takes_unlabelled(model: BaseEstimator) -> bool:
    """A search around a pipeline could not give each fold the rows as that fold transforms them."""
    last = _steps(model)[-1]
    return has_fit_parameter(last.estimator if is_search(last) else last, "X_unlabelled")


def is_search(model: BaseEstimator) -> bool:
    from sklearn.model_selection import GridSearchCV

    return isinstance(model, GridSearchCV.__base__)  # or a random or halving one


def _steps(model: BaseEstimator) -> list[BaseEstimator]:
    if not isinstance(model, Pipeline):
        return [model]
    used = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in used for inner in _steps(step)]
