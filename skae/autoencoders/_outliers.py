"""The outlier detector."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skae._solver.problem import Budget
from skae._solver.rows import Rows, map_blocks
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import check_X, draw_seeds
from skae._utils.parameters import check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Matrix, Seed, Table
from skae.autoencoders._judges import N_JUDGES, Dial, KnownRows, upgrade_detector
from skae.autoencoders._remembering import RememberingAutoencoder

#: Whatever `contamination` is, so large a share of the rows can be alike and still be outliers.
_MOST_ALIKE = 0.05
#: A score that differs from the threshold's by less than this share ties with it.
_ROUNDING = 1e-9


@stored(
    "skae.AutoencoderOutlierDetector",
    fitted=["autoencoders_", "folds_", "offset_"],
    convert=upgrade_detector,
)
class AutoencoderOutlierDetector(OutlierMixin, BaseEstimator):
    """Finds the rows that autoencoders cannot reconstruct, and the columns at fault.

    It standardises the columns, and trains eight sparse autoencoders, each on three quarters of
    the rows. Each keeps the codes of up to 1,000 of its rows, and reconstructs a row twice: from
    the row's own code, and from the kept code that suits it best. The first fails where a row
    breaks the relations between the columns, and the second where it is near no training row.
    The row's error is the geometric mean of those two mean squared errors.

    A row's values choose two of the autoencoders to judge it, and those two were trained without
    any such row. So a training row scores as a new one would, however many copies it has, and one
    threshold serves both.

    Parameters
    ----------
    n_components : int, default=200
        Number of hidden units in each autoencoder. It need not be below the number of columns.
    contamination : float, default=0.05
        The share of the training rows that are called outliers, above 0 and at most 0.5. If those
        rows are all normal, it is also the rate of false alarms on new normal rows.
    max_iter : int, default=16
        The most iterations of L-BFGS for each autoencoder. They start from a decoder that is
        already fitted, so they need few.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the starting points.

    Attributes
    ----------
    offset_ : float
        A row whose `score_samples` is below this is an outlier.
    autoencoders_ : list
        Each has a `scaler`, an `encoder` and a `decoder`, and the kept `codes`. These decode to
        nearly the training rows, so guard a saved detector as you do its data.
    folds_ : object
        Its `votes` gives each autoencoder's share in the score of each row.
    n_iter_ : int
        The most iterations that an autoencoder took.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    See Also
    --------
    SparseAutoencoder : One autoencoder, for its codes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import AutoencoderOutlierDetector
    >>> X = load_iris().data
    >>> detector = AutoencoderOutlierDetector(random_state=0).fit(X)
    >>> flowers = [[5.0, 3.4, 1.5, 0.25], [5.0, 3.4, 15.0, 0.25]]
    >>> detector.predict(flowers)
    array([ 1, -1])
    >>> int(detector.reconstruction_error(flowers, per_feature=True)[1].argmax())
    2
    """

    folds_: Dial | KnownRows

    def __init__(
        self,
        n_components: int = 200,
        *,
        contamination: float = 0.05,
        max_iter: int = 16,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.contamination = contamination
        self.max_iter = max_iter
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Table, y: None = None) -> Self:
        """Learn what the rows of `X` are like, and set the threshold.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows, of which all or most are normal. A memory map is read in blocks.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted detector.
        """
        self._check_parameters()
        X = check_X(self, X, reset=True)
        if len(rows := Rows.of(X)) < 2:
            raise ValueError(
                f"X has {X.shape[0]} sample(s), all alike. To learn how much normal rows vary, "
                "the detector needs some that differ."
            )
        dial_seed, *seeds = draw_seeds(self.random_state, 1 + N_JUDGES)
        with one_blas_thread():
            self.folds_ = dial = Dial.draw(rows, dial_seed)
            folds = dial.deal(rows, max(self.contamination, _MOST_ALIKE))
            self.autoencoders_ = [
                RememberingAutoencoder.train(
                    fold,
                    self.n_components,
                    Budget(type(self).__name__, self.max_iter, tol=1e-4, seed=seed),
                )
                for fold, seed in zip(folds, seeds, strict=True)
            ]
            scores = -self._errors(X, per_feature=False)
        # A new score falls below the k-th lowest of n with probability k / (n + 1), as here.
        threshold = np.quantile(scores, self.contamination, method="weibull")
        self.offset_ = float(threshold * (1 + _ROUNDING))
        return self

    def reconstruction_error(self, X: Table, *, per_feature: bool = False) -> Array:
        """Return each row's error, in squared standard deviations of the training columns.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to reconstruct.
        per_feature : bool, default=False
            Whether to share the error among the columns, by how far both reconstructions miss
            each. The largest is the column most at fault, and their mean is the row's error.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_features)
            Errors, none of them negative.
        """
        check_is_fitted(self)
        return self._errors(check_X(self, X, reset=False), per_feature)

    def score_samples(self, X: Table) -> Array:
        """Return how ordinary each row is: the higher, the more like the training rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        ndarray of shape (n_samples,)
            Minus `reconstruction_error`. It is below `offset_` for an outlier.
        """
        return -self.reconstruction_error(X)

    def decision_function(self, X: Table) -> Array:
        """Return `score_samples` less `offset_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        ndarray of shape (n_samples,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Array:
        """Tell outliers from ordinary rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to judge, new ones or those of `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def n_iter_(self) -> int:
        return max(autoencoder.n_iter for autoencoder in self.autoencoders_)

    def _check_parameters(self) -> None:
        check_number("n_components", self.n_components, 1, integer=True)
        check_number("max_iter", self.max_iter, 0, integer=True)
        check_number("contamination", self.contamination, 0, 0.5)
        check_number("contamination", self.contamination, 0, strict=True)

    def _errors(self, X: Matrix, per_feature: bool) -> Array:
        def of_block(block: Array) -> Array:
            total = np.zeros(block.shape)
            for judge, votes in zip(self.autoencoders_, self.folds_.votes(block).T, strict=True):
                judged = votes > 0
                total[judged] += votes[judged, None] * judge.errors(block[judged])
            return total if per_feature else total.mean(axis=1)

        return map_blocks(of_block, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
