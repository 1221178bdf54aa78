"""What the classifier and the regressor share: a network, and a linear model beside it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skae._network.ramps import Ramps
from skae._solver.decay import choose
from skae._solver.familiarity import UNFAMILIAR, Familiarity
from skae._solver.rows import Rows, map_blocks
from skae._utils.inputs import check_X
from skae._utils.parameters import check_number
from skae._utils.stored import State
from skae._utils.threads import meanwhile
from skae._utils.typing import Array, Table
from skae.autoencoders._base import FITTED
from skae.autoencoders._supervised import SupervisedNetwork, Task
from skae.linear import LinearModel

#: Held-out rows give the linear model at most this share, and choose among so many.
_MOST_SHARE, _N_SHARES = 0.5, 11

#: What a model file holds of either estimator, and what older files get for the newer of those.
SUPERVISED = [*FITTED, "autoencoders_", "linear_model_", "guidance_", "familiarity_"]
SUPERVISED += ["ramps_", "fine_tune_alpha_", "decay_path_"]
ADDED: State = {"guidance": 0.0, "guidance_": 0.0, "linear_model_": None, "familiarity_": None}
ADDED |= {
    "max_ramps": 0,
    "ramps_": Ramps.none(),
    "fine_tune_alpha_": np.empty(0),
    "decay_path_": {},
}


class TwoPartModel(SupervisedNetwork):
    """Its answer is a weighted mean of the two, and it knows what its training rows are like."""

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
        held_out = None
        if self._resumes:
            self._resume_network(task)
        else:
            held_out = self._fit_network(task)
        self.linear_model_, self.familiarity_ = linear_model(), familiarity()
        if self.guidance != "auto":
            self.guidance_ = float(self.guidance)
        elif held_out:
            self.guidance_ = self._best_share(*held_out)
        else:  # after a warm start, no row is new to the network
            self.guidance_ = min(self.guidance_, _MOST_SHARE)

    def _best_share(self, rows: Rows, outputs: Array) -> float:
        """The share that does best on the rows that were held out of the network.

        The linear model was fitted on those rows. That flatters it only where columns are many for
        the rows, which is where it is the safer of the two.
        """
        assert self.linear_model_ is not None
        linear = rows.through(partial(self._linear_outputs, self.linear_model_)).in_memory()
        shares = np.linspace(_MOST_SHARE, 0, _N_SHARES)
        errors = [self._errors(outputs + share * (linear - outputs), rows) for share in shares]
        return _MOST_SHARE * (1 - choose(np.array(errors), rows.weights) / (_N_SHARES - 1))

    def _linear_outputs(self, model: LinearModel, block: Array) -> Array:
        """What `model` says of these rows, in the terms of the network's outputs."""
        raise NotImplementedError

    def _joined_outputs(self, block: Array) -> Array:
        outputs = self._forward(block)
        if self.linear_model_ is not None:
            outputs += self.guidance_ * (self._linear_outputs(self.linear_model_, block) - outputs)
        return outputs
