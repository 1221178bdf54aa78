"""The autoencoder with one hidden layer."""

from collections.abc import Sequence
from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skae._network.layers import Layer
from skae._network.scaling import Scaler
from skae._solver.column_scales import fit_scaler
from skae._solver.problem import History
from skae._utils.fitting import all_or_nothing
from skae._utils.parameters import check_flag
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import FITTED, NO_DIGESTS, BaseAutoencoder, upgrade_network
from skae.autoencoders._recipe import Recipe, reconstruction_loss


@stored("skae.SparseAutoencoder", fitted=FITTED, from_format_1=upgrade_network)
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

    def __init__(
        self,
        n_components: int = 100,
        *,
        sparsity_proportion: float = 0.1,
        sparsity_weight: float | str = "auto",
        alpha: float = 1e-3,
        activation: str = "logistic",
        decoder_activation: str = "linear",
        scaling: str | None = "auto",
        noise: float = 0.0,
        noise_type: str = "masking",
        tied_weights: bool = False,
        max_iter: int = 200,
        tol: float = 1e-4,
        warm_start: bool = False,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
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
        self.tol = tol
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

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
        recipe = Recipe.of(self)
        check_flag("warm_start", self.warm_start)
        resumes = self.warm_start and self.__sklearn_is_fitted__()
        rows, validation = self._training_rows(X, sample_weight, X_val, reset=not resumes)
        with one_blas_thread():
            if resumes:
                self._check_matches(self.network_, self.scaling_, "With warm_start=True")
            else:
                self.scaler_ = fit_scaler(rows, self.scaling, self.decoder_activation)
                self.scaling_, self.row_digests_ = self.scaling, NO_DIGESTS
            self._remember(rows, validation, earlier=self.row_digests_)
            self.network_, self.loss_history_ = recipe.train(
                rows.through(self.scaler_.transform),
                validation and validation.through(self.scaler_.transform),
                reconstruction_loss(self.scaling, self.scaler_),
                "SparseAutoencoder",
                self.network_ if resumes else None,
            )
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
        if encoder.n_active != Recipe.of(self).n_active:
            raise ValueError(
                f"{purpose}, sparsity_proportion must be {encoder.n_active}/{encoder.n_units}: "
                "the encoder keeps so many units, its n_active."
            )
