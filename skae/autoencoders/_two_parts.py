"""What the classifier and the regressor share: a network, and a linear model beside it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skae._solver.familiarity import UNFAMILIAR, Familiarity
from skae._solver.rows import map_blocks
from skae._utils.inputs import check_X
from skae._utils.parameters import check_number
from skae._utils.threads import meanwhile
from skae._utils.typing import Array, Table
from skae.autoencoders._base import FITTED
from skae.autoencoders._supervised import SupervisedNetwork
from skae.autoencoders._task import Task
from skae.linear import LinearModel

#: With this many rows for each column, a faultless network halves the linear model's share.
_ROWS_PER_COLUMN = 10

#: What a model file holds of either estimator, and what older files get for the newer of those.
SUPERVISED = [*FITTED, "autoencoders_", "linear_model_", "guidance_", "familiarity_"]
ADDED = {"guidance": 0.0, "guidance_": 0.0, "linear_model_": None, "familiarity_": None}


class TwoPartModel(SupervisedNetwork):
    """Its answer is a weighted mean of the two, and it knows what its training rows are like."""

    guidance: float | str

    linear_model_: LinearModel | None
    guidance_: float
    familiarity_: Familiarity | None

    @property
    def network_model_(self) -> Self:
        """The network alone: this estimator as ``guidance=0`` would have fitted it."""
        check_is_fitted(self)
        alone = copy(self).set_params(guidance=0.0)
        alone.linear_model_, alone.guidance_ = None, 0.0
        return alone

    @property
    def offset_(self) -> float:
        """A row whose `score_samples` is below this is unlike all the training rows."""
        check_is_fitted(self)
        return UNFAMILIAR

    def score_samples(self, X: Table) -> Array:
        """Return how ordinary each row is: the higher, the more like the training rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to judge.

        Returns
        -------
        ndarray of shape (n_samples,)
            About 0 for a usual row, and below `offset_`, which is -1, for one whose prediction
            means nothing. A model that was trained in MATLAB or by version 0.1.0 does not know its
            training rows, and gives 0 to every row.
        """
        check_is_fitted(self)
        return map_blocks(self._familiarity, check_X(self, X, reset=False))

    def _familiarity(self, block: Array) -> Array:
        return np.zeros(len(block)) if self.familiarity_ is None else self.familiarity_.score(block)

    def _fit_parts(self, task: Task, fit_linear: Callable[[], LinearModel]) -> None:
        """Fit the network and the linear model, neither of which knows of the other."""
        self._check_parameters()
        if self.guidance != "auto":
            check_number("guidance, unless it is 'auto',", self.guidance, 0, 1)
        linear_model = meanwhile(fit_linear if self.guidance else lambda: None)
        familiarity = meanwhile(partial(Familiarity.of, task.rows))
        self._fit_network(task)
        self.linear_model_, self.familiarity_ = linear_model(), familiarity()
        self.guidance_ = self._auto_share(task) if self.guidance == "auto" else float(self.guidance)

    def _auto_share(self, task: Task) -> float:
        """A half, unless the network fits better, and on more rows than it could learn by heart."""
        rows = task.rows.sampled(1000)
        assert rows.targets is not None
        assert self.linear_model_ is not None
        inputs = rows.read(slice(None))
        network, linear = (
            rows.weights @ self._errors(outputs, rows.targets)
            for outputs in (self._forward(inputs), self._linear_outputs(self.linear_model_, inputs))
        )
        lead = max(0.0, float((linear - network) / (linear + 1e-30)))
        return 0.5 / (1 + (lead**2 * task.n_rows / (_ROWS_PER_COLUMN * self.n_features_in_)) ** 2)

    def _errors(self, outputs: Array, targets: Array) -> Array:
        """Each row's error, by which the two parts are compared."""
        raise NotImplementedError

    def _linear_outputs(self, model: LinearModel, block: Array) -> Array:
        """What `model` says of these rows, in the terms of the network's outputs."""
        raise NotImplementedError

    def _joined_outputs(self, block: Array) -> Array:
        outputs = self._forward(block)
        if self.linear_model_ is not None:
            outputs += self.guidance_ * (self._linear_outputs(self.linear_model_, block) - outputs)
        return outputs
