"""Sorting that checks itself: against marks that it hides, and before it does without any."""

from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._voices.pieces import UNKNOWN
from skae.audio._voices.sorting import smoothed, sort
from skae.audio._voices.space import Directions, Speech

#: A visit passes if this share of each person's hidden marks, on average, is given to them. What
#: is left unassigned counts as a guess.
PASS = 0.65
#: Other visits can do without marks if so many marked ones come out well without theirs, and at
#: most this share badly. It is well if this share of what each person gets was theirs with marks.
_FEWEST_TEACHERS, _MOST_WRONG, _PURE = 3, 0.1, 0.8
#: In seconds: how much of a voice stands in for its marks, at least and at most.
_STAND_IN = 2.0, 5.0
_RIDGE, _GAIN, _SURE = 60.0, 8.0, 0.8


class Sorted(NamedTuple):
    """What came of one visit."""

    #: For each piece, the number by which the study knows its voice, or `UNKNOWN`.
    voice: Array
    #: NaN if the visit was not sorted at all.
    check: float


def sort_checked(visits: list[Speech]) -> list[Sorted]:
    """A visit without voices has no marks. Of one that fails, only what is marked has a voice."""
    marked = {at: x for at, x in enumerate(visits) if len(x.voices)}
    done = _sort_and_check(marked)
    teachers = {at: (visits[at], x.voice) for at, x in done.items() if x.check >= PASS}
    if len(marked) < len(visits) and _can_teach(teachers):
        lessons = list(teachers.values())
        unmarked = (at for at in range(len(visits)) if at not in marked)
        taught = {at: x for at in unmarked if (x := _taught(visits[at], lessons))}
        done = _sort_and_check({at: marked[at] for at in teachers} | taught) | done
    checks = [done[at].check if at in done else np.nan for at in range(len(visits))]
    return [
        done[at] if check >= PASS else Sorted(_numbered(visit, visit.known), check)
        for at, (visit, check) in enumerate(zip(visits, checks, strict=True))
    ]


def _sort_and_check(visits: dict[int, Speech]) -> dict[int, Sorted]:
    """Sort with all the marks, and three times more without a third of them."""
    if not visits:
        return {}
    directions, thirds = Directions(speech := list(visits.values())), list(map(_thirds, speech))
    trials = []
    for third in range(3):
        pairs = zip(speech, thirds, strict=True)
        hidden = [x._replace(known=np.where(y == third, UNKNOWN, x.known)) for x, y in pairs]
        trials.append(sort(hidden, directions))
    results = zip(speech, thirds, sort(speech, directions), zip(*trials, strict=True), strict=True)
    return {at: _judged(*result) for at, result in zip(visits, results, strict=True)}


def _judged(visit: Speech, thirds: Array, found: Array, trials: tuple[Array, ...]) -> Sorted:
    """A verdict that most trials do not share rests on a single mark, and is not sure."""
    is_sure = np.sum(np.equal(trials, found), axis=0) >= 2
    when_hidden = np.select([thirds == third for third in range(3)], trials, UNKNOWN)
    credit = np.where(when_hidden == UNKNOWN, 1 / len(visit.voices), when_hidden == visit.known)
    check = np.mean(credit * visit.seconds @ visit.marked / (visit.seconds @ visit.marked))
    return Sorted(_numbered(visit, np.where(is_sure, found, UNKNOWN)), float(check))


def _thirds(visit: Speech) -> Array:
    """When each piece is hidden. A mark is hidden whole unless it is a voice's only one."""
    thirds = np.full(len(visit.known), UNKNOWN)
    for rows in map(np.flatnonzero, visit.marked.T):
        marks = np.unique(visit.phrase[rows], return_inverse=True)[1]
        if len(rows) > 1:
            thirds[rows] = marks % 3 if marks.any() else 3 * np.arange(len(rows)) // len(rows)
    return thirds


def _numbered(visit: Speech, positions: Array) -> Array:
    return np.append(visit.voices, UNKNOWN)[positions]


def _can_teach(teachers: dict[int, tuple[Speech, Array]]) -> bool:
    """Whether the marked visits come out alike when each has only the others to learn from."""
    if len(teachers) < _FEWEST_TEACHERS:
        return False
    taught = {
        at: own
        for at, (visit, _) in teachers.items()
        if (own := _taught(visit, [x for other, x in teachers.items() if other != at]))
    }
    if len(speech := list(taught.values())) < _FEWEST_TEACHERS:
        return False
    found = zip(taught, speech, sort(speech, Directions(speech)), strict=True)
    n_well = sum(_purity(*teachers[at], _numbered(x, y)) >= _PURE for at, x, y in found)
    return n_well >= max(_FEWEST_TEACHERS, (1 - _MOST_WRONG) * len(speech))


def _purity(visit: Speech, truth: Array, found: Array) -> float:
    """The share of what a voice was given that is its own, for the voice that fares worst."""
    given = (found[:, None] == visit.voices) * (visit.seconds * (truth != UNKNOWN))[:, None]
    return float(np.min((truth == found) @ given / given.sum(axis=0).clip(1e-9)))


def _taught(visit: Speech, lessons: list[tuple[Speech, Array]]) -> Speech | None:
    """With the pieces for marks that sorted visits tell most clearly, if two voices have some."""
    voices = np.unique(np.concatenate([x.voices for x, _ in lessons]))
    scatter, sums = _RIDGE * np.eye(visit.points.shape[1] + 1), 0.0
    for lesson, found in lessons:
        members, rows = found[:, None] == voices, _with_ones(lesson.points)
        spoken = lesson.seconds @ members
        weights = lesson.seconds * (members @ (spoken[spoken > 0].min() / spoken.clip(1e-9)))
        scatter, sums = scatter + rows.T * weights @ rows, sums + rows.T * weights @ members
    scores = _with_ones(visit.points) @ np.linalg.solve(scatter, sums)
    probabilities = smoothed(_GAIN * visit.seconds[:, None] * scores, visit.dip)

    known = np.full(len(scores), UNKNOWN)
    present: list[int] = []
    for voice, column in zip(voices, probabilities.T, strict=True):
        clearest = np.argsort(-column)[: np.sum(column > _SURE)]
        if visit.seconds[clearest].sum() >= _STAND_IN[0]:
            n_pieces = visit.seconds[clearest].cumsum().searchsorted(_STAND_IN[1]) + 1
            known[clearest[:n_pieces]] = len(present)
            present.append(voice)
    return visit._replace(voices=np.array(present), known=known) if len(present) > 1 else None


def _with_ones(points: Array) -> Array:
    return np.column_stack([points, np.full(len(points), 5.0)])
