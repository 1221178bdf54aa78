"""The hidden layers of a classifier or a regressor, before any label is used."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_memory

from skae._network.layers import Layer, cast
from skae._network.scaling import LARGEST
from skae._solver.column_scales import fit_robust_scaler, fit_scaler
from skae._solver.problem import History
from skae._solver.rows import Rows
from skae._utils.inputs import check_unlabelled
from skae._utils.typing import Table
from skae.autoencoders._base import NetworkEstimator
from skae.autoencoders._given import copy_pretrained
from skae.autoencoders._pretrain import histories, join, pretrain
from skae.autoencoders._recipe import Recipe
from skae.autoencoders._sparse import SparseAutoencoder
from skae.autoencoders._task import Task


class PretrainedNetwork(NetworkEstimator):
    """It pretrains its hidden layers, or copies those of the parameter `pretrained`."""

    #: Standardised inputs are clipped at this many deviations.
    _INPUT_LIMIT: ClassVar[float] = LARGEST

    scaling: str | Sequence[str | None] | None
    pretrained: BaseEstimator | None
    warm_start: bool
    memory: str | os.PathLike | Memory | None

    autoencoders_: list[SparseAutoencoder]
    loss_history_: dict[str, History]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. Those of `pretrained` are not among them: it is fitted already.

        Parameters
        ----------
        deep : bool, default=True
            Has no effect.

        Returns
        -------
        dict
            The values by name.
        """
        return super().get_params(deep=False)

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            The new values by name.

        Returns
        -------
        self
            The estimator.
        """
        if nested := [name for name in params if name.startswith("pretrained__")]:
            raise ValueError(
                f"{nested[0]} cannot be set, since pretrained is fitted already. Search over "
                "several fitted models, each in a FrozenEstimator; or give fit the unlabelled "
                "rows as X_unlabelled, and search over this estimator's own parameters."
            )
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        # `clone` would unfit the pretrained stack, whose fit is its whole purpose.
        return super().__sklearn_clone__().set_params(pretrained=self.pretrained)

    @property
    def _resumes(self) -> bool:
        return self.warm_start and self.__sklearn_is_fitted__()

    def _unlabelled_rows(self, X: Table | None) -> Rows | None:
        if (X := check_unlabelled(self, X)) is None:
            return None
        if self.pretrained is not None or self._resumes:
            raise ValueError(
                "X_unlabelled is for pretraining, which pretrained and warm_start leave out."
            )
        return Rows.of(X)

    def _pretrain(self, task: Task, recipes: Sequence[Recipe]) -> list[Layer]:
        """Train or adopt the hidden layers, with their scaling and their history."""
        if self.pretrained is not None:
            stack, self.autoencoders_ = copy_pretrained(self)
            self.scaler_, self.scaling_ = stack.scaler_, stack.scaling_
            if (self.scaling_, stack.network_[-1].activation) == ("auto", "linear"):
                self.scaler_ = replace(self.scaler_, limit=self._INPUT_LIMIT)
            self._remember(task.rows, task.validation, earlier=stack.row_digests_)
            encoders = stack.network_[: stack.n_encoders_]
        else:
            rows, self.scaling_ = task.pretraining_rows(), first_of(self.scaling)
            decoder = recipes[0].decoder_activation if recipes else "linear"
            if (self.scaling_, decoder) == ("auto", "linear"):
                self.scaler_ = fit_robust_scaler(rows, self._INPUT_LIMIT if recipes else LARGEST)
            else:
                self.scaler_ = fit_scaler(rows, self.scaling_, decoder)
            validation = task.validation and Rows.of(task.validation.X)  # no label orders them
            self._remember(task.inputs, task.unlabelled, validation)
            memory = os.fspath(self.memory) if isinstance(self.memory, os.PathLike) else self.memory
            self.autoencoders_ = check_memory(memory).cache(pretrain)(
                recipes, rows, validation, self.row_digests_, self.scaler_
            )
            for autoencoder in self.autoencoders_:
                autoencoder.network_ = self._rounded(autoencoder.network_)
            encoders = join(self.autoencoders_)[0]
        self.loss_history_ = histories(self.autoencoders_)
        return encoders

    def _rounded(self, layers: list[Layer]) -> list[Layer]:
        """Rounded to single precision, which halves their file. Unscaled rows may need more."""
        return layers if self.scaling_ is None else cast(cast(layers, np.float32), np.float64)


def first_of(values: Any) -> Any:
    """The first layer's value of a parameter that has one value, or one for each layer."""
    return next(iter(np.ravel(np.array(values, dtype=object))), None)
