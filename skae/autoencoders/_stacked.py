"""The autoencoder of any depth."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skae._network.objectives import Penalty
from skae._solver.bottleneck import with_bottleneck
from skae._solver.problem import Budget, Problem
from skae._solver.rows import Rows
from skae._solver.samples import optimize_on_growing_samples
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Seed, Table
from skae.autoencoders._base import FITTED, BaseAutoencoder, upgrade_network
from skae.autoencoders._diagnose import warn_if_constant, warn_if_unfinished
from skae.autoencoders._pretrain import histories, join, make_recipes, pretrain, stack_options
from skae.autoencoders._recipe import Recipe, reconstruction_loss
from skae.autoencoders._sparse import SparseAutoencoder

#: A deepest layer of fewer units is too narrow to be sparse: under five would be active at once.
_WIDE = 50
_BOTTLENECK_ITER = 200


@stored(
    "skae.StackedAutoencoder",
    fitted=[*FITTED, "autoencoders_"],
    added={"bottleneck": False},
    from_format_1=upgrade_network,
)
class StackedAutoencoder(BaseAutoencoder):
    """Sparse autoencoders, each trained on the codes of the one before.

    Each layer describes the patterns of the one below in fewer numbers. Choose it for a few codes
    that keep more than PCA's do, as with ``StackedAutoencoder((100, 5))``. Or train it once on
    unlabelled rows, and hand the result to several classifiers as `pretrained`.

    The parameters from `sparsity_proportion` to `max_iter` are those of
    :class:`SparseAutoencoder`. Each takes one value, or a sequence with one for each layer.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100, 50)
        Units in each layer.
    sparsity_proportion : float or sequence, default=0.1
        The mean activation that each unit aims for.
    sparsity_weight : float or sequence, default=1.0
        Strength of the sparsity penalty.
    alpha : float or sequence, default=1e-3
        Strength of the weight decay.
    activation : {"logistic", "satlin"} or sequence, default="logistic"
        The encoder's activation.
    decoder_activation : {"linear", "logistic", "satlin"} or sequence, default="linear"
        The decoder's activation.
    scaling : {"auto", "minmax", "matlab", None} or sequence, default="auto"
        How a layer scales its input.
    noise : float or sequence, default=0.0
        Level of corruption, for denoising.
    noise_type : {"masking", "gaussian"} or sequence, default="masking"
        The kind of corruption.
    tied_weights : bool or sequence, default=False
        Whether a decoder shares its encoder's weights. Fine-tuning unties them.
    max_iter : int or sequence, default=200
        The most iterations for a layer.
    bottleneck : bool or "auto", default="auto"
        Whether the deepest layer is a bottleneck: linear codes without sparsity, centred and
        scaled like PCA's. Fine-tuning then starts from PCA's solution, with the sparse layers
        beside it and a decoder that mirrors them. It stops when held-out rows gain no more.
        "auto" makes one of a deepest layer that has under 50 units, unless it is the only layer
        or was given a sparsity of its own.
    fine_tune_iter : int or "auto", default="auto"
        The most iterations of training all layers together, to reconstruct the input end to
        end. "auto" is 200 with a bottleneck, and otherwise 0. The layers keep their sparsity,
        and the input its corruption. They keep `alpha` too, except with a bottleneck: there the
        weights decay towards the start, and the less the more rows there are.
    tol : float, default=1e-4
        A phase stops when ten iterations lower its loss by less than this share of it.
    random_state : int, RandomState or None, default=None
        Seeds the starting points and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.

    Attributes
    ----------
    autoencoders_ : list of SparseAutoencoder
        Each layer as it was before fine-tuning. A bottleneck replaces the last of them in
        `network_`, but a classifier still starts from these.
    bottleneck_ : bool
        Whether the deepest layer is a bottleneck.
    network_ : list of Layer
        The encoders, then the decoders.
    scaler_ : object
        Has `center` and `scale`; the network sees ``(X - center) / scale``.
    loss_history_ : dict of str to dict
        A history like :class:`SparseAutoencoder`'s for each phase: "layer 1", "layer 2", …,
        "fine-tuning".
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
    SparseAutoencoder : One layer, and the meaning of the parameters.
    StackedAutoencoderClassifier : A stack that goes on to learn labels.

    References
    ----------
    .. [1] Stanford's UFLDL tutorial, "Autoencoders".
       http://ufldl.stanford.edu/tutorial/unsupervised/Autoencoders/
    .. [2] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.
    .. [3] G. E. Hinton and R. R. Salakhutdinov, "Reducing the dimensionality of data with
       neural networks", Science 313, 2006.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skae import StackedAutoencoder
    >>> X = load_wine().data
    >>> stack = StackedAutoencoder((8, 3), random_state=0).fit(X)
    >>> stack.transform(X).shape, stack.encode(X, layer=0).shape
    ((178, 3), (178, 8))
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100, 50),
        *,
        sparsity_proportion: float | Sequence[float] = 0.1,
        sparsity_weight: float | Sequence[float] = 1.0,
        alpha: float | Sequence[float] = 1e-3,
        activation: str | Sequence[str] = "logistic",
        decoder_activation: str | Sequence[str] = "linear",
        scaling: str | Sequence[str | None] | None = "auto",
        noise: float | Sequence[float] = 0.0,
        noise_type: str | Sequence[str] = "masking",
        tied_weights: bool | Sequence[bool] = False,
        max_iter: int | Sequence[int] = 200,
        bottleneck: bool | str = "auto",
        fine_tune_iter: int | str = "auto",
        tol: float = 1e-4,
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
        self.bottleneck = bottleneck
        self.fine_tune_iter = fine_tune_iter
        self.tol = tol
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
        """Train the layers one by one, then together if `fine_tune_iter` asks for it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. A memory map is read in blocks.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.
        X_val : {array-like, sparse matrix} of shape (n_validation, n_features), optional
            Each phase stops once 25 iterations have not lowered its error on these rows, and
            keeps the best weights. Without them, a bottleneck's fine-tuning holds out a fifth
            of `X`, or 1,000 rows if that is fewer.

        Returns
        -------
        self
            The fitted model.
        """
        layer_seed, seed = draw_seeds(self.random_state, 2)
        if not (recipes := make_recipes(self, layer_seed)):
            raise ValueError("hidden_layer_sizes must have at least one layer.")
        has_bottleneck = self._wants_bottleneck(recipes)
        if (n_iter := self.fine_tune_iter) == "auto":
            n_iter = _BOTTLENECK_ITER * has_bottleneck
        check_number("fine_tune_iter", n_iter, 0, integer=True)
        budget = Budget("Fine-tuning", int(n_iter), self.tol, seed, self.verbose)
        rows, validation = self._training_rows(X, sample_weight, X_val, reset=True)
        with one_blas_thread():
            self._remember(rows, validation)
            self._join(pretrain(recipes, rows, validation, self.row_digests_))
            problem = self._end_to_end(recipes, rows, validation)
            self._fine_tune(with_bottleneck(problem, seed) if has_bottleneck else problem, budget)
        return self

    @property
    def bottleneck_(self) -> bool:
        """Whether the deepest layer is a bottleneck."""
        return self.network_[self.n_encoders_ - 1].activation == "linear"

    @classmethod
    def from_autoencoders(cls, autoencoders: Sequence[SparseAutoencoder]) -> Self:
        """Join autoencoders that were fitted apart.

        Parameters
        ----------
        autoencoders : sequence of SparseAutoencoder
            Each was fitted on the codes of the one before. They are copied.

        Returns
        -------
        StackedAutoencoder
            Fitted, with their parameters.
        """
        for autoencoder in autoencoders:
            check_is_fitted(autoencoder)
        for number, (below, above) in enumerate(pairwise(autoencoders), 1):
            if (width := len(below.components_)) != above.n_features_in_:
                raise ValueError(
                    f"Model {number} gives {width} codes, but model {number + 1} takes "
                    f"{above.n_features_in_}."
                )
        stack = cls(**stack_options(autoencoders), bottleneck=False)  # type: ignore[arg-type]
        stack._join(deepcopy(list(autoencoders)))
        return stack

    def _join(self, autoencoders: list[SparseAutoencoder]) -> None:
        first, (encoders, decoders) = autoencoders[0], join(autoencoders)
        self.autoencoders_, self.network_ = autoencoders, encoders + decoders
        self.loss_history_ = histories(autoencoders)
        self._take_inputs_of(first)

    def _wants_bottleneck(self, recipes: Sequence[Recipe]) -> bool:
        if not isinstance(self.bottleneck, str):
            check_flag("bottleneck", self.bottleneck)
            return bool(self.bottleneck)
        check_choice("bottleneck", self.bottleneck, ["auto"])
        has_own_sparsity = np.ndim(self.sparsity_proportion) or np.ndim(self.sparsity_weight)
        return len(recipes) > 1 and recipes[-1].n_components < _WIDE and not has_own_sparsity

    def _end_to_end(self, recipes: Sequence[Recipe], rows: Rows, held: Rows | None) -> Problem:
        encoding = [recipe.penalty for recipe in recipes]
        penalties = encoding + [Penalty(penalty.alpha) for penalty in reversed(encoding)]
        error = reconstruction_loss(self.scaling_, self.scaler_)
        problem = Problem(self.network_, penalties, error, rows, held, recipes[0].corruption)
        return problem.through(self.scaler_.transform)

    def _fine_tune(self, problem: Problem, budget: Budget) -> None:
        self.network_ = list(problem.layers)
        if budget.max_iter:
            self.network_, history = optimize_on_growing_samples(problem, budget)
            self.loss_history_["fine-tuning"] = history
            warn_if_unfinished(history, budget.name, "fine_tune_iter", budget.max_iter)
            warn_if_constant(self.network_, problem.rows, "The stack", "alpha or sparsity_weight")
