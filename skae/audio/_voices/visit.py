"""Who spoke when in one recording: the turns, what was left out, and the conversation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.typing import Array
from skae.audio._turns import LONGEST, join_turns
from skae.audio._voices.checks import PASS
from skae.audio._voices.pieces import DECLINED, UNKNOWN, Pieces

#: In seconds: the silence that ends a turn even if nobody else speaks.
LONG_SILENCE = 5.0
#: In seconds: the longest sound in doubt that a turn runs over, the shortest turn that gets a
#: voice, and the shortest pause.
_INTERRUPTION, _SHORTEST_TURN, _SHORTEST_PAUSE = 0.5, 0.3, 0.4


@dataclass(frozen=True, eq=False)
class Visit:
    """A voice is a position in `names`, or else `UNKNOWN` or `DECLINED`."""

    names: list[str]
    #: A row for each mark: its start, its end and its voice.
    marks: Array
    #: A row for each other turn, like theirs.
    found: Array
    #: A row for each piece of speech, like theirs, without its faint ends.
    speech: Array
    #: The share of its hidden marks that were given to the right person; NaN if it was not sorted.
    check: float

    @classmethod
    def of(
        cls, names: list[str], marks: Array, pieces: Pieces, voices: Array, check: float
    ) -> "Visit":
        """`voices` has one for each of the `pieces`."""
        rows = np.column_stack([pieces.start, pieces.end, voices])[pieces.mark < 0]
        speech = np.column_stack([pieces.onset, pieces.offset, voices])[voices != DECLINED]
        return cls(names, marks, _turns(rows, marks), speech, check)

    @property
    def has_passed(self) -> bool:
        return self.check >= PASS

    @property
    def turns(self) -> pd.DataFrame:
        """As :func:`find_voices` gives them."""
        starts, ends, voices = np.vstack([self.marks, self.found[self.found[:, 2] != DECLINED]]).T
        names = pd.Series(voices.astype(int)).map(dict(enumerate(self.names)))
        table = pd.DataFrame({"start": starts, "end": ends, "voice": names})
        return table.sort_values(["start", "end"], ignore_index=True)

    def seconds(self, name: str) -> list[float]:
        """This person's marked and found, other people's, the unassigned and the declined."""
        voice = self.names.index(name)
        (marked, marked_as), (found, found_as) = (
            (x[:, 1] - x[:, 0], x[:, 2]) for x in (self.marks, self.found)
        )
        others = marked @ (marked_as != voice) + found @ ((found_as >= 0) & (found_as != voice))
        rest = [found @ (found_as == x) for x in (UNKNOWN, DECLINED)]
        return [marked @ (marked_as == voice), found @ (found_as == voice), others, *rest]

    def conversation(self, name: str) -> dict[str, float]:
        """How this person and the others take turns. A few marks alone say nothing of that."""
        if not self.has_passed:
            return {}
        starts, ends, voices = _by_voice(self.speech, _SHORTEST_PAUSE).T
        is_sure = (voices != UNKNOWN) | (ends - starts > _INTERRUPTION)
        starts, ends, voices = starts[is_sure], ends[is_sure], voices[is_sure]
        talk = {int(x): (ends - starts) @ (voices == x) for x in np.unique(voices[voices >= 0])}
        rows = np.column_stack([starts, ends, voices])[voices >= 0]
        turns = _by_voice(rows, LONG_SILENCE)
        own, gaps = self.names.index(name), starts[1:] - ends[:-1]
        gaps, before = gaps[voices[1:] == own], voices[:-1][voices[1:] == own]
        return {
            **{
                f"{self.names[voice]}'s share of the talk (%)": 100 * seconds / sum(talk.values())
                for voice, seconds in talk.items()
            },
            "turns (per minute)": 60 * len(turns) / (ends.max() - starts[0]),
            f"{name}'s turn length (s)": _median(np.diff(turns[turns[:, 2] == own, :2])),
            f"{name}'s delay in answering (s)": _median(gaps[(before >= 0) & (before != own)]),
            f"{name}'s silence before going on (s)": _median(gaps[before == own]),
        }


def _median(values: Array) -> float:
    return float(np.median(values)) if values.size else np.nan


def _turns(rows: Array, marks: Array) -> Array:
    """A person's turn runs over pauses, and over brief sounds in doubt, until another speaks."""
    rows = _by_voice(rows, _SHORTEST_PAUSE, LONGEST, marks[:, 0])
    rows[(rows[:, 1] - rows[:, 0] < _SHORTEST_TURN) & (rows[:, 2] >= 0), 2] = UNKNOWN
    is_brief = (rows[:, 2] < 0) & (rows[:, 1] - rows[:, 0] <= _INTERRUPTION)
    turns = _by_voice(rows[~is_brief], LONG_SILENCE, LONGEST, marks[:, 0])
    brief = rows[is_brief]
    ends_before = np.r_[-np.inf, turns[:, 1]][turns[:, 0].searchsorted(brief[:, 0])]
    return np.vstack([turns, brief[brief[:, 0] >= ends_before]])


def _by_voice(rows: Array, silence: float, longest: float = np.inf, marks: ArrayLike = ()) -> Array:
    """Neighbours of one voice become one row, unless a `silence` or a mark's start parts them.

    What has no voice is not joined over a pause, so that its length is that of its sound.
    """
    kinds = np.column_stack([rows[:, 2], np.sort(marks).searchsorted(rows[:, 0])])
    is_same = (np.diff(kinds, axis=0, prepend=np.nan) == 0).all(axis=1)
    return join_turns(rows, np.where(rows[:, 2] >= 0, silence, _SHORTEST_PAUSE), longest, is_same)
