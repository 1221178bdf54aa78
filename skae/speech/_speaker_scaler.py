"""Normalising each speaker by their own clips."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skae._solver.column_scales import fit_scaler
from skae._solver.rows import Rows
from skae._utils.cells import person
from skae._utils.fitting import all_or_nothing
from skae._utils.speakers import id_texts, one_id_each
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.speech._speaker_format_2 import Format2Offsets
from skae.speech._speaker_offsets import SpeakerOffsets, fit_speaker_offsets


@stored("skae.SpeakerScaler", fitted=["scaler_", "model_", "enrolled_"])
class SpeakerScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Standardises features, and removes what is constant in each speaker's voice.

    One person's calm voice can be higher and louder than another's angry one. This step estimates
    each speaker's offset from several of their clips, and subtracts it. Choose it when you will
    have five or more clips of each new speaker. They need no labels.

    The last column of `X` holds speaker ids, and is dropped. The transformers of
    :mod:`skae.audio` pass it on when they are given pairs of (recording, speaker). Ids that differ
    only in case, spacing or leading zeros are one speaker.

    The offset comes from the speaker's clips in the same call, and from any that were enrolled.
    If they are few, or vary as little as clips of one emotion do, only what looks like the
    differences between the training speakers is removed. So a prediction depends on the speaker's
    other clips, and a score obtained this way must say so. Never use it to predict something that
    is constant for a speaker, such as a diagnosis: it erases that.

    Attributes
    ----------
    scaler_ : Scaler
        The `center` and `scale` of the training features.
    model_ : object
        How clips varied within and between the training speakers.
    enrolled_ : dict of str to ndarray
        The standardised clips of each enrolled speaker.
    n_features_in_ : int
        Number of columns seen in `fit`, the ids included.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    See Also
    --------
    make_speech_model : Puts this step in its place, with ``scale_speakers=True``.
    sklearn.preprocessing.StandardScaler : Scales all rows alike, whoever spoke.

    References
    ----------
    C. Busso, S. Mariooryad, A. Metallinou and S. Narayanan, "Iterative Feature Normalization
    Scheme for Automatic Emotion Detection from Speech", IEEE Transactions on Affective Computing
    4(4), 2013. It has the same aim, to remove the voice and keep the emotion, by another method.

    Examples
    --------
    >>> import numpy as np
    >>> from skae import SpeakerScaler
    >>> speakers = np.repeat([0, 1, 2], 40)
    >>> pitch = 100 * speakers + np.tile([-10, 10], 60)  # a voice, and its ups and downs
    >>> scaled = SpeakerScaler().fit_transform(np.column_stack([pitch, speakers]))
    >>> bool(np.array_equal(np.sign(scaled[:, 0]), np.tile([-1, 1], 60)))
    True
    """

    model_: SpeakerOffsets | Format2Offsets

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn how features vary within and between speakers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features + 1)
            Features, then the speaker's id.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted scaler.
        """
        features, members = self._split(X, reset=True)
        if len(members) == len(features):
            warnings.warn(
                "No speaker has two clips, so SpeakerScaler only standardises. Is the last "
                "column of X the speaker? Give the pipeline pairs of (recording, speaker).",
                stacklevel=2,
            )
        with one_blas_thread():
            self.scaler_ = fit_scaler(Rows(features, None, np.ones(len(features))), "auto")
            scores = self.scaler_.transform(features)
            self.model_ = fit_speaker_offsets([scores[rows] for rows in members.values()])
        self.enrolled_: dict[str, Array] = {}
        return self

    def enroll(self, X: ArrayLike) -> Self:
        """Remember speakers' clips, so that later clips of theirs are scaled by them too.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features + 1)
            Unlabelled clips, best in a range of emotions. They replace any earlier enrolment of
            the same speakers.

        Returns
        -------
        self
            The scaler.
        """
        check_is_fitted(self)
        features, members = self._split(X, reset=False)
        again = set(map(person, members))
        self.enrolled_ = {
            name: x for name, x in self.enrolled_.items() if person(name) not in again
        }
        for speaker, rows in members.items():
            self.enrolled_[speaker] = self.scaler_.transform(features[rows])
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Scale each speaker's rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features + 1)
            Features, then the speaker's id. Ids from `fit` mean nothing here.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The features without their speaker's offset.
        """
        check_is_fitted(self)
        features, members = self._split(X, reset=False)
        scores = self.scaler_.transform(features)
        enrolled = {person(name): clips for name, clips in self.enrolled_.items()}
        with one_blas_thread():
            for speaker, rows in members.items():
                clips = np.vstack([scores[rows], *enrolled.get(person(speaker), ())])
                scores[rows] -= self.model_.offset(clips)
        return scores

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the input's names without the last.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the input's columns.

        Returns
        -------
        ndarray of str
            The names of the output's columns.
        """
        return super().get_feature_names_out(input_features)[:-1]

    def _split(self, X: ArrayLike, *, reset: bool) -> tuple[Array, dict[str, list[int]]]:
        """The features, and the rows of each speaker."""
        if hasattr(X, "iloc") and np.ndim(X) == 2 and np.shape(X)[1] > 1:
            # As one array, a data frame's numbers would turn into objects beside its text.
            cells = validate_data(self, X, reset=reset, skip_check_array=True).iloc
        else:
            cells = validate_data(
                self,
                np.array(X, dtype=object) if isinstance(X, list) else X,
                reset=reset,
                dtype=None,
                ensure_all_finite=False,
                ensure_min_features=2 if reset else 1,
            )
        features = check_array(cells[:, :-1], dtype=np.float64, input_name="X")
        members: dict[str, list[int]] = {}
        for row, speaker in enumerate(one_id_each(id_texts(cells[:, -1], "speaker"))):
            members.setdefault(speaker, []).append(row)
        return features, members
