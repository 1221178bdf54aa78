"""First the category, then the label within it."""

import warnings
from collections.abc import Iterable
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, has_fit_parameter, validate_data

from skae._utils.composition import contains, is_search, seed_unseeded, steps_of, takes_unlabelled
from skae._utils.fitting import all_or_nothing
from skae._utils.indexing import indexable, n_rows, take_rows
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_number
from skae._utils.speakers import id_texts
from skae._utils.stored import stored
from skae._utils.typing import Array, Matrix
from skae.autoencoders import StackedAutoencoderClassifier
from skae.speech._fit import fit_with_unlabelled
from skae.speech._speaker_scaler import SpeakerScaler

#: What `sharing="auto"` gives to skae's own classifier.
_SHARING = 0.75


@stored(
    "skae.TwoStageClassifier",
    fitted=["classes_", "categories_", "category_estimator_", "label_estimators_", "sharing_"],
    added={"sharing": 0.0, "sharing_": 0.0},
)
class TwoStageClassifier(ClassifierMixin, BaseEstimator):
    """Predicts a category, such as a study's group, then the label with that category's model.

    Choose it when the category is a question in itself, or when labels show differently in each
    category. Otherwise one flat classifier scores as well, and is quicker.

    Categories are passed to `fit` alone. `y` stays the plain label, so scorers and searches work
    as for any classifier: ``cross_val_score(model, X, y, params={"categories": categories})``.
    Under scikit-learn's metadata routing, `categories` is requested already.

    Parameters
    ----------
    category_estimator : classifier, default=StackedAutoencoderClassifier()
        Learns the category. It may not contain a :class:`SpeakerScaler`, which would erase
        whatever is constant for a speaker.
    label_estimator : classifier, default=StackedAutoencoderClassifier()
        A clone of it learns the labels of each category. A classifier without `predict_proba`,
        in either stage, counts as certain of what it predicts.
    routing : {"soft", "hard"}, default="soft"
        Whether each category's model has a say in proportion to that category's probability, or
        the likeliest category's model decides alone.
    sharing : "auto" or float, default="auto"
        What a row of another category weighs in a second stage, from 0 to 1, if its label occurs
        in that stage's category. Above 0, the ``fit`` of the stage's last step must take
        `sample_weight`. "auto" is 0.75 for a :class:`StackedAutoencoderClassifier`, and 0 for
        any other classifier, which may be unable to tell the categories' rows apart.
    random_state : int, RandomState or None, default=None
        Seeds those of the estimators that have no seed of their own.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    categories_ : ndarray of shape (n_categories,)
        The categories, sorted.
    category_estimator_ : classifier
        The fitted first stage.
    label_estimators_ : list of classifier
        The fitted second stage, in the order of `categories_`.
    sharing_ : float
        What a row of another category weighed in a second stage.
    offset_ : float
        A row whose `score_samples` is below this is unlike all training rows. It exists where
        the stages have one.
    n_features_in_ : int
        Number of columns seen in `fit`, if `X` had columns.

    See Also
    --------
    StackedAutoencoderClassifier : The flat classifier, and the default for each stage.
    make_speech_model : Builds two stages for recordings, with ``two_stage=True``.

    References
    ----------
    HiClass, https://github.com/scikit-learn-contrib/hiclass, calls this design a local classifier
    per parent node, and offers it for deeper hierarchies.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import TwoStageClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> size = ["small" if species == 0 else "large" for species in y]
    >>> model = TwoStageClassifier(random_state=0).fit(X, y, categories=size)
    >>> model.predict_category(X[[0, -1]]).tolist(), model.predict(X[[0, -1]]).tolist()
    (['small', 'large'], [0, 2])
    """

    __metadata_request__fit: ClassVar = {"categories": True}

    def __init__(
        self,
        category_estimator: BaseEstimator | None = None,
        label_estimator: BaseEstimator | None = None,
        *,
        routing: Literal["soft", "hard"] = "soft",
        sharing: float | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.category_estimator = category_estimator
        self.label_estimator = label_estimator
        self.routing = routing
        self.sharing = sharing
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: Iterable,
        y: ArrayLike,
        categories: Iterable | None = None,
        *,
        X_unlabelled: Iterable | None = None,
    ) -> Self:
        """Fit the first stage on all rows, and a second stage for each category.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            Whatever the two estimators take.
        y : array-like of shape (n_samples,)
            Labels. A category need not have all of them.
        categories : array-like of shape (n_samples,)
            The category of each row. Without them there is only one stage, and a warning.
        X_unlabelled : array-like or sequence, optional
            More rows like `X`, for the stages whose `fit` takes them. The first stage gets all of
            them, and each second stage those that the first puts in its category.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("routing", self.routing, ["soft", "hard"])
        if contains(self.category_estimator, SpeakerScaler):
            raise ValueError(
                "category_estimator contains a SpeakerScaler, which erases what is constant for "
                "a speaker, and so the category. Put it in label_estimator alone."
            )
        stages = [_or_default(self.category_estimator), _or_default(self.label_estimator)]
        self.sharing_ = sharing = self._sharing(steps_of(stages[1])[-1])
        if X_unlabelled is not None and not any(map(takes_unlabelled, stages)):
            raise ValueError("X_unlabelled was given, but the fit of neither stage takes it.")
        X, y = validate_data(self, indexable(X), y, skip_check_array=True)
        labels = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(labels)
        if categories is None:
            warnings.warn(
                "TwoStageClassifier got no categories, so it is a flat classifier. Pass "
                "fit(X, y, categories=...), or in cross-validation params={'categories': ...}.",
                stacklevel=2,
            )
            categories = np.zeros(len(labels), int)
        id_texts(categories, "category")
        check_consistent_length(X, labels, categories)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; at least two are needed.")
        self.categories_, index = np.unique(column_or_1d(categories), return_inverse=True)

        first, *seeds = draw_seeds(self.random_state, 1 + len(self.categories_))
        extra = indexable(X_unlabelled) if X_unlabelled is not None else []
        self.category_estimator_ = _fit(stages[0], X, self.categories_[index], extra, first)
        routes = self.predict_category_proba(extra).argmax(axis=1) if n_rows(extra) else np.empty(0)
        self.label_estimators_ = []
        for number, seed in enumerate(seeds):
            is_own = index == number
            has_label = np.isin(labels, labels[is_own])
            weights = np.where(is_own, 1, sharing * has_label)
            rows = np.flatnonzero(weights)
            params = {"sample_weight": weights[rows]} if sharing else {}
            own = take_rows(extra, np.flatnonzero(routes == number))
            stage = _fit(stages[1], take_rows(X, rows), labels[rows], own, seed, **params)
            self.label_estimators_.append(stage)
        return self

    def _sharing(self, classifier: BaseEstimator) -> float:
        if self.sharing == "auto":
            searched = classifier.estimator if is_search(classifier) else classifier
            return _SHARING * isinstance(searched, StackedAutoencoderClassifier)
        check_number("sharing, unless it is 'auto',", self.sharing, 0, 1)
        if self.sharing and not (
            is_search(classifier) or has_fit_parameter(classifier, "sample_weight")
        ):
            raise ValueError(
                f"sharing must be 0, since the fit of {type(classifier).__name__} takes no "
                "sample_weight."
            )
        return float(self.sharing)

    def predict_category_proba(self, X: Iterable) -> Array:
        """Return the probability of each category.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_categories)
            Columns follow `categories_`.
        """
        check_is_fitted(self)
        return _class_probabilities(self.category_estimator_, indexable(X), self.categories_)

    def predict_category(self, X: Iterable) -> Array:
        """Return the most probable category of each row.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Values from `categories_`.
        """
        best = self.predict_category_proba(X).argmax(axis=1)
        return self.categories_[best]

    def predict_joint_proba(self, X: Iterable) -> Array:
        """Return the probability of each pair of category and label.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_categories, n_classes)
            Each row's table sums to 1.
        """
        route, X = self.predict_category_proba(X), indexable(X)
        if self.routing == "hard":
            route = np.eye(route.shape[1])[route.argmax(axis=1)]
        labels = [_class_probabilities(model, X, self.classes_) for model in self.label_estimators_]
        return route[:, :, None] * np.stack(labels, axis=1)

    def predict_proba(self, X: Iterable) -> Array:
        """Return the probability of each label, summed over the categories.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        return self.predict_joint_proba(X).sum(axis=1)

    def predict(self, X: Iterable) -> Array:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _scoring_stages(self) -> list[BaseEstimator]:
        """The stages that say what is familiar. The first is preferred, as it saw every row."""
        first = getattr(self, "category_estimator_", _or_default(self.category_estimator))
        second = getattr(self, "label_estimators_", [_or_default(self.label_estimator)])
        stages = [stage for stage in [first, *second] if hasattr(stage, "score_samples")]
        return stages[:1] if stages and stages[0] is first else stages

    @available_if(lambda self: bool(self._scoring_stages()))
    def score_samples(self, X: Iterable) -> Array:
        """Return how ordinary each row is: the higher, the more like the training rows.

        It is the first stage's score. If only the second stages have one, it is the best of
        theirs, each measured from its own threshold.

        Parameters
        ----------
        X : array-like or sequence of length n_samples
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Below `offset_` for a row that is unlike all of them.
        """
        check_is_fitted(self)
        (first, *others), X = self._scoring_stages(), indexable(X)
        shifted = (x.score_samples(X) - steps_of(x)[-1].offset_ + self.offset_ for x in others)
        return np.max([first.score_samples(X), *shifted], axis=0)

    @property
    def offset_(self) -> float:
        if not (hasattr(self, "label_estimators_") and self._scoring_stages()):
            raise AttributeError("offset_ needs a fitted stage that has score_samples.")
        return steps_of(self._scoring_stages()[0])[-1].offset_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        stages = [self.category_estimator, self.label_estimator]
        inputs = [get_tags(_or_default(stage)).input_tags for stage in stages]
        tags.input_tags.sparse = all(stage.sparse for stage in inputs)
        tags.input_tags.allow_nan = all(stage.allow_nan for stage in inputs)
        return tags


def _or_default(estimator: BaseEstimator | None) -> BaseEstimator:
    return StackedAutoencoderClassifier() if estimator is None else estimator


def _fit(
    stage: BaseEstimator, X: Iterable, y: Array, unlabelled: Iterable, seed: int, **params: Array
) -> BaseEstimator:
    """`params` are for the stage's last step."""
    if len(np.unique(y)) == 1:
        return DummyClassifier().fit(X, y)
    model = seed_unseeded(clone(stage), seed)
    unlabelled = unlabelled if takes_unlabelled(model) else []
    if n_rows(unlabelled) or params:
        return fit_with_unlabelled(model, X, y, unlabelled, **params)
    return model.fit(X, y)


def _class_probabilities(model: BaseEstimator, X: Matrix, classes: Array) -> Array:
    """A column for each of `classes`. A model without probabilities counts as certain."""
    if not hasattr(model, "predict_proba"):
        return (model.predict(X)[:, None] == classes).astype(float)
    known = model.predict_proba(X)
    probabilities = np.zeros((len(known), len(classes)))
    probabilities[:, np.searchsorted(classes, model.classes_)] = known
    return probabilities
