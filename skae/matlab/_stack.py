"""Models that were trained apart, joined into one."""

from copy import deepcopy

from skae.autoencoders import SparseAutoencoder, StackedAutoencoder, StackedAutoencoderClassifier
from skae.matlab._options import PLAIN_FINE_TUNING


def stack(
    *models: SparseAutoencoder | StackedAutoencoderClassifier,
) -> StackedAutoencoder | StackedAutoencoderClassifier:
    """Join fitted autoencoders, and perhaps a softmax layer, as MATLAB's ``stack`` does.

    Use it to train a network one step at a time, and look at each. A
    :class:`~skae.StackedAutoencoderClassifier` takes all of the steps in one call.

    Parameters
    ----------
    *models : SparseAutoencoder, …, and at the end perhaps a softmax layer
        Each was fitted on the codes of the one before. They are copied.

    Returns
    -------
    StackedAutoencoder or StackedAutoencoderClassifier
        Fitted. It has ``warm_start=True`` and no penalties, so its `fit` is MATLAB's ``train``.

    See Also
    --------
    train : Fine-tunes the result.

    References
    ----------
    .. [1] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.matlab import stack, train_autoencoder, train_softmax_layer
    >>> X, y = load_iris(return_X_y=True)
    >>> autoencoder = train_autoencoder(X, 5, random_state=0)
    >>> softmax = train_softmax_layer(autoencoder.transform(X), y)
    >>> stack(autoencoder, softmax).fit(X, y).score(X, y) > 0.95
    True
    """
    output = models[-1] if models and isinstance(models[-1], StackedAutoencoderClassifier) else None
    autoencoders = [x for x in models if isinstance(x, SparseAutoencoder)]
    if not autoencoders or len(autoencoders) + (output is not None) != len(models):
        raise ValueError("stack takes SparseAutoencoders, then perhaps one softmax layer.")
    stacked = StackedAutoencoder.from_autoencoders(autoencoders)
    if output is None:
        return stacked.set_params(
            warm_start=True, fine_tune_iter=1000, alpha=0.0, sparsity_weight=0.0
        )
    return deepcopy(output).prepend(stacked).set_params(warm_start=True, **PLAIN_FINE_TUNING)
