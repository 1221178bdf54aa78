"""Features from which the room, the noise and the device have been taken out."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skae._utils.fitting import all_or_nothing
from skae._utils.parameters import check_number
from skae._utils.speakers import with_speakers
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.audio import (
    AcousticFeatures,
    AudioError,
    ClipTransformer,
    Degradation,
    Measured,
    Measurements,
    Recordings,
    parse_recordings,
)
from skae.speech._restoration import Restoration

if TYPE_CHECKING:
    import pandas as pd

#: Beyond this many clips the denoiser hardly improves, so only so many are copied.
MOST_COPIED = 4000
#: Its weights are a square matrix, with a side for each feature.
_MOST_FEATURES = 10_000


@stored("skae.DenoisedFeatures", fitted=["transformer_", "restoration_"])
class DenoisedFeatures(TransformerMixin, BaseEstimator):
    """The features of each recording, as if it had been recorded like the training clips.

    A room, a noise or another microphone changes features more than an emotion does, so a model
    trained in one place fails in the next. This transformer learns to undo such changes. It
    makes a few synthetic, degraded copies of each training clip, and trains a denoising
    autoencoder to restore the clip's features from those of its copies. It needs no labels. A
    sound that is like neither the clips nor their copies is passed on as it was measured, so
    that the classifier can tell that it is unfamiliar.

    Choose it for any model that will hear recordings from outside its own corpus. Choose the
    plain transformer when you want to study the measured values themselves.

    Parameters
    ----------
    transformer : transformer of recordings, default=AcousticFeatures()
        What to measure. Its `cache` and `n_jobs` also apply to the copies.
    n_copies : int, default=4
        Degraded copies of each training clip. Each takes as long to measure as the clip, once,
        and is then cached. With 0, the measured features pass through unchanged.
    alpha : float, default=0.3
        Strength of the weight decay, on standardised features.
    seed : int, default=0
        Chooses the series of copies. A clip's copies depend only on this and on its sound.

    Attributes
    ----------
    transformer_ : transformer of recordings
        A fitted clone of `transformer`, which gives the features as they were measured.
    restoration_ : object or None
        The autoencoder, or None without copies.

    See Also
    --------
    make_speech_model : Puts this in front of the classifier.
    skae.audio.Degradation : Makes the copies.

    Examples
    --------
    >>> from skae import DenoisedFeatures
    >>> from skae.audio import AcousticFeatures, Degradation, load_audio
    >>> from skae.datasets import make_speech_corpus
    >>> first, *others = make_speech_corpus().paths[:25]
    >>> denoiser = DenoisedFeatures(AcousticFeatures()).fit(others)
    >>> pair = [first, Degradation(0)(load_audio(first))]
    >>> plain, denoised = denoiser.transformer_.transform(pair), denoiser.transform(pair)
    >>> bool(denoised.std(axis=0).mean() < plain.std(axis=0).mean() / 2)
    True
    """

    def __init__(
        self,
        transformer: ClipTransformer | None = None,
        *,
        n_copies: int = 4,
        alpha: float = 0.3,
        seed: int = 0,
    ) -> None:
        self.transformer = transformer
        self.n_copies = n_copies
        self.alpha = alpha
        self.seed = seed

    @all_or_nothing
    def fit(self, X: Recordings, y: object = None) -> Self:
        """Measure the clips and their copies, and learn to restore the former from the latter.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            What `transformer` takes.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.

        Raises
        ------
        AudioError
            Lists every recording that cannot be used.
        """
        check_number("n_copies", self.n_copies, 0, integer=True)
        check_number("alpha", self.alpha, 1e-3)
        check_number("seed", self.seed, 0, integer=True)
        transformer = AcousticFeatures() if self.transformer is None else self.transformer
        if not isinstance(transformer, ClipTransformer):
            raise TypeError(
                "transformer must be one of skae.audio's transformers of recordings; got "
                f"{type(transformer).__name__}."
            )
        self.transformer_ = clone(transformer).set_output(transform="default").fit(X)
        self.restoration_ = self._learn(X) if self.n_copies else None
        return self

    def fit_transform(self, X: Recordings, y: object = None) -> "Array | pd.DataFrame":
        """Fit, and describe the same recordings without measuring them again."""
        with Measurements.current():
            return self.fit(X).transform(X)

    def transform(self, X: Recordings) -> "Array | pd.DataFrame":
        """Describe each recording, whatever the other recordings are.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            As in `fit`.

        Returns
        -------
        ndarray or DataFrame of shape (n_recordings, n_features)
            The columns of `transformer`, in their own units, and the speakers if `X` has them.
        """
        check_is_fitted(self)
        table = self.transformer_.transform(X)
        if not self.transformer_.has_speakers_:
            return self._restore(table)
        speakers = parse_recordings(X)[1]
        assert speakers is not None
        return with_speakers(self._restore(table.iloc[:, :-1].to_numpy()), speakers)

    def measure(self, X: Recordings) -> Measured:
        """Describe the recordings that can be used, and say what is wrong with the others.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            As in `fit`. Speakers are ignored.

        Returns
        -------
        Measured
            The denoised rows, whose positions they are, and the faults.
        """
        check_is_fitted(self)
        found = self.transformer_.measure(X)
        return replace(found, rows=self._restore(found.rows))

    def degradations(self) -> list[Degradation]:
        """Return what makes the copies, to measure them ahead of `fit`.

        Returns
        -------
        list of Degradation
            The `alterations` for the ``measure`` of `transformer`.
        """
        return [Degradation(number, int(self.seed)) for number in range(self.n_copies)]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the name of each output column.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            Those of `transformer`.
        """
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out()

    def _learn(self, X: Recordings) -> Restoration:
        if (width := len(self.transformer_.feature_names_)) > _MOST_FEATURES:
            raise ValueError(
                f"transformer gives {width:,} features, and at most {_MOST_FEATURES:,} can be "
                "denoised. Ask it for fewer, or set n_copies=0."
            )
        clips = parse_recordings(X, self.transformer_.sample_rate)[0]
        chosen = np.linspace(0, len(clips) - 1, min(len(clips), MOST_COPIED)).round().astype(int)
        found = self.transformer_.measure([clips[at] for at in chosen], self.degradations())
        if found.problems:  # those of all the clips, by their true positions
            problems = self.transformer_.measure(clips).problems or found.problems
            raise AudioError.listing(problems, len(clips))
        order = np.lexsort(found.rows.T[:: max(1, width // 8)])  # rounding must not follow X's
        with one_blas_thread():
            return Restoration.fit(found.rows[order], found.copies[order], float(self.alpha))

    def _restore(self, rows: Array) -> Array:
        with one_blas_thread():
            return rows if self.restoration_ is None else self.restoration_(rows)

    def __sklearn_tags__(self) -> Tags:
        return AcousticFeatures().__sklearn_tags__()
