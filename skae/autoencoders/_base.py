"""What a fitted autoencoder of any depth can do."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skae._network.layers import Layer, output_of
from skae._network.objectives import SquaredError
from skae._network.scaling import Scaler
from skae._solver.problem import count_iterations
from skae._solver.rows import Rows, digests, map_blocks
from skae._utils.inputs import check_weights, check_X, output_dtype
from skae._utils.parameters import as_list, check_number
from skae._utils.stored import State
from skae._utils.typing import Array, Table

#: What a model file holds of any fitted network.
FITTED = ["network_", "scaler_", "scaling_", "loss_history_", "row_digests_"]
NO_DIGESTS = np.empty(0, np.uint64)


def upgrade_network(state: State) -> None:
    """Complete what format 1 holds of a fitted network."""
    if "n_iter_" in state:
        first = vars(state["autoencoders_"][0]) if state.get("autoencoders_") else state
        state["scaling_"] = as_list(first["scaling"])[0]
        state["row_digests_"] = NO_DIGESTS
        del state["n_iter_"]


class NetworkEstimator(BaseEstimator):
    """An estimator that scales its input and passes it through `network_`."""

    network_: list[Layer]
    scaler_: Scaler
    #: The value of the parameter `scaling` that made `scaler_`.
    scaling_: str | None
    loss_history_: dict
    row_digests_: Array
    n_features_in_: int
    feature_names_in_: Array

    @property
    def n_encoders_(self) -> int:
        """How many of the layers in `network_` encode."""
        raise NotImplementedError

    @property
    def n_iter_(self) -> int:
        """Iterations of all phases together."""
        history = self.loss_history_
        phases = [history] if "total" in history else history.values()
        return sum(map(count_iterations, phases))

    def has_seen(self, X: Table) -> Array:
        """Tell which rows the network was trained on, and so cannot fairly be tested on.

        That includes rows without labels, validation rows, and those of a `pretrained` model.
        The network keeps a short hash of each row, and not the row. One that came from MATLAB or
        from skae 0.1 knows of no rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to look for.

        Returns
        -------
        ndarray of bool of shape (n_samples,)
            True for a row that equals a training row in single precision.
        """
        check_is_fitted(self)
        return np.isin(digests(check_X(self, X, reset=False)), self.row_digests_)

    def encode(self, X: Table, layer: int = -1) -> Array:
        """Return the codes of one hidden layer.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to encode.
        layer : int, default=-1
            0 is the first hidden layer, and -1 the deepest.

        Returns
        -------
        ndarray of shape (n_samples, n_units)
            Values between 0 and 1, or from 0 up with "topk". A bottleneck's are linear.
        """
        check_is_fitted(self)
        check_number("layer", layer, -self.n_encoders_, self.n_encoders_ - 1, integer=True)
        X = check_X(self, X, reset=False)
        n_layers = layer % self.n_encoders_ + 1
        units = slice(self.network_[n_layers - 1].n_units)
        return map_blocks(lambda rows: self._forward(rows, n_layers)[:, units], X, output_dtype(X))

    def _forward(self, block: Array, n_layers: int | None = None) -> Array:
        return output_of(self.network_[:n_layers], self._inputs(block))

    def _inputs(self, block: Array) -> Array:
        """What the first layer sees of these rows."""
        return self.scaler_.transform(block)

    def _take_inputs_of(self, other: "NetworkEstimator") -> None:
        """Expect the columns that `other` does, scale them alike, and know the same rows."""
        self.scaler_, self.scaling_ = other.scaler_, other.scaling_
        self.n_features_in_, self.row_digests_ = other.n_features_in_, other.row_digests_
        if hasattr(other, "feature_names_in_"):
            self.feature_names_in_ = other.feature_names_in_

    def _remember(self, *parts: Rows | None, earlier: Array = NO_DIGESTS) -> None:
        found = [digests(part.X)[part.index] for part in parts if part is not None]
        self.row_digests_ = np.unique(np.concatenate([earlier, *found]))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class BaseAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NetworkEstimator):
    """The first half of `network_` encodes, and the second half decodes."""

    @property
    def n_encoders_(self) -> int:
        """How many of the layers in `network_` encode."""
        return len(self.network_) // 2

    @property
    def _n_features_out(self) -> int:
        return len(self.network_[self.n_encoders_ - 1].bias)

    def transform(self, X: Table) -> Array:
        """Encode rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to encode.

        Returns
        -------
        ndarray of shape (n_samples, n_codes)
            The deepest layer's codes.
        """
        return self.encode(X)

    def inverse_transform(self, X: Table) -> Array:
        """Decode codes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_codes)
            Codes, as from `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Reconstructions, in the units of the training data.
        """
        check_is_fitted(self)
        X = check_array(X, accept_sparse="csr")
        if X.shape[1] != self._n_features_out:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the codes have {self._n_features_out}."
            )
        decoder = self.network_[self.n_encoders_ :]
        return map_blocks(
            lambda codes: self.scaler_.inverse_transform(output_of(decoder, codes)),
            X,
            output_dtype(X),
        )

    def reconstruction_error(self, X: Table, *, per_feature: bool = False) -> Array:
        """Return the squared error of each row's reconstruction, in the data's own units.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to reconstruct.
        per_feature : bool, default=False
            Whether to give each feature's error rather than their mean.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_features)
            Squared errors.
        """
        check_is_fitted(self)
        return self._squared_errors(X, self.scaler_.scale, per_feature)

    def score_samples(self, X: Table) -> Array:
        """Return how ordinary each row is: the higher, the more like the training rows.

        There is no threshold for it. `AutoencoderOutlierDetector` has one, and finds more.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        ndarray of shape (n_samples,)
            Minus the mean squared error in the units that training used, so that by default
            a column does not count for more because its numbers are larger.
        """
        check_is_fitted(self)
        units = reconstruction_loss(self).units
        return -self._squared_errors(X, 1.0 if units is None else units, per_feature=False)

    def score(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean of `score_samples`. Higher is better.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to score.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Weights for the mean.

        Returns
        -------
        float
            Minus the mean squared error.
        """
        scores = self.score_samples(X)
        return float(np.average(scores, weights=check_weights(sample_weight, len(scores))))

    def _squared_errors(self, X: Table, units: Array | float, per_feature: bool) -> Array:
        def errors(block: Array) -> Array:
            squares = ((self._forward(block) - self.scaler_.transform(block)) * units) ** 2
            return squares if per_feature else squares.mean(axis=1)

        return map_blocks(errors, check_X(self, X, reset=False))

    def _training_rows(
        self, X: Table, sample_weight: ArrayLike | None, X_val: Table | None, *, reset: bool
    ) -> tuple[Rows, Rows | None]:
        X = check_X(self, X, reset=reset)
        rows = Rows.of(X, check_weights(sample_weight, X.shape[0]))
        if X_val is None:
            return rows, None
        return rows, Rows.of(check_X(self, X_val, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def reconstruction_loss(model: BaseAutoencoder) -> SquaredError:
    """MATLAB's scaling measures the error in the data's own units, and the others do not."""
    return SquaredError(model.scaler_.scale if model.scaling_ == "matlab" else None)


def total_variance(rows: Rows, error: SquaredError) -> float:
    """The variances of the columns, summed in the units of `error`."""
    sample, weights = rows.sample()
    deviations = (sample - weights @ sample) * (1 if error.units is None else error.units)
    return float(weights @ np.vecdot(deviations, deviations))
