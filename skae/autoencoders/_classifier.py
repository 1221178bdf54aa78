"""The stacked autoencoder with a softmax layer."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from skae._network.layers import Layer
from skae._network.objectives import CrossEntropy
from skae._network.ramps import Ramps
from skae._network.scaling import OUTLIER_LIMIT, Scaler
from skae._solver.rows import Rows
from skae._solver.targets import LogitClassifier, class_means
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import check_weights, check_X_y
from skae._utils.parameters import as_list, check_flag, check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Table
from skae.autoencoders._base import NO_DIGESTS, upgrade_network
from skae.autoencoders._diagnose import warn_if_one_class
from skae.autoencoders._pretrain import stack_options
from skae.autoencoders._stacked import StackedAutoencoder
from skae.autoencoders._supervised import Task, check_validation_pair
from skae.autoencoders._two_parts import ADDED, SUPERVISED, TwoPartModel
from skae.linear import LinearModel, ShrunkDiscriminant, linear_scores

#: Smoothed labels train a shy model, so logits grow by this, times the smoothing, where rows far
#: outnumber columns. They shrink as much where it is the other way round: there the network
#: learns its rows by heart, and is too sure of new ones.
_SHARPENING = 5.0


@stored(
    "skae.StackedAutoencoderClassifier",
    fitted=[*SUPERVISED, "classes_", "class_prior_", "class_means_"],
    added={**ADDED, "fall_back": False, "class_prior_": None, "class_means_": None},
    convert=upgrade_network,
)
@dataclass(eq=False, repr=False)
class StackedAutoencoderClassifier(LogitClassifier, TwoPartModel):
    """Sparse autoencoders trained layer by layer, a softmax layer, then fine-tuning of all.

    Choose it to predict classes from rows of numbers. The defaults suit raw columns of any range,
    and any number of rows from a few for each class.

    With few rows for its columns, as in most studies of speech, a network learns the training
    rows by heart. So a :class:`ShrunkDiscriminant` is fitted beside it, and the answer is a
    weighted mean of the two models' logits. Neither knows of the other, and you can use each
    alone: they are `network_model_` and `linear_model_`.

    The parameters from `sparsity_proportion` to `max_iter` are those of
    :class:`SparseAutoencoder`. Each takes one value, or a sequence with one for each hidden layer.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100, 50)
        Units in each hidden layer. With none, the network is a softmax layer alone.
    sparsity_proportion : float or sequence, default=0.3
        The mean activation that each unit aims for.
    sparsity_weight : float or sequence, default=0.3
        Strength of the sparsity penalty.
    alpha : float or sequence, default=1e-2
        Strength of the weight decay in pretraining.
    activation : {"logistic", "satlin"} or sequence, default="logistic"
        The hidden layer's activation.
    decoder_activation : {"linear", "logistic", "satlin"} or sequence, default="linear"
        The activation of the decoder that pretraining uses.
    scaling : {"auto", "minmax", "matlab", None} or sequence, default="auto"
        How a layer scales its input. "auto" standardises the columns, with no say for wild
        values, and clips them at 4 deviations.
    noise : float or sequence, default=0.0
        Level of corruption. That of the first layer also applies in fine-tuning.
    noise_type : {"masking", "gaussian"} or sequence, default="masking"
        The kind of corruption.
    tied_weights : bool or sequence, default=False
        Whether a decoder shares its encoder's weights.
    max_iter : int or sequence, default=25
        The most iterations of pretraining for a layer. 0 leaves it out. The softmax layer gets as
        many, or half of `fine_tune_iter` if that is more.
    pretrained : SparseAutoencoder or StackedAutoencoder, optional
        A fitted model, perhaps of many unlabelled rows, whose copy replaces pretraining. It
        survives `clone`. It settles the parameters above, apart from the noise and `max_iter`,
        so giving them other values is an error. If you have the rows themselves, `X_unlabelled`
        in `fit` makes more of them.
    guidance : "auto" or float, default="auto"
        The discriminant's share in the answer, from 0 to 1. With 0 there is only the network, as
        in MATLAB. With "auto", held-out rows choose a share of at most a half.
    max_ramps : int, default=256
        The most ramps, which are more inputs for fine-tuning. Each rises across one part of a
        column's range, so that the network can follow steps and kinks. The columns that have over
        two values share them evenly, up to 12 each, and there is at most one for every two rows.
    fine_tune_iter : int, default=100
        The most iterations of fine-tuning. Before that, each decay is tried for a fifth as many.
        0 leaves the hidden layers as pretraining left them.
    fine_tune_alpha : "auto", float or sequence, default="auto"
        Weight decay once labels are used: one value, or one for each hidden layer and one for
        the output layer. With "auto", held-out rows choose among up to five strengths. In either
        case, the first hidden layer decays most on the inputs that it makes least use of.
    fine_tune_sparsity : bool, default=True
        Whether the sparsity penalty stays on in fine-tuning. Without it, as in MATLAB, mean
        activations drift away from `sparsity_proportion`.
    tol : float, default=0.03
        A phase stops when ten iterations lower its loss by less than this share of it.
    warm_start : bool, default=False
        Whether `fit` on a fitted model only fine-tunes its network further, with the decay and
        the share that were chosen before. Changing a parameter that only pretraining obeys is then
        an error. The discriminant is always fitted anew.
    memory : str, Path or joblib.Memory, optional
        Where to keep pretrained layers, so that a search over the parameters of fine-tuning
        pretrains once a fold. It needs an integer `random_state`.
    random_state : int, RandomState or None, default=None
        Seeds the starting points and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.
    label_smoothing : float, default=0.1
        The share of each training label that is spread over all classes. The trained logits are
        rescaled to make up for it.
    class_weight : "balanced", dict or None, default="balanced"
        Weights of the classes. "balanced" aims at unweighted average recall, and gives
        probabilities as if all classes were equally common. None aims at accuracy.
    fall_back : bool, default=True
        Whether the probabilities of a row whose `score_samples` is below `offset_` fade towards an
        even guess. That never changes its label, and spares a row that is only an extreme case of
        its class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the training weight, with `class_weight`.
    class_means_ : ndarray of shape (n_classes, n_features)
        Each class's mean training row.
    network_model_ : StackedAutoencoderClassifier
        The network alone, as ``guidance=0`` would have fitted it.
    linear_model_ : ShrunkDiscriminant or None
        The discriminant alone. None if its share is 0.
    autoencoders_ : list of SparseAutoencoder
        Each hidden layer as pretraining left it, which has seen no label.
    network_ : list of Layer
        The hidden layers and the output layer, after fine-tuning.
    scaler_ : object
        The network sees ``(X - scaler_.center) / scaler_.scale``, within ``±scaler_.limit``.
    ramps_ : object
        The network also sees each of its `columns` as a ramp from `low` to `high`.
        Their weights are the last rows of the first layer's.
    fine_tune_alpha_ : ndarray of shape (n_layers,)
        The decay of each layer in fine-tuning.
    decay_path_ : dict of str to ndarray
        For each decay that was tried: its "alpha" in each layer, its "n_iter", and its "error" on
        the held-out rows, which is the Brier score.
    guidance_ : float
        The share of `linear_model_` in the answer.
    loss_history_ : dict of str to dict
        A history like :class:`SparseAutoencoder`'s for each phase: "layer 1", "layer 2", …,
        "output layer", "fine-tuning".
    n_iter_ : int
        Iterations of all phases together, and of the decays that were tried.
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

    _: KW_ONLY
    label_smoothing: float = 0.1
    class_weight: str | dict | None = "balanced"
    fall_back: bool = True

    _INPUT_LIMIT = OUTLIER_LIMIT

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

        1. The columns are scaled, and each hidden layer is pretrained in turn, without labels.
        2. A fifth of the rows is held out, unless `X_val` is given. The softmax layer is trained
           on the others.
        3. On those, the network is briefly fine-tuned under each weight decay, from strong to
           weak, and the held-out rows choose one.
        4. It is fine-tuned further under that decay, on all the rows of `X`.
        5. The discriminant is fitted on all of them, and the held-out rows choose its share.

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
            The rows that choose the decay and the share, such as whole speakers. Pretraining and
            fine-tuning also stop once 25 iterations have not lowered the error on them, and keep
            the best weights.
        y_val : array-like of shape (n_validation,), optional
            Their labels.
        X_unlabelled : {array-like, sparse matrix} of shape (n_unlabelled, n_features), optional
            More rows of the same kind, which have no labels. They take part in the scaling and
            in pretraining, and the discriminant learns from its own guesses about them. Keep the
            test rows, and the test speakers, out of them.

        Returns
        -------
        self
            The fitted model.
        """
        check_number("label_smoothing", self.label_smoothing, 0, 0.5)
        check_flag("fall_back", self.fall_back)
        check_validation_pair(X_val, y_val)
        y, classes = _decode_one_hot(y, self.classes_ if self._resumes else None)
        inputs, labels = check_X_y(self, X, y, reset=not self._resumes)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels) if classes is None else classes
        weights = check_weights(sample_weight, len(labels))
        rows = _weighted(*self._training_rows(inputs, labels, weights))
        task = Task(
            Rows.of(inputs, weights),
            rows,
            self._unlabelled_rows(X_unlabelled),
            None if X_val is None else self._validation_rows(X_val, y_val),
            CrossEntropy(float(self.label_smoothing)),
            len(self.classes_),
            _SHARPENING * self.label_smoothing,
        )
        linear = ShrunkDiscriminant(class_weight=self.class_weight)
        with one_blas_thread():
            self._fit_parts(task, lambda: linear.fit(X, labels, weights, X_unlabelled=X_unlabelled))
            self._describe_classes(rows)
            warn_if_one_class(self.network_, rows.through(self._inputs))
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
        self.scaling_, self.row_digests_ = as_list(self.scaling)[0], NO_DIGESTS
        self.autoencoders_, self.loss_history_, self.guidance_ = [], {}, 0.0
        self.ramps_, self.fine_tune_alpha_, self.decay_path_ = Ramps.none(), np.empty(0), {}
        self.linear_model_ = self.familiarity_ = None
        self.class_prior_: Array | None = None
        self.class_means_: Array | None = None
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
            Now a classifier of the stack's inputs, without a linear part. It must have had no
            hidden layers.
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

    def _errors(self, outputs: Array, rows: Rows) -> Array:
        misses = softmax(outputs, axis=1)
        misses[np.arange(len(rows)), rows.targets] -= 1
        return np.vecdot(misses, misses)

    def _linear_outputs(self, model: LinearModel, block: Array) -> Array:
        """It has no opinion of a class without rows, as there may be after a warm start."""
        logits = np.zeros((len(block), len(self.classes_)))
        logits[:, np.searchsorted(self.classes_, model.classes_)] = linear_scores(model, block)
        return logits

    def _logits(self, block: Array) -> Array:
        logits = self._joined_outputs(block)
        if self.fall_back and self.familiarity_ is not None:
            means = self.class_means_
            typical = None if means is None else means[logits.argmax(axis=1)]
            logits *= self.familiarity_.trust(block, typical)[:, None]
        return logits

    def _describe_classes(self, rows: Rows) -> None:
        assert rows.targets is not None
        n_classes = len(self.classes_)
        self.class_prior_ = np.bincount(rows.targets, rows.weights / rows.weights.sum(), n_classes)
        self.class_means_ = class_means(rows, n_classes)

    def _validation_rows(self, X: Table, y: ArrayLike | None) -> Rows:
        X, y = check_X_y(self, X, _decode_one_hot(y, self.classes_)[0], reset=False)
        return _weighted(*self._labelled_rows(X, y, np.ones(len(y)), "y_val"))


def _weighted(rows: Rows, class_weights: Array) -> Rows:
    return replace(rows, weights=rows.weights * class_weights[rows.targets])


def _decode_one_hot(y: Table, classes: Array | None) -> tuple[Table, Array | None]:
    """Labels for MATLAB's rows of zeros and ones, and the classes. Other `y` stay as they are."""
    if y is None or sparse.issparse(y) or (T := np.asarray(y)).ndim != 2 or T.shape[1] < 2:
        return y, classes
    is_binary = np.isin(T, (0, 1)).all()
    if not (is_binary and (T.sum(axis=1) == 1).all()):
        advice = "For several labels a row, wrap the classifier in MultiOutputClassifier"
        if is_binary and (T.sum(axis=0) == 1).all():
            advice = "Its columns are like that; in MATLAB it is transposed"
        raise ValueError(f"y must be one label a row, or rows of zeros with one 1. {advice}.")
    classes = np.arange(T.shape[1]) if classes is None else classes
    if T.shape[1] != len(classes):
        raise ValueError(f"y has {T.shape[1]} columns, but there are {len(classes)} classes.")
    return classes[T.argmax(axis=1)], classes
