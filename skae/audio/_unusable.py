"""Finding the recordings that cannot be used, before a run that would stop at them."""

from sklearn.base import clone

from skae.audio._acoustic import AcousticFeatures
from skae.audio._transformer import ClipTransformer, Recordings


def find_unusable(
    recordings: Recordings, features: ClipTransformer | None = None
) -> dict[int, str]:
    """Return what is wrong with each recording that cannot be used.

    A transformer stops at such recordings. Call this first if you would rather leave them out.

    Parameters
    ----------
    recordings : sequence
        Paths or signals.
    features : transformer of recordings, default=AcousticFeatures()
        The usable recordings go through this, and so into its cache.

    Returns
    -------
    dict of int to str
        By position: the recording's name and its fault.

    See Also
    --------
    AudioError : What a transformer raises for them.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import find_unusable
    >>> find_unusable([np.sin(np.arange(8000)), np.zeros(8000)])
    {1: 'signal 1: it is digital silence'}
    """
    return clone(features or AcousticFeatures()).fit(recordings).measure(recordings).problems
