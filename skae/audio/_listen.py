"""One pass over some recordings, for all that will be asked of them later."""

from collections.abc import Iterable

from sklearn.base import clone

from skae.audio._acoustic import AcousticFeatures
from skae.audio._conditions import CONDITIONS
from skae.audio._extract import Extraction, Probe, extract
from skae.audio._io.clips import parse_clips
from skae.audio._io.load import RATE
from skae.audio._readable import readable_probes
from skae.audio._speech_detection import SPEECH
from skae.audio._transformer import ClipTransformer, Recordings


def listen(
    recordings: Recordings,
    features: Iterable[Probe],
    *,
    conditions: bool = False,
    speech: bool = False,
    readable: bool = False,
    cache: bool,
    n_jobs: int | None,
    verbose: bool,
) -> Extraction:
    """Decode each recording once, and fill the current `Measurements`. Return the faults.

    Then the transformers whose probes are `features` find their rows there. So do, if asked for,
    `recording_conditions` and `find_copies`, `is_speech`, and `readable_measures`.
    """
    probes = [*features, *[CONDITIONS] * conditions, *[SPEECH] * speech]
    probes += readable_probes() if readable else []
    return extract(parse_clips(recordings, RATE)[0], probes, cache, n_jobs, verbose)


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
