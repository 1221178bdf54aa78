"""The stacked autoencoder with a linear output layer."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skae._network.objectives import SquaredError
from skae._network.scaling import LARGEST
from skae._solver.column_scales import column_ranges, fit_scaler
from skae._solver.rows import Rows
from skae._solver.targets import Rater
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import as_columns, check_weights, check_X_y
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Table
from skae.autoencoders._base import upgrade_network
from skae.autoencoders._diagnose import warn_if_constant
from skae.autoencoders._supervised import Task, check_validation_pair
from skae.autoencoders._two_parts import ADDED, SUPERVISED, TwoPartModel
from skae.linear import AdaptiveRidge, LinearModel, linear_scores

#: A row is unfamiliar once it lies this share of the training range beyond that range.
_OVERSHOOT = 1 / 3


@stored(
    "skae.StackedAutoencoderRegressor",
    fitted=[*SUPERVISED, "target_scaler_", "input_range_"],
    added={**ADDED, "input_range_": None},
    convert=upgrade_network,
)
class StackedAutoencoderRegressor(Rater, TwoPartModel):
    """Sparse autoencoders trained layer by layer, a linear layer, then fine-tuning of all.

    Choose it when the label is a number: one or several ratings, such as arousal and valence, or
    a severity score. Each is standardised for training. An :class:`AdaptiveRidge` is fitted beside
    the network, and the answer is a weighted mean of the two.

    A network cannot follow a trend far beyond its training rows. For such a row, even if only one
    column that matters is far out, `score_samples` is below `offset_`.

    The parameters are explained under :class:`StackedAutoencoderClassifier`.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100, 50)
        Units in each hidden layer.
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
        How a layer scales its input.
    noise : float or sequence, default=0.0
        Level of corruption.
    noise_type : {"masking", "gaussian"} or sequence, default="masking"
        The kind of corruption.
    tied_weights : bool or sequence, default=False
        Whether a decoder shares its encoder's weights.
    max_iter : int or sequence, default=25
        The most iterations of pretraining for a layer.
    pretrained : SparseAutoencoder or StackedAutoencoder, optional
        A fitted model that replaces pretraining.
    guidance : "auto" or float, default="auto"
        The ridge's share in the answer, from 0 to 1. "auto" is at most a half.
    max_ramps : int, default=256
        The most ramps, which are more inputs for fine-tuning.
    fine_tune_iter : int, default=100
        The most iterations of fine-tuning.
    fine_tune_alpha : "auto", float or sequence, default="auto"
        Weight decay once targets are used. With "auto", held-out rows choose it.
    fine_tune_sparsity : bool, default=True
        Whether the sparsity penalty stays on in fine-tuning.
    tol : float, default=0.03
        A phase stops when ten iterations lower its loss by less than this share of it.
    warm_start : bool, default=False
        Whether `fit` on a fitted model only fine-tunes its network further.
    memory : str, Path or joblib.Memory, optional
        Where to keep pretrained layers.
    random_state : int, RandomState or None, default=None
        Seeds the starting points and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.

    Attributes
    ----------
    network_model_ : StackedAutoencoderRegressor
        The network alone, as ``guidance=0`` would have fitted it.
    linear_model_ : AdaptiveRidge or None
        The ridge alone. None if its share is 0.
    autoencoders_ : list of SparseAutoencoder
        Each hidden layer as pretraining left it.
    network_ : list of Layer
        The hidden layers and the output layer, after fine-tuning.
    scaler_, target_scaler_ : object
        The `center` and `scale` of the inputs, and of the targets.
    ramps_ : object
        The `columns` of the ramps, and their `low` and `high` ends.
    fine_tune_alpha_ : ndarray of shape (n_layers,)
        The decay of each layer in fine-tuning.
    decay_path_ : dict of str to ndarray
        For each decay that was tried: its "alpha", its "n_iter", and its squared "error" on the
        standardised targets of the held-out rows.
    guidance_ : float
        The share of `linear_model_` in the answer.
    input_range_ : ndarray of shape (2, n_features)
        The least and the greatest training value of each column.
    loss_history_ : dict of str to dict
        The loss of each phase.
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
    StackedAutoencoderClassifier : The same for classes.

    References
    ----------
    .. [1] Stanford's UFLDL tutorial, "Autoencoders".
       http://ufldl.stanford.edu/tutorial/unsupervised/Autoencoders/

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skae import StackedAutoencoderRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> model = StackedAutoencoderRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.7
    True
    """

    linear_model_: AdaptiveRidge | None
    input_range_: Array | None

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

        The steps are those of :meth:`StackedAutoencoderClassifier.fit`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. A memory map is read in blocks.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The values to predict.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.
        X_val : {array-like, sparse matrix} of shape (n_validation, n_features), optional
            The rows that choose the decay and the share, such as whole speakers. Pretraining and
            fine-tuning also stop once 25 iterations have not lowered the error on them, and keep
            the best weights.
        y_val : array-like of shape (n_validation,) or (n_validation, n_targets), optional
            Their values.
        X_unlabelled : {array-like, sparse matrix} of shape (n_unlabelled, n_features), optional
            More rows of the same kind, which have no labels. They take part in the scaling and
            in pretraining. Keep the test rows, and the test speakers, out of them.

        Returns
        -------
        self
            The fitted model.
        """
        check_validation_pair(X_val, y_val)
        inputs, y = check_X_y(self, X, y, reset=not self._resumes, multi_output=True)
        weights = check_weights(sample_weight, inputs.shape[0])
        rows = Rows.of(inputs, weights, as_columns(y))
        if not self._resumes:
            self.target_scaler_ = fit_scaler(Rows(rows.targets, None, rows.weights), "auto")
        task = Task(
            Rows.of(inputs, weights),
            self._scaled(rows),
            self._unlabelled_rows(X_unlabelled),
            None if X_val is None else self._validation_rows(X_val, y_val),
            SquaredError(),
            len(self.target_scaler_.scale),
        )
        with one_blas_thread():
            self._fit_parts(task, lambda: AdaptiveRidge().fit(X, y, weights))
            self.input_range_ = column_ranges(rows)
            scaled = task.rows.through(self._inputs)
            warn_if_constant(self.network_, scaled, "The regressor", "fine_tune_alpha")
        return self

    def _ratings(self, block: Array) -> Array:
        return self.target_scaler_.inverse_transform(self._joined_outputs(block))

    def _errors(self, outputs: Array, rows: Rows) -> Array:
        return np.sum((outputs - rows.targets) ** 2, axis=1)

    def _linear_outputs(self, model: LinearModel, block: Array) -> Array:
        return self.target_scaler_.transform(linear_scores(model, block))

    def _familiarity(self, block: Array) -> Array:
        """Saturating units flatten a trend, so a row may not go far where the network looks."""
        if self.input_range_ is None:
            return super()._familiarity(block)
        unclipped, weights = replace(self.scaler_, limit=LARGEST), self.network_[0].weights
        scaled, (low, high) = unclipped.transform(block), self.scaler_.transform(self.input_range_)
        uses = np.bincount([*range(len(low)), *self.ramps_.columns], np.vecdot(weights, weights))
        overshoot = (scaled - scaled.clip(low, high)) ** 2 @ uses
        overshoot /= (high - low) ** 2 @ uses + 1e-30
        return super()._familiarity(block) - np.sqrt(overshoot) / _OVERSHOOT

    def _validation_rows(self, X: Table, y: Table) -> Rows:
        X, y = check_X_y(self, X, y, reset=False, multi_output=True)
        return self._scaled(Rows.of(X, targets=as_columns(y)))

    def _scaled(self, rows: Rows) -> Rows:
        assert rows.targets is not None
        if rows.targets.shape[1] != (n_targets := len(self.target_scaler_.scale)):
            raise ValueError(f"Expected {n_targets} targets a row; got {rows.targets.shape[1]}.")
        return replace(rows, targets=self.target_scaler_.transform(rows.targets))
