"""What a model will ask of some recordings, asked in one pass before it is fitted."""

from collections.abc import Sequence

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from skae._utils.composition import fitted_parts, parts
from skae.audio import AcousticFeatures, ClipTransformer, listen
from skae.speech._denoised import DenoisedFeatures


def transformers_of(model: BaseEstimator) -> list[ClipTransformer]:
    """The transformers of recordings among a model's parameters, with a denoiser's default."""
    return [
        x if isinstance(x, ClipTransformer) else AcousticFeatures()
        for x in parts(model)
        if isinstance(x, ClipTransformer)
        or (isinstance(x, DenoisedFeatures) and x.transformer is None)
    ]


def listen_for(
    model: BaseEstimator,
    recordings: Sequence[object],
    *,
    trains: bool,
    n_jobs: int | None,
    verbose: bool,
    **more: bool,
) -> dict[int, str]:
    """Measure what `model` takes, with a denoiser's copies if it `trains` on these recordings.

    Return the faults. `more` is as in `skae.audio.listen`.
    """
    frozen = [part for part in parts(model) if isinstance(part, FrozenEstimator)]
    transformers = list(fitted_parts(frozen, ClipTransformer))
    probes = [probe for transformer in transformers for probe in transformer.probes()]
    for part in parts(model, to_fit=True):
        if isinstance(part, ClipTransformer | DenoisedFeatures):
            transformers.append(transformer := clone(transformers_of(part)[0]).fit(recordings))
            is_copied = trains and isinstance(part, DenoisedFeatures)
            probes += transformer.probes(part.degradations() if is_copied else ())
    cache = all(x.cache for x in transformers)
    n_jobs = next((x.n_jobs for x in transformers if x.n_jobs), n_jobs)
    return listen(recordings, probes, cache=cache, n_jobs=n_jobs, verbose=verbose, **more).problems
