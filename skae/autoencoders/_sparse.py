"""The autoencoder with one hidden layer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skae._network.activations import DECODING, ENCODING, count_active
from skae._network.layers import Layer
from skae._network.objectives import Penalty
from skae._network.scaling import Scaler
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS, fit_scaler
from skae._solver.initialize import initial_autoencoder
from skae._solver.problem import Budget, History, Problem, count_iterations, join_histories
from skae._solver.rows import STARTING_ROWS, Rows
from skae._solver.shortcuts import optimize_along_principal_axes, optimize_in_row_span
from skae._solver.subspace import SPARE_AXES
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import (
    FITTED,
    NO_DIGESTS,
    BaseAutoencoder,
    reconstruction_loss,
    total_variance,
    upgrade_network,
)
from skae.autoencoders._diagnose import warn_if_constant, warn_if_out_of_range, warn_if_unfinished

#: Nine tenths of the iterations, or so many, are first taken on a sample and along its principal
#: axes, where they cost little. A linear decoder spans only one axis for each unit.
_PRINCIPAL_ITER = 28
#: With "auto", the sparsity weight is this times the variance that each active unit has to explain.
#: Top-k units are sparse without it, and only have to be kept alive.
_FIRMNESS, _TOPK_FIRMNESS = 2.0, 0.06


@stored("skae.SparseAutoencoder", fitted=FITTED, convert=upgrade_network)
@dataclass(eq=False, repr=False)
class SparseAutoencoder(BaseAutoencoder):
    """An autoencoder whose hidden units are each active for a small share of the rows.

    It learns, without labels, to turn each row into a code and the code back into the row. Since
    few units are active at once, each comes to stand for one pattern in the data. Choose it to
    find such patterns, to compress rows, or to spot rows that it cannot reproduce.

    L-BFGS minimises half the squared reconstruction error of a row, plus weight decay, plus the
    Kullback-Leibler divergence of each unit's mean activation from `sparsity_proportion`. The
    three parameters of that loss mean what they do in MATLAB's ``trainAutoencoder``. Such codes
    are small on average, but seldom 0. With ``activation="topk"``, all but a few in each row are.

    Parameters
    ----------
    n_components : int, default=100
        Number of hidden units.
    sparsity_proportion : float, default=0.1
        The mean activation that each unit aims for, strictly between 0 and 1. With "topk", the
        share of the units that a row keeps, rounded to a whole number of at least one.
    sparsity_weight : float or "auto", default="auto"
        Strength of the sparsity penalty. 0 gives a plain autoencoder. "auto" is strong enough for
        `sparsity_proportion` to be met on a table of any width. With "topk", the penalty only
        spreads the work over the units, so that none dies, and "auto" is gentle.
    alpha : float, default=1e-3
        Strength of the weight decay. Biases do not decay.
    activation : {"logistic", "satlin", "topk"}, default="logistic"
        The encoder's activation. "satlin" is the identity, clipped to [0, 1]. "topk" keeps a
        row's largest positive units as they are, and sets the rest to 0.
    decoder_activation : {"linear", "logistic", "satlin"}, default="linear"
        The decoder's activation.
    scaling : {"auto", "minmax", "matlab", None}, default="auto"
        "auto" standardises each column for a linear decoder, and otherwise maps it to [0, 1],
        as "minmax" always does. "matlab" is ``ScaleData``: it maps to [0, 1], or to [-1, 1] for
        a linear decoder, but measures the error in the data's own units. None suits columns
        that share one scale, such as pixels in [0, 1].
    noise : float, default=0.0
        If positive, the model learns to undo corruption of its scaled inputs: the share that
        is masked, or the standard deviation of Gaussian noise.
    noise_type : {"masking", "gaussian"}, default="masking"
        The kind of corruption.
    tied_weights : bool, default=False
        Whether the decoder's weights are the encoder's, transposed.
    max_iter : int, default=200
        The most iterations of L-BFGS. 0 keeps the starting point.
    tol : float, default=1e-4
        Training stops when ten iterations lower the loss by less than this share of it.
    warm_start : bool, default=False
        Whether `fit` continues from the present weights and scaling.
    random_state : int, RandomState or None, default=None
        Seeds the starting point and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The encoder's weights on the scaled inputs, one row a unit.
    network_ : list of Layer
        The encoder and the decoder.
    scaler_ : object
        Has `center` and `scale`; the network sees ``(X - center) / scale``.
    loss_history_ : dict of str to ndarray
        "total" and its terms "error", "weight_decay" and "sparsity", at the start and after
        each iteration; with validation data, also its error, as "validation".
    n_iter_ : int
        Iterations of the last call to `fit`.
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
    StackedAutoencoder : Several of these, each on the codes of the one before.
    skae.matlab.train_autoencoder : The same model, with the options and defaults of MATLAB.

    References
    ----------
    .. [1] Stanford's UFLDL tutorial, "Autoencoders".
       http://ufldl.stanford.edu/tutorial/unsupervised/Autoencoders/
    .. [2] A. Makhzani and B. Frey, "k-Sparse Autoencoders", ICLR 2014.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skae import SparseAutoencoder
    >>> X = load_digits().data
    >>> model = SparseAutoencoder(25, random_state=0).fit(X)
    >>> codes = model.transform(X)
    >>> codes.shape, round(float(codes.mean()), 1)
    ((1797, 25), 0.1)
    >>> model.inverse_transform(codes).shape
    (1797, 64)
    >>> model = SparseAutoencoder(25, activation="topk", sparsity_proportion=3 / 25)
    >>> int((model.fit_transform(X) > 0).sum(axis=1).max())
    3
    """

    n_components: int = 100
    _: KW_ONLY
    sparsity_proportion: float = 0.1
    sparsity_weight: float | str = "auto"
    alpha: float = 1e-3
    activation: str = "logistic"
    decoder_activation: str = "linear"
    scaling: str | None = "auto"
    noise: float = 0.0
    noise_type: str = "masking"
    tied_weights: bool = False
    max_iter: int = 200
    tol: float = 1e-4
    warm_start: bool = False
    random_state: Seed = None
    verbose: bool = False

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Table | None = None,
    ) -> Self:
        """Learn to encode and decode the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. A memory map is read in blocks.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.
        X_val : {array-like, sparse matrix} of shape (n_validation, n_features), optional
            Training stops once 25 iterations have not lowered the error on these rows, and
            keeps the best weights.

        Returns
        -------
        self
            The fitted model.
        """
        check_parameters(self)
        resumes = self.warm_start and self.__sklearn_is_fitted__()
        rows, validation = self._training_rows(X, sample_weight, X_val, reset=not resumes)
        with one_blas_thread():
            if resumes:
                self._check_matches(self.network_, self.scaling_, "With warm_start=True")
            else:
                self.scaler_ = fit_scaler(rows, self.scaling, self.decoder_activation)
                self.scaling_, self.row_digests_ = self.scaling, NO_DIGESTS
            self._remember(rows, validation, earlier=self.row_digests_)
            scale = self.scaler_.transform
            rows, validation = rows.through(scale), validation and validation.through(scale)
            train(self, rows, validation, "SparseAutoencoder", self.network_ if resumes else None)
        return self

    def adopt(
        self,
        layers: Sequence[Layer],
        scaler: Scaler | None = None,
        history: History | None = None,
        row_digests: Array = NO_DIGESTS,
    ) -> Self:
        """Become fitted with weights that were trained elsewhere.

        Parameters
        ----------
        layers : sequence of Layer
            The encoder and the decoder. Their sizes and activations must match the parameters.
        scaler : object, optional
            Another model's `scaler_`, if the layers expect scaled rows.
        history : dict, optional
            Becomes `loss_history_`.
        row_digests : ndarray, optional
            Another model's `row_digests_`, if the layers were trained on its rows.

        Returns
        -------
        self
            The fitted model.
        """
        check_parameters(self)
        self._check_matches(layers, self.scaling, "To adopt these layers")
        self.network_, self.n_features_in_ = list(layers), len(layers[0].weights)
        self.scaler_, self.scaling_ = scaler or Scaler.identity(self.n_features_in_), self.scaling
        self.loss_history_, self.row_digests_ = history or {}, row_digests
        return self

    @property
    def components_(self) -> Array:
        check_is_fitted(self)
        return self.network_[0].weights.T

    def _check_matches(self, layers: Sequence[Layer], scaling: str | None, purpose: str) -> None:
        encoder, decoder = layers
        for name, value in {
            "n_components": len(encoder.bias),
            "activation": encoder.activation,
            "decoder_activation": decoder.activation,
            "scaling": scaling,
        }.items():
            if getattr(self, name) != value:
                raise ValueError(f"{purpose}, {name} must be {value!r}, as it was in training.")
        if encoder.n_active != count_kept(self):
            raise ValueError(
                f"{purpose}, sparsity_proportion must be {encoder.n_active}/{encoder.n_units}: "
                "the encoder keeps so many units, its n_active."
            )


def check_parameters(model: SparseAutoencoder) -> None:
    check_number("n_components", model.n_components, 1, integer=True)
    check_number("sparsity_proportion", model.sparsity_proportion, 0, 1, strict=True)
    if isinstance(model.sparsity_weight, str):
        check_choice("sparsity_weight", model.sparsity_weight, ["auto"])
    else:
        check_number("sparsity_weight", model.sparsity_weight, 0)
    for name in ("alpha", "tol"):
        check_number(name, getattr(model, name), 0)
    check_number("max_iter", model.max_iter, 0, integer=True)
    check_choice("activation", model.activation, ENCODING)
    check_choice("decoder_activation", model.decoder_activation, DECODING)
    check_choice("scaling", model.scaling, SCALINGS)
    for name in ("tied_weights", "warm_start"):
        check_flag(name, getattr(model, name))
    Noise.checked(model.noise, model.noise_type)


def encoder_penalty(model: SparseAutoencoder, variance: float = 1.0) -> Penalty:
    """The encoder's, in a network whose targets have this total variance."""
    weight = model.sparsity_weight
    if isinstance(weight, str):
        firmness = _TOPK_FIRMNESS if model.activation == "topk" else _FIRMNESS
        weight = firmness * variance / (model.n_components * model.sparsity_proportion)
    return Penalty(model.alpha, weight, model.sparsity_proportion)


def train(
    model: SparseAutoencoder,
    rows: Rows,
    validation: Rows | None,
    name: str,
    start: list[Layer] | None = None,
) -> None:
    """Learn the layers from rows that have been through `scaler_`."""
    start_seed, noise_seed = draw_seeds(model.random_state, 2)
    warn_if_out_of_range(rows, model.decoder_activation)
    budget = Budget(name, model.max_iter, model.tol, noise_seed, model.verbose)
    layers, error = start or _start(model, rows, start_seed), reconstruction_loss(model)
    if model.tied_weights:
        layers = [layers[0], replace(layers[1], weights=layers[0].weights.T)]
    variance = total_variance(rows, error) if model.sparsity_weight == "auto" else 1.0
    penalties = [encoder_penalty(model, variance), Penalty(model.alpha)]
    noise = Noise(model.noise, model.noise_type)
    problem = Problem(layers, penalties, error, rows, validation, noise, model.tied_weights)

    history: History = {}
    if start is None and problem.ignores_columns:
        pause = min(_PRINCIPAL_ITER, model.max_iter * 9 // 10)
        sample = replace(problem, rows=rows.thinned(STARTING_ROWS))
        layers, history = optimize_along_principal_axes(
            sample, replace(budget, pause=pause), model.n_components + SPARE_AXES
        )
    rest = replace(budget, spent=count_iterations(history))
    layers, more = optimize_in_row_span(replace(problem, layers=layers), rest)
    history = join_histories(history, more)
    model.network_, model.loss_history_ = layers, history
    warn_if_unfinished(history, name, "max_iter", model.max_iter)
    if model.max_iter:
        warn_if_constant(layers, rows, name, "alpha or sparsity_weight")


def _start(model: SparseAutoencoder, rows: Rows, seed: int) -> list[Layer]:
    return initial_autoencoder(
        *rows.sample(),
        model.n_components,
        (model.activation, model.decoder_activation),
        model.sparsity_proportion if model.sparsity_weight or count_kept(model) else 0.5,
        model.tied_weights,
        np.random.default_rng(seed),
    )


def count_kept(model: SparseAutoencoder) -> int:
    """The `n_active` of the encoder."""
    is_topk = model.activation == "topk"
    return count_active(model.n_components, model.sparsity_proportion) if is_topk else 0
