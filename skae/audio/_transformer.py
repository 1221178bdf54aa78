"""What all transformers of recordings share: their input, their cache and their names."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skae._utils.parameters import check_flag
from skae._utils.speakers import SPEAKER_COLUMN, with_speakers
from skae._utils.typing import Array
from skae.audio._extract import BatchStep, Measure, Probe, extract
from skae.audio._io.clips import parse_clips
from skae.audio._io.errors import AudioError

#: Paths, signals or segments; or pairs of those and speakers, as a list or a table.
Recordings = Iterable[Any]
Alteration = Callable[[Array], Array]


@dataclass(frozen=True)
class Measured:
    """What a transformer's ``measure`` found in some recordings.

    Attributes
    ----------
    rows : ndarray of shape (n_usable, n_features)
        The features of each recording that can be used.
    copies : ndarray of shape (n_usable, n_alterations, n_features)
        Those of its altered copies, if any were asked for.
    kept : list of int
        The positions of these recordings in the input.
    problems : dict of int to str
        By position: the name and the fault of each of the others.
    silent : list of int
        The positions among those that were read without fault, but hold no sound.

    See Also
    --------
    find_unusable : Gives only the faults.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import LogMelPatch
    >>> clips = [np.zeros(8000), np.sin(np.arange(8000))]
    >>> found = LogMelPatch().fit(clips).measure(clips)
    >>> found.rows.shape, found.kept, list(found.problems)
    ((1, 784), [1], [0])
    """

    rows: Array
    copies: Array
    kept: list[int]
    problems: dict[int, str]
    silent: list[int]


class ClipTransformer(TransformerMixin, BaseEstimator):
    """Turns each recording into one row, whatever the other recordings are.

    This is the base of skae's transformers of recordings, and gives them their forms of input,
    their cache and their workers. Use one of the subclasses.

    See Also
    --------
    AcousticFeatures : Named measures of the voice.
    SpeechEmbedding : The hidden states of a pretrained speech model.
    LogMelPatch : A small picture.

    Examples
    --------
    >>> from skae.audio import AcousticFeatures, ClipTransformer
    >>> isinstance(AcousticFeatures(), ClipTransformer)
    True
    """

    sample_rate: int
    cache: bool
    n_jobs: int | None
    verbose: bool

    def _measured_names(self) -> Sequence[str]:
        """The names of all that the measure returns."""
        raise NotImplementedError

    def _make_measure(self) -> Measure:
        """Called only when a clip is not cached, so it may be slow."""
        raise NotImplementedError

    def _make_batch_step(self) -> BatchStep | None:
        """What turns the measure's results into rows, many at a time, if they are none yet."""
        return None

    def _settings(self) -> str:
        """What else, besides those names, determines the result."""
        return ""

    def _choose_names(self) -> Sequence[str]:
        """Check the parameters, and return the names to output from now on."""
        return self._measured_names()

    def fit(self, X: Recordings, y: object = None) -> Self:
        """Fix the names of the features. Nothing is learned from the recordings.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            A recording is a path, a pair ``(signal, rate)``, or a signal at `sample_rate`.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        check_flag("cache", self.cache)
        _, speakers = parse_clips(X, self.sample_rate)
        self.feature_names_ = list(self._choose_names())
        self.has_speakers_ = speakers is not None
        return self

    def transform(self, X: Recordings) -> Array:
        """Describe each recording.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_recordings, n_features)
            float32. If `X` has speakers it is a data frame, with them as a last column of text,
            which :class:`skae.SpeakerScaler` takes and no classifier can mistake for a feature.

        Raises
        ------
        AudioError
            Lists every recording that cannot be used. The others are cached by then.
        """
        check_is_fitted(self)
        clips, speakers = parse_clips(X, self.sample_rate)
        if (speakers is not None) != self.has_speakers_:
            raise ValueError(
                "X must be pairs of (recording, speaker), as it was in fit."
                if self.has_speakers_
                else "X has a column of speakers, but had none in fit."
            )
        found = self.measure(clips)
        if found.problems:
            raise AudioError.listing(found.problems, len(clips))
        return found.rows if speakers is None else with_speakers(found.rows, speakers)

    def measure(self, X: Recordings, alterations: Sequence[Alteration] = ()) -> Measured:
        """Describe the recordings that can be used, and say what is wrong with the others.

        Parameters
        ----------
        X : sequence of recordings, or table of (recording, speaker)
            As in `fit`. Speakers are ignored.
        alterations : sequence of callables, optional
            Each turns a 16 kHz signal into a copy that is described too. Its ``repr`` is part of
            the cache's key, so it must say all that the copy depends on besides the signal.

        Returns
        -------
        Measured
            The rows, whose positions they are, and the faults.
        """
        clips, probes = parse_clips(X, self.sample_rate)[0], self.probes(alterations)
        found = extract(clips, probes, self.cache, self.n_jobs, self.verbose)
        position = {name: index for index, name in enumerate(self._measured_names())}
        shape = len(found.rows), len(probes), len(position)
        rows = np.array(list(found.rows.values()), np.float32).reshape(shape)
        rows = rows.take([position[name] for name in self.feature_names_], axis=2)
        return Measured(rows[:, 0], rows[:, 1:], list(found.rows), found.problems, found.silent)

    def probes(self, alterations: Sequence[Alteration] = ()) -> list[Probe]:
        """Return what `measure` asks of the sound, so that one pass can answer others too.

        Parameters
        ----------
        alterations : sequence of callables, optional
            As in `measure`.

        Returns
        -------
        list
            One for the recording, and one for each of its copies.
        """
        check_is_fitted(self)
        known = dict.fromkeys(self._measured_names())
        if unknown := [name for name in self.feature_names_ if name not in known]:
            raise ValueError(
                f"This {type(self).__name__} was fitted with {len(unknown)} features that it "
                f"cannot compute now, such as {unknown[0]!r}. Upgrade skae, or fit it again."
            )
        settings = f"{type(self).__name__} {self._settings()} {list(known)}"
        make, step = functools.cache(self._make_measure), self._make_batch_step()

        def of_copy(alter: Alteration) -> Probe:
            named = f"{settings} {alter!r}"
            return Probe(named, lambda: functools.partial(_altered, alter, make()), step)

        return [Probe(settings, make, step), *map(of_copy, alterations)]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the name of each output column.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The names fixed by `fit`.
        """
        check_is_fitted(self)
        return np.array(self.feature_names_ + [SPEAKER_COLUMN] * self.has_speakers_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _altered(alter: Alteration, measure: Measure, signal: Array) -> Array:
    return measure(alter(signal))
