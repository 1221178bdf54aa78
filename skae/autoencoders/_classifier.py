"""The stacked autoencoder with a softmax layer."""

import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from joblib import Memory
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from skae._network.layers import Layer
from skae._network.objectives import CrossEntropy
from skae._network.scaling import Scaler
from skae._solver.guidance.linear import Discriminant
from skae._solver.guidance.task import Task
from skae._solver.rows import Rows, map_blocks
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import check_weights, check_X, check_X_y
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import FITTED, NO_DIGESTS, upgrade_network
from skae.autoencoders._diagnose import warn_if_one_class
from skae.autoencoders._pretrain import stack_options
from skae.autoencoders._stacked import StackedAutoencoder
from skae.autoencoders._supervised import SupervisedStack, check_validation_pair

#: Smoothed labels train a shy model. Logits grow by this, times the smoothing, to make up.
_SHARPENING = 3.5


@stored(
    "skae.StackedAutoencoderClassifier",
    fitted=[*FITTED, "autoencoders_", "guidance_", "classes_", "familiarity_", "class_prior_"],
    added={
        "guidance": 0.0,
        "guidance_": 0.0,
        "fall_back": False,
        "familiarity_": None,
        "class_prior_": None,
    },
    from_format_1=upgrade_network,
)
class StackedAutoencoderClassifier(ClassifierMixin, SupervisedStack):
    """Sparse autoencoders trained layer by layer, a softmax layer, then fine-tuning of all.

    Choose it to predict classes from rows of numbers. The defaults suit raw columns of any range,
    and any number of rows from a few for each class.

    With few rows for its columns, as in most studies of speech, a network left to itself learns
    the training rows by heart. So `fit` first tries a linear discriminant with a shrunk
    covariance [3]_ on held-out clusters of rows. Unless curved boundaries do better, the network
    is trained along that model's directions, and also on drawn rows that the model labels. The
    held-out rows also set how confident the probabilities are.

    The parameters from `sparsity_proportion` to `max_iter` are those of
    :class:`SparseAutoencoder`. Each takes one value, or a sequence with one for each hidden layer.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100, 50)
        Units in each hidden layer. With none, the model is a softmax layer alone.
    sparsity_proportion : float or sequence, default=0.3
        The mean activation that each unit aims for.
    sparsity_weight : float or sequence, default=1.0
        Strength of the sparsity penalty.
    alpha : float or sequence, default=1e-2
        Strength of the weight decay in pretraining.
    activation : {"logistic", "satlin"} or sequence, default="logistic"
        The hidden layer's activation.
    decoder_activation : {"linear", "logistic", "satlin"} or sequence, default="linear"
        The activation of the decoder that pretraining uses.
    scaling : {"auto", "minmax", "matlab", None} or sequence, default="auto"
        How a layer scales its input. Standardised columns are clipped at 4 deviations.
    noise : float or sequence, default=0.0
        Level of corruption. That of the first layer also applies in fine-tuning.
    noise_type : {"masking", "gaussian"} or sequence, default="masking"
        The kind of corruption.
    tied_weights : bool or sequence, default=False
        Whether a decoder shares its encoder's weights.
    max_iter : int or sequence, default=25
        The most iterations of pretraining for a layer. 0 leaves it out.
    pretrained : SparseAutoencoder or StackedAutoencoder, optional
        A fitted model, perhaps of many unlabelled rows, whose copy replaces pretraining. It
        survives `clone`. It settles the parameters above, apart from the noise of fine-tuning,
        so giving them other values is an error. If you have the rows themselves, `X_unlabelled`
        in `fit` makes more of them.
    guidance : "auto" or float, default="auto"
        The share of the error in fine-tuning that comes from the discriminant's rows. "auto" is
        at least 0.95, or 0 where a free network is likely to do better. There is no guide with
        `noise`, without fine-tuning or hidden layers, or for rows too large to hold in memory.
    fine_tune_iter : int, default=50
        The most iterations of fine-tuning. 0 leaves it out.
    fine_tune_alpha : "auto", float or sequence, default="auto"
        Weight decay once labels are used: one value, or one for each hidden layer and one for
        the output layer. "auto" grows with a layer's inputs and falls with the number of rows.
    fine_tune_sparsity : bool, default=True
        Whether the sparsity penalty stays on in fine-tuning. Without it, as in MATLAB, mean
        activations drift away from `sparsity_proportion`.
    label_smoothing : float, default=0.1
        The share of each training label that is spread over all classes. The trained logits are
        enlarged to make up for it.
    class_weight : "balanced", dict or None, default="balanced"
        Weights of the classes. "balanced" aims at unweighted average recall, and gives
        probabilities as if all classes were equally common. None aims at accuracy.
    fall_back : bool, default=True
        Whether the probabilities of a row that is unlike all the training rows fade towards
        `class_prior_`. See `score_samples`.
    tol : float, default=1e-4
        A phase stops when ten iterations lower its loss by less than this share of it.
    warm_start : bool, default=False
        Whether `fit` on a fitted model only fine-tunes it further, without a guide. Changing a
        parameter that only pretraining obeys is then an error.
    memory : str, Path or joblib.Memory, optional
        Where to keep pretrained layers, so that a search over the parameters of fine-tuning
        pretrains once a fold. It needs an integer `random_state`.
    random_state : int, RandomState or None, default=None
        Seeds the starting points and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the training weight, with `class_weight`.
    autoencoders_ : list of SparseAutoencoder
        Each hidden layer as pretraining left it.
    network_ : list of Layer
        The hidden layers and the output layer, after fine-tuning.
    scaler_ : object
        The network sees ``(X - scaler_.center) / scaler_.scale``, within ``±scaler_.limit``.
    guidance_ : float
        The share that the guide had, or 0 if there was none.
    loss_history_ : dict of str to dict
        A history like :class:`SparseAutoencoder`'s for each phase: "layer 1", "layer 2", …,
        "output layer", "fine-tuning". There may also be a "head start" on part of the rows.
    n_iter_ : int
        Iterations of all phases together.
    n_encoders_ : int
        How many of the layers in `network_` encode.
    row_digests_ : ndarray
        Hashes of the training rows, for `has_seen`.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    See Also
    --------
    StackedAutoencoderRegressor : The same for ratings.
    make_speech_model : This classifier behind features of recordings.

    References
    ----------
    .. [1] Stanford's UFLDL tutorial, "Autoencoders".
       http://ufldl.stanford.edu/tutorial/unsupervised/Autoencoders/
    .. [2] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.
    .. [3] scikit-learn's examples, "Normal and Shrinkage Linear Discriminant Analysis for
       classification".

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skae import StackedAutoencoderClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = StackedAutoencoderClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> list(model.loss_history_)
    ['layer 1', 'layer 2', 'output layer', 'fine-tuning']
    """

    classes_: Array
    class_prior_: Array | None

    _AUTO_DECAY = (0.2, 0.1, 0.005)
    _INPUT_LIMIT = 4.0

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100, 50),
        *,
        sparsity_proportion: float | Sequence[float] = 0.3,
        sparsity_weight: float | Sequence[float] = 1.0,
        alpha: float | Sequence[float] = 1e-2,
        activation: str | Sequence[str] = "logistic",
        decoder_activation: str | Sequence[str] = "linear",
        scaling: str | Sequence[str | None] | None = "auto",
        noise: float | Sequence[float] = 0.0,
        noise_type: str | Sequence[str] = "masking",
        tied_weights: bool | Sequence[bool] = False,
        max_iter: int | Sequence[int] = 25,
        pretrained: BaseEstimator | None = None,
        guidance: float | str = "auto",
        fine_tune_iter: int = 50,
        fine_tune_alpha: float | Sequence[float] | str = "auto",
        fine_tune_sparsity: bool = True,
        label_smoothing: float = 0.1,
        class_weight: str | dict | None = "balanced",
        fall_back: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        memory: str | os.PathLike | Memory | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.sparsity_proportion = sparsity_proportion
        self.sparsity_weight = sparsity_weight
        self.alpha = alpha
        self.activation = activation
        self.decoder_activation = decoder_activation
        self.scaling = scaling
        self.noise = noise
        self.noise_type = noise_type
        self.tied_weights = tied_weights
        self.max_iter = max_iter
        self.pretrained = pretrained
        self.guidance = guidance
        self.fine_tune_iter = fine_tune_iter
        self.fine_tune_alpha = fine_tune_alpha
        self.fine_tune_sparsity = fine_tune_sparsity
        self.label_smoothing = label_smoothing
        self.class_weight = class_weight
        self.fall_back = fall_back
        self.tol = tol
        self.warm_start = warm_start
        self.memory = memory
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Table | None = None,
        y_val: ArrayLike | None = None,
        X_unlabelled: Table | None = None,
    ) -> Self:
        """Pretrain on `X`, then learn to predict `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. A memory map is read in blocks.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Labels of any type, of at least two classes. Rows of zeros with one 1, as in MATLAB,
            stand for the labels 0, 1, …
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.
        X_val : {array-like, sparse matrix} of shape (n_validation, n_features), optional
            Each phase stops once 25 iterations have not lowered its error on these rows, and
            keeps the best weights.
        y_val : array-like of shape (n_validation,), optional
            Their labels.
        X_unlabelled : {array-like, sparse matrix} of shape (n_unlabelled, n_features), optional
            More rows of the same kind, which have no labels. They take part in the scaling and
            in pretraining, and the guide learns from its own guesses about them, unless that does
            worse on held-out labels. Keep the test rows, and the test speakers, out of them.

        Returns
        -------
        self
            The fitted model.
        """
        check_number("label_smoothing", self.label_smoothing, 0, 0.5)
        check_flag("fall_back", self.fall_back)
        check_validation_pair(X_val, y_val)
        y, classes = _decode_one_hot(y, self.classes_ if self._resumes else None)
        X, y = check_X_y(self, X, y, reset=not self._resumes)
        check_classification_targets(y)
        weights = check_weights(sample_weight, len(y))
        self.classes_ = np.unique(y) if classes is None else classes
        rows, importance = self._labelled_rows(X, y, weights, "y")
        if len(np.unique(y[weights > 0])) < 2:
            raise ValueError("y has only one class of non-zero weight; at least two are needed.")
        validation = None
        if X_val is not None:
            y_val = _decode_one_hot(y_val, self.classes_)[0]
            X_val, y_val = check_X_y(self, X_val, y_val, reset=False)
            validation, weights = self._labelled_rows(X_val, y_val, np.ones(len(y_val)), "y_val")
            validation = replace(validation, weights=weights)

        n_classes = len(self.classes_)
        assert rows.targets is not None
        self.class_prior_ = np.bincount(rows.targets, importance / importance.sum(), n_classes)
        task = Task(
            rows,
            importance,
            validation,
            self._unlabelled_rows(X_unlabelled),
            CrossEntropy(float(self.label_smoothing)),
            n_classes,
            [Discriminant(self.class_prior_)],
        )
        with one_blas_thread():
            start = _sharpen(self.network_, 1 / self._sharpening) if self._resumes else None
            self.network_ = _sharpen(self._train(task, start), self._sharpening)
            rows = task.by_importance().rows.through(self.scaler_.transform)
            warn_if_one_class(self.network_, rows)
        return self

    def adopt(
        self,
        layers: Sequence[Layer],
        scaler: Scaler | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Become fitted with weights that were trained elsewhere.

        Parameters
        ----------
        layers : sequence of Layer
            The hidden layers, which set `hidden_layer_sizes` and `activation`, then a linear
            layer that gives the logits.
        scaler : object, optional
            Another model's `scaler_`, if the layers expect scaled rows.
        classes : array-like of shape (n_classes,), optional
            The label of each output, sorted. By default 0, 1, …

        Returns
        -------
        self
            The fitted model.
        """
        *hidden, output = layers
        self.hidden_layer_sizes = tuple(len(layer.bias) for layer in hidden)
        self.activation = tuple(layer.activation for layer in hidden)
        self.network_, self.n_features_in_ = list(layers), len(layers[0].weights)
        self.classes_ = np.arange(len(output.bias)) if classes is None else np.asarray(classes)
        self.scaler_ = scaler or Scaler.identity(self.n_features_in_)
        self.scaling_, self.row_digests_ = np.ravel(np.array(self.scaling, object))[0], NO_DIGESTS
        self.autoencoders_, self.loss_history_, self.guidance_ = [], {}, 0.0
        self.familiarity_ = self.class_prior_ = None
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @all_or_nothing
    def prepend(self, stack: StackedAutoencoder) -> Self:
        """Put a stack's encoders in front of a classifier that was fitted on its codes.

        Parameters
        ----------
        stack : StackedAutoencoder
            Fitted. It is copied.

        Returns
        -------
        self
            Now a classifier of the stack's inputs. It must have had no hidden layers.
        """
        check_is_fitted(self)
        stack, depth = deepcopy(stack), stack.n_encoders_
        if self.n_encoders_:
            raise ValueError("The classifier at the end must be a softmax layer alone.")
        if (width := len(stack.get_feature_names_out())) != self.n_features_in_:
            raise ValueError(
                f"Model {depth} gives {width} codes, but model {depth + 1} takes "
                f"{self.n_features_in_}."
            )
        layers = [*stack.network_[:depth], self.scaler_.fold_into(self.network_[0])]
        phases = list(self.loss_history_.values())
        self.set_params(**stack_options(stack.autoencoders_)).adopt(layers, classes=self.classes_)
        self._take_inputs_of(stack)
        self.autoencoders_, self.loss_history_ = stack.autoencoders_, stack.loss_history_
        if phases:  # the last one stands for them all
            self.loss_history_["output layer"] = phases[-1]
        return self

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows whose label is predicted.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Their true labels, in either form that `fit` takes.
        sample_weight : array-like of shape (n_samples,), optional
            Weights of the rows.

        Returns
        -------
        float
            The accuracy.
        """
        check_is_fitted(self)
        return super().score(X, _decode_one_hot(y, self.classes_)[0], sample_weight)

    def decision_function(self, X: Table) -> Array:
        """Return the logits.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the log odds of the second.
        """
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict(self, X: Table) -> Array:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Table) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Table) -> Array:
        """Return the logarithm of `predict_proba`, without its underflow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        logits = self._logits(X)
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def _logits(self, X: Table) -> Array:
        check_is_fitted(self)
        return map_blocks(self._trusted_logits, check_X(self, X, reset=False))

    def _trusted_logits(self, block: Array) -> Array:
        logits = self._forward(block)
        if not self.fall_back or self.familiarity_ is None or self.class_prior_ is None:
            return logits
        trust = self.familiarity_.trust(block)[:, None]
        return trust * logits + (1 - trust) * np.log(self.class_prior_ + 1e-300)

    @property
    def _sharpening(self) -> float:
        return 1 + _SHARPENING * self.label_smoothing * (1 - self.guidance_)

    def _labelled_rows(self, X: Table, y: Array, weights: Array, name: str) -> tuple[Rows, Array]:
        """Rows with class indices as targets, and their weights times `class_weight`."""
        labels, inverse = np.unique(y, return_inverse=True)
        position = {label: index for index, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in position]:
            raise ValueError(f"{name} has labels {unknown} that are not among {list(position)}.")
        rows = Rows.of(X, weights, np.array([position[x] for x in labels.tolist()])[inverse])
        assert rows.targets is not None
        weights = rows.weights * self._class_weights(rows.targets, rows.weights)[rows.targets]
        if not weights.any():
            raise ValueError(f"class_weight is zero for every class in {name}.")
        return rows, weights

    def _class_weights(self, targets: Array, weights: Array) -> Array:
        if isinstance(self.class_weight, dict):
            for weight in self.class_weight.values():
                check_number("Each value of class_weight", weight, 0)
            return compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        check_choice("class_weight, unless it is a dict,", self.class_weight, ["balanced", None])
        totals = np.bincount(targets, weights)
        return 1 / np.where((totals > 0) & (self.class_weight is not None), totals, 1)


def _decode_one_hot(y: Table, classes: Array | None) -> tuple[Table, Array | None]:
    """Labels for MATLAB's rows of zeros and ones, and the classes. Other `y` stay as they are."""
    if y is None or sparse.issparse(y) or (T := np.asarray(y)).ndim != 2 or T.shape[1] < 2:
        return y, classes
    if not (np.isin(T, (0, 1)).all() and (T.sum(axis=1) == 1).all()):
        raise ValueError(
            "y must be one label a row, or rows of zeros with one 1; in MATLAB it is transposed."
        )
    classes = np.arange(T.shape[1]) if classes is None else classes
    if T.shape[1] != len(classes):
        raise ValueError(f"y has {T.shape[1]} columns, but there are {len(classes)} classes.")
    return classes[T.argmax(axis=1)], classes


def _sharpen(layers: Sequence[Layer], factor: float) -> list[Layer]:
    *hidden, output = layers
    return [*hidden, Layer(output.weights * factor, output.bias * factor, output.activation)]
