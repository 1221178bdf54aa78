"""Recordings described by a pretrained speech model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skae._utils.parameters import check_number
from skae._utils.stored import stored
from skae.audio._extract import BatchStep, Measure
from skae.audio._io.load import RATE
from skae.audio._pretrained.checkpoint import Checkpoint
from skae.audio._pretrained.pooling import Embedder
from skae.audio._pretrained.waveform import require_extra
from skae.audio._transformer import ClipTransformer

#: Layers at these shares of the depth know most about how, rather than what, is said.
_DEFAULT_DEPTHS = (4 / 12, 5 / 12, 6 / 12)


@stored(
    "skae.audio.SpeechEmbedding",
    fitted=["feature_names_", "has_speakers_", "revision_", "layers_", "_width", "pooling_"],
    added={"pooling_": "mean"},
)
class SpeechEmbedding(ClipTransformer):
    """Describes each recording by the hidden states of a pretrained speech model.

    A model such as Whisper has heard far more voices, languages and rooms than any corpus of
    emotions holds. Its middle layers, averaged over a clip, tell emotions apart better than
    :class:`AcousticFeatures` do. Choose it when the score matters more than being able to name
    the features, and when a download of 183 MB and a slower first run are no obstacle.

    The model is downloaded once, and works offline afterwards. Recordings never leave the machine.
    Only safetensors weights are read, and no code from the model's repository is run.

    Parameters
    ----------
    model : str or Path, default="openai/whisper-small"
        A name on the Hugging Face hub, or a folder. Whisper runs in NumPy. A model that takes
        waveforms, such as wav2vec 2.0, HuBERT or WavLM, needs the ``embedding`` extra.
    layers : int or sequence of int, optional
        Encoder layers to pool, counted from 1. By default, those from a third to half of the
        depth. A row holds the changes from each to the next, and then the last one's state.
        Deeper layers are neither loaded nor computed, and those of Whisper are not downloaded.
    revision : str, optional
        A branch, tag or commit on the hub.
    sample_rate : int, default=16000
        The rate of signals that are passed without one. Files state their own.
    cache : bool, default=True
        Whether to keep each row on disk, by content and settings. See :func:`cache_directory`.
    n_jobs : int, optional
        Processes to use, each with its own copy of the layers. One process already uses as many
        threads as NumPy may, so this is mainly for a cluster.
    verbose : bool, default=False
        Whether to show a progress bar for the recordings. A download always shows one.

    Attributes
    ----------
    feature_names_ : list of str
        The features that this transformer gives, even after later releases add more.
    has_speakers_ : bool
        Whether `X` has a column of speakers to pass on.
    revision_ : str
        The commit that was used, or for a folder a digest of its files. Later calls to
        `transform`, also after saving, use that very model or fail.
    layers_ : list of int
        The pooled layers.
    pooling_ : str
        The statistic in the features' names: ``"weighted_mean"``, which leaves out pauses and
        leans on the louder frames, or the plain ``"mean"`` in a model stored by skae 0.1.0.

    See Also
    --------
    AcousticFeatures : Named measures of the voice, which need no download.
    skae.make_speech_model : Takes this as its `features`.

    References
    ----------
    A. Radford, J. W. Kim, T. Xu, G. Brockman, C. McLeavey and I. Sutskever, "Robust Speech
    Recognition via Large-Scale Weak Supervision", ICML 2023, arXiv:2212.04356.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import SpeechEmbedding
    >>> hiss = np.random.default_rng(0).standard_normal(16_000)
    >>> SpeechEmbedding("openai/whisper-tiny", layers=2).fit_transform([hiss]).shape
    (1, 384)
    """

    def __init__(
        self,
        model: str | Path = "openai/whisper-small",
        *,
        layers: int | Sequence[int] | None = None,
        revision: str | None = None,
        sample_rate: int = RATE,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.layers = layers
        self.revision = revision
        self.sample_rate = sample_rate
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _choose_names(self) -> Sequence[str]:
        checkpoint, shape = Checkpoint.find(str(self.model), self.revision)
        if not shape.is_whisper:
            require_extra(checkpoint.model)
        default = [max(1, round(share * shape.depth)) for share in _DEFAULT_DEPTHS]
        layers = np.ravel(default if self.layers is None else self.layers).tolist()
        for layer in layers or [None]:
            check_number("Each of layers", layer, 1, shape.depth, integer=True)
        self.revision_, self._width = checkpoint.revision, shape.width
        self.layers_, self.pooling_ = sorted(set(layers)), "weighted_mean"
        return self._measured_names()

    def _measured_names(self) -> Sequence[str]:
        sources, units = self._embedder().sources(), range(self._width)
        return [f"{source}.{self.pooling_}.{unit}" for source in sources for unit in units]

    def _settings(self) -> str:
        return self.revision_

    def _make_measure(self) -> Measure:
        embedder = self._embedder()
        embedder.fetch()
        return embedder.prepare

    def _make_batch_step(self) -> BatchStep:
        return self._embedder().embed

    def _embedder(self) -> Embedder:
        checkpoint = Checkpoint(str(self.model), self.revision_).portable()
        return Embedder(checkpoint, tuple(self.layers_), self.pooling_ == "weighted_mean")
