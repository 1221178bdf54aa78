"""The autoencoder of any depth."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skae._network.objectives import Penalty
from skae._solver.batches import Noise
from skae._solver.bottleneck import held_to_start, start_as_pca
from skae._solver.column_scales import fit_scaler
from skae._solver.decay import revived
from skae._solver.problem import Budget, Problem
from skae._solver.rows import Rows
from skae._solver.shortcuts import optimize_on_growing_samples
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_flag, check_number
from skae._utils.stored import State, stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Seed, Table
from skae.autoencoders._base import (
    FITTED,
    NO_DIGESTS,
    BaseAutoencoder,
    reconstruction_loss,
    total_variance,
    upgrade_network,
)
from skae.autoencoders._diagnose import warn_if_constant, warn_if_unfinished
from skae.autoencoders._pretrain import (
    encoder_penalties,
    histories,
    join,
    plan_layers,
    pretrain,
    stack_options,
)
from skae.autoencoders._sparse import SparseAutoencoder, count_kept

_FINE_TUNE_ITER = 200


def _upgrade_stack(state: State) -> None:
    """Format 3 has "auto", which chose a bottleneck for a narrow last layer."""
    upgrade_network(state)
    if state["bottleneck"] == "auto" and "network_" in state:
        *_, deepest = state["network_"][: len(state["network_"]) // 2]
        state["bottleneck"] = deepest.activation == "linear"
    elif state["bottleneck"] == "auto":
        *wide, deepest = np.ravel(state["hidden_layer_sizes"])
        has_own = np.ndim(state["sparsity_proportion"]) or np.ndim(state["sparsity_weight"])
        state["bottleneck"] = bool(wide and deepest < 50 and not has_own)


@stored(
    "skae.StackedAutoencoder",
    fitted=[*FITTED, "autoencoders_"],
    added={"bottleneck": False, "warm_start": False},
    convert=_upgrade_stack,
)
@dataclass(eq=False, repr=False)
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
        The mean activation that each unit aims for, or with "topk" the share that a row keeps.
    sparsity_weight : float, "auto" or sequence, default="auto"
        Strength of the sparsity penalty.
    alpha : float or sequence, default=1e-3
        Strength of the weight decay.
    activation : {"logistic", "satlin", "topk"} or sequence, default="logistic"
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
    bottleneck : bool, default=True
        Whether the deepest layer is a bottleneck: linear codes, centred and scaled like PCA's.
        It is not pretrained and not sparse, so its values of the parameters above have no effect.
        Fine-tuning starts from PCA's solution, with the sparse layers beside it and a decoder
        that mirrors them, and stops when held-out rows gain no more. A bottleneck alone is PCA.
        With False, the deepest layer is a sparse autoencoder like the others.
    fine_tune_iter : int or "auto", default="auto"
        The most iterations of training all layers together, to reconstruct the input end to
        end. "auto" is 200 with a bottleneck or a warm start, and otherwise 0. The layers keep
        their sparsity, and the input its corruption. They keep `alpha` too, except with a
        bottleneck: there the weights decay towards the start, and less the more rows there are.
    tol : float, default=1e-4
        A phase stops when ten iterations lower its loss by less than this share of it.
    warm_start : bool, default=False
        Whether `fit` only fine-tunes, from the present weights and scaling.
    random_state : int, RandomState or None, default=None
        Seeds the starting points and the corruption.
    verbose : bool, default=False
        Whether to print the loss as training goes.

    Attributes
    ----------
    autoencoders_ : list of SparseAutoencoder
        Each sparse layer as it was before fine-tuning.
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

    hidden_layer_sizes: int | Sequence[int] = (100, 50)
    _: KW_ONLY
    sparsity_proportion: float | Sequence[float] = 0.1
    sparsity_weight: float | str | Sequence[float | str] = "auto"
    alpha: float | Sequence[float] = 1e-3
    activation: str | Sequence[str] = "logistic"
    decoder_activation: str | Sequence[str] = "linear"
    scaling: str | Sequence[str | None] | None = "auto"
    noise: float | Sequence[float] = 0.0
    noise_type: str | Sequence[str] = "masking"
    tied_weights: bool | Sequence[bool] = False
    max_iter: int | Sequence[int] = 200
    bottleneck: bool = True
    fine_tune_iter: int | str = "auto"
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
        if not (plans := plan_layers(self, layer_seed)):
            raise ValueError("hidden_layer_sizes must have at least one layer.")
        for name in ("bottleneck", "warm_start"):
            check_flag(name, getattr(self, name))
        resumes = self.warm_start and self.__sklearn_is_fitted__()
        if (n_iter := self.fine_tune_iter) == "auto":
            n_iter = _FINE_TUNE_ITER if self.bottleneck or resumes else 0
        check_number("fine_tune_iter", n_iter, 0, integer=True)
        budget = Budget("Fine-tuning", int(n_iter), self.tol, seed, self.verbose)
        rows, validation = self._training_rows(X, sample_weight, X_val, reset=not resumes)
        with one_blas_thread():
            self._remember(rows, validation, earlier=self.row_digests_ if resumes else NO_DIGESTS)
            if resumes:
                self._check_unchanged(plans)
            else:
                self._pretrain(plans, rows, validation, seed)
            if budget.max_iter:
                self._fine_tune(self._end_to_end(plans, rows, validation), budget)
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
        stack.autoencoders_ = deepcopy(list(autoencoders))
        encoders, decoders = join(stack.autoencoders_)
        stack.network_, stack.loss_history_ = encoders + decoders, histories(stack.autoencoders_)
        stack._take_inputs_of(stack.autoencoders_[0])
        return stack

    def _pretrain(
        self, plans: list[SparseAutoencoder], rows: Rows, validation: Rows | None, seed: int
    ) -> None:
        """Train the sparse layers, and put them under their own decoders or under a bottleneck."""
        self.scaling_, output = plans[0].scaling, plans[0].decoder_activation
        self.scaler_ = fit_scaler(rows, self.scaling_, output)
        sparse = plans[:-1] if self.bottleneck else plans
        self.autoencoders_ = pretrain(sparse, rows, validation, self.row_digests_, self.scaler_)
        self.loss_history_ = histories(self.autoencoders_)
        encoders, decoders = join(self.autoencoders_)
        if self.bottleneck:
            scaled = rows.through(self.scaler_.transform)
            self.network_ = start_as_pca(encoders, plans[-1].n_components, output, scaled, seed)
        else:
            self.network_ = encoders + decoders

    def _check_unchanged(self, plans: list[SparseAutoencoder]) -> None:
        """Refuse a warm start with parameters that only pretraining could have obeyed."""
        encoders = self.network_[: self.n_encoders_]
        sparse = list(zip(plans, encoders[: len(encoders) - self.bottleneck_], strict=False))
        for name, is_same in {
            "hidden_layer_sizes": [x.n_components for x in plans] == [x.n_units for x in encoders],
            "bottleneck": self.bottleneck == self.bottleneck_,
            "scaling": plans[0].scaling == self.scaling_,
            "decoder_activation": plans[0].decoder_activation == self.network_[-1].activation,
            "activation": all(x.activation == layer.activation for x, layer in sparse),
            "sparsity_proportion": all(count_kept(x) == layer.n_active for x, layer in sparse),
        }.items():
            if not is_same:
                raise ValueError(
                    f"With warm_start=True, fit only fine-tunes, so {name} must stay as it was."
                )

    def _end_to_end(self, plans: list[SparseAutoencoder], rows: Rows, held: Rows | None) -> Problem:
        error = reconstruction_loss(self)
        variance = total_variance(rows.through(self.scaler_.transform), error)
        encoding = encoder_penalties(plans, self.network_[: self.n_encoders_], variance)
        penalties = encoding + [Penalty(penalty.alpha) for penalty in reversed(encoding)]
        noise = Noise(plans[0].noise, plans[0].noise_type)
        problem = Problem(self.network_, penalties, error, rows, held, noise)
        problem = revived(problem.through(self.scaler_.transform))
        return held_to_start(problem) if self.bottleneck else problem

    def _fine_tune(self, problem: Problem, budget: Budget) -> None:
        self.network_, history = optimize_on_growing_samples(problem, budget)
        self.loss_history_ = self.loss_history_ | {"fine-tuning": history}
        warn_if_unfinished(history, budget.name, "fine_tune_iter", budget.max_iter)
        warn_if_constant(self.network_, problem.rows, "The stack", "alpha or sparsity_weight")
