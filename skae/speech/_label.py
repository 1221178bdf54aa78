"""A table of what a model makes of recordings, whole or piece by piece."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skae._utils.composition import fitted_parts, steps_of, transform_through
from skae._utils.options import OptionError, refuse_together
from skae._utils.typing import Array
from skae.audio import (
    AudioError,
    ClipTransformer,
    Measurements,
    Segment,
    audio_duration,
    find_turns,
    find_windows,
    is_speech,
    listen,
    parse_recordings,
)

_NO_SOUND = "no sound"
_NOT_SPEECH = "not speech"
#: So many rows go through a model at once, whose work takes ten times their room.
_BATCH = 128

_Recording = Path | Segment | tuple[Array, int]


class _Piece(NamedTuple):
    """What gets one row: all or part of the recording at `position` in the input."""

    position: int
    recording: _Recording
    start: float
    end: float


def label_recordings(
    model: BaseEstimator,
    recordings: Any,
    *,
    turns: bool = False,
    pause: float = 1.5,
    window: float | None = None,
    hop: float | None = None,
    speakers: str | Sequence[object] | None = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """Label recordings with probabilities: as wholes, turn by turn, or in windows.

    Unlike ``model.predict``, this can take a long recording apart, and it leaves the label empty
    for sound that is not speech, whatever the model. A long file is never held in memory as a
    whole.

    Parameters
    ----------
    model : estimator
        A fitted model that takes recordings, such as one from :func:`skae.make_speech_model`.
    recordings : recording, or sequence of recordings
        Paths, signals with their rates, or the :class:`~skae.audio.Segment` of each stretch to
        label. A segment with an end is taken for speech, whatever it sounds like.
    turns : bool, default=False
        Whether to find the stretches of speech in each recording, and label those.
    pause : float, default=1.5
        The silence that ends any turn, in seconds: see :func:`skae.audio.find_turns`.
    window : float, optional
        Label windows of this many seconds instead.
    hop : float, optional
        Seconds from one window's start to the next. By default the windows do not overlap.
    speakers : str or sequence, optional
        One id for all, or one for each recording. Without them, a model that scales by speaker
        takes each file for a speaker of its own.
    skip_bad : bool, default=False
        Whether to leave out recordings that cannot be used. Their faults are then listed in the
        table's ``attrs["skipped"]``.

    Returns
    -------
    DataFrame
        A row for each recording, segment, turn or window. It has "path"; "start" and "end" in
        seconds, unless all rows are whole recordings; "channel", if a segment has one; "speaker",
        if they were given; "predicted"; and ``p_`` with each label for its probability. A
        two-stage model adds "predicted_category" and ``p_category_`` with each category. Where
        "predicted" is missing, "reason" says why.

    Raises
    ------
    AudioError
        Lists every recording that cannot be used.

    See Also
    --------
    skae.study.label_files : The same from folders, sheets and tiers, and into files.
    skae.audio.is_speech : What counts as speech.
    skae.audio.find_turns : How turns are found.
    skae.datasets.load_segments : Stretches that were marked in Praat, ELAN or Audacity.
    skae.datasets.write_annotations : Write the table for those programs.
    skae.plotting.TimelineDisplay : Draw it.

    Examples
    --------
    >>> import numpy as np
    >>> from skae import make_speech_model
    >>> from skae.audio import load_audio
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.speech import label_recordings
    >>> corpus = make_speech_corpus().select(range(16))
    >>> model = make_speech_model().fit(corpus.paths, corpus.labels)
    >>> clips = [np.pad(load_audio(path), 16_000) for path in corpus.paths[1:3]]
    >>> table = label_recordings(model, (np.concatenate(clips), 16_000), turns=True)
    >>> table["predicted"].tolist()
    ['angry', 'happy']
    """
    refuse_together(turns=turns, window=window is not None)
    if hop is not None and window is None:
        raise OptionError("`hop` goes with `window`.")
    if not (transformers := list(fitted_parts(model, ClipTransformer))):
        raise ValueError("This model takes a table of numbers, not recordings; or is not fitted.")
    sources, paired = parse_recordings(_as_many(recordings), transformers[0].sample_rate)
    names = [_name(source, position) for position, source in enumerate(sources)]
    voices = [speakers] * len(sources) if isinstance(speakers, str) else speakers
    has_speakers = voices is not None or paired is not None
    voices = list(paired or map(str, names) if voices is None else voices)
    if len(voices) != len(sources):
        raise ValueError(f"There are {len(voices)} speakers for {len(sources)} recordings.")

    find = partial(find_turns, pause=pause) if turns else None
    find = find if window is None else partial(find_windows, seconds=window, hop=hop)
    pieces, problems = _take_apart(sources, find)
    is_divided = bool(find) or any(isinstance(source, Segment) for source in sources)
    with Measurements.current():
        # Turns were found by this very judgement, and a marked stretch is the user's word.
        is_known = [turns or (not find and x.end < np.inf) for x in pieces]
        silent = _measure(transformers, pieces, not all(is_known), is_divided, problems)
        if window is not None:
            sounding = {x.position for row, x in enumerate(pieces) if row not in silent}
            for at in set(range(len(sources))) - sounding:
                problems.setdefault(at, f"{names[at]}: no window of it has sound")
        if problems and (not skip_bad or len(problems) == len(sources)):
            raise AudioError.listing(problems, len(sources))
        rows = {row: x for row, x in enumerate(pieces) if x.position not in problems}
        heard = {row: x for row, x in rows.items() if row not in silent}
        X = [x.recording for x in heard.values()]
        cache, n_jobs = transformers[0].cache, transformers[0].n_jobs
        is_spoken = np.array([is_known[row] for row in heard], bool)
        if unknown := [x.recording for row, x in heard.items() if not is_known[row]]:
            is_spoken[~is_spoken] = is_speech(unknown, cache=cache, n_jobs=n_jobs)
        if transformers[0].has_speakers_:  # then a label depends on the speaker's other rows
            ids = [voices[x.position] for x in heard.values()]
            answers = predict_rows(model, pd.DataFrame({"recording": X, "speaker": ids}))
        else:
            batches = (X[at : at + _BATCH] for at in range(0, max(len(X), 1), _BATCH))
            answers = pd.concat([predict_rows(model, batch) for batch in batches])

    table = pd.DataFrame(
        [(names[x.position], x.start, _end(x) if is_divided else 0) for x in rows.values()],
        index=list(rows),
        columns=["path", "start", "end"],
    ).join(_declined(answers.set_axis(list(heard)), ~is_spoken))
    if has_speakers:
        table.insert(3, "speaker", [voices[x.position] for x in rows.values()])
    channels = [getattr(x.recording, "channel", None) for x in rows.values()]
    if any(channels):
        table.insert(3, "channel", pd.array(channels, "Int64"))
    table.loc[table.index.isin(silent), "reason"] = _NO_SOUND
    table = table.drop(columns=[] if is_divided else ["start", "end"]).reset_index(drop=True)
    table.attrs["skipped"] = [problems[position] for position in sorted(problems)]
    return table


def _as_many(recordings: Any) -> Any:
    is_pair = isinstance(recordings, tuple) and sum(isinstance(x, Real) for x in recordings) == 1
    return (
        [recordings]
        if is_pair or isinstance(recordings, str | os.PathLike | Segment)
        else recordings
    )


def _name(source: _Recording, position: int) -> Path | str:
    if isinstance(source, tuple):
        return f"signal {position}"
    return source.path if isinstance(source, Segment) else source


def _take_apart(
    sources: list[_Recording], find: Callable[[_Recording], Array] | None
) -> tuple[list[_Piece], dict[int, str]]:
    """The pieces at the times that `find` gives, or else the recordings as they are."""
    if find is None:
        return [_Piece(at, x, *_limits(x)) for at, x in enumerate(sources)], {}
    pieces, problems = [], {}
    for position, source in enumerate(sources):
        try:
            times = find(source).tolist()
        except AudioError as error:
            problems[position] = str(error)
            continue
        if not times:
            warnings.warn(f"{_name(source, position)}: no speech was found.", stacklevel=3)
        pieces += [_Piece(position, _cut(source, a, b), a, b) for a, b in times]
    return pieces, problems


def _limits(source: _Recording) -> tuple[float, float]:
    return (source.start, source.end) if isinstance(source, Segment) else (0.0, np.inf)


def _end(piece: _Piece) -> float:
    return piece.end if piece.end < np.inf else piece.start + audio_duration(piece.recording)


def _cut(source: _Recording, start: float, end: float) -> _Recording:
    if isinstance(source, Segment):
        return Segment(source.path, start, end, source.channel)
    if not isinstance(source, tuple):
        return Segment(source, start, end)
    samples, rate = np.asarray(source[0]), source[1]
    samples = samples.T if len(samples) < samples.shape[-1] else samples
    return samples[round(start * rate) : round(end * rate)], rate


def _measure(
    transformers: list[ClipTransformer],
    pieces: list[_Piece],
    speech: bool,
    is_divided: bool,
    problems: dict[int, str],
) -> set[int]:
    """Return the pieces that have no sound, and add any other fault to its recording's."""
    if not pieces:
        return set()
    probes, first = [probe for x in transformers for probe in x.probes()], transformers[0]
    clips = [piece.recording for piece in pieces]
    found = listen(
        clips, probes, speech=speech, cache=first.cache, n_jobs=first.n_jobs, verbose=first.verbose
    )
    silent = set(found.silent if is_divided else ())
    for row in sorted(found.problems.keys() - silent):
        problems.setdefault(pieces[row].position, found.problems[row])
    return silent


def predict_rows(model: Any, X: Any) -> pd.DataFrame:
    """The prediction and the probabilities for each row of what the model takes."""
    if not len(X):
        return pd.DataFrame({"predicted": []}, dtype=object)
    # A pipeline does not pass on its last step's categories.
    *before, model = steps_of(model)
    X = transform_through(before, X)
    predicted = model.predict(X)
    columns = {"predicted": predicted} if predicted.ndim == 1 else _named("predicted_", predicted)
    if hasattr(model, "predict_proba"):
        columns |= _named("p_", model.predict_proba(X), model.classes_)
    if hasattr(model, "predict_category"):
        columns["predicted_category"] = model.predict_category(X)
        columns |= _named("p_category_", model.predict_category_proba(X), model.categories_)
    return pd.DataFrame(columns)


def _declined(answers: pd.DataFrame, is_other_sound: Array) -> pd.DataFrame:
    """The answers with a reason in place of each prediction for what is not speech."""
    for name, values in answers.filter(regex="^predicted").items():
        # As objects, whole numbers stay whole beside what is missing.
        kept = values.astype(object) if values.dtype.kind in "iub" else values
        answers[name] = kept.mask(is_other_sound)
    return answers.assign(reason=pd.Series(_NOT_SPEECH, answers.index).where(is_other_sound))


def _named(prefix: str, values: Array, names: Array | None = None) -> dict[str, Array]:
    keys = range(values.shape[1]) if names is None else names
    return {f"{prefix}{key}": column for key, column in zip(keys, values.T, strict=True)}
