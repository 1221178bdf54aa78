"""What a reader found, before it is checked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


@dataclass
class Listing:
    """A row for each stretch of sound, and what has been found wrong with the rows so far.

    The table has those of the columns path, channel, start, end, label, speaker and category that
    its source gives, and perhaps others. Paths are found and times are seconds, with None and NaN
    where the reader has noted a fault. All other cells are as they were typed.
    """

    source: Path
    table: pd.DataFrame
    #: Where the user finds each row, by the table's index: "row 7", or a file and a time.
    places: Mapping[int, str] | Sequence[str]
    #: What the rows are, in a message.
    kind: str = "rows"
    #: As a `Corpus` has them.
    headers: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    #: Faults of whole files, which gave no rows.
    file_faults: list[str] = field(default_factory=list)
    #: Sentences that explain many faults. Each is said once, if there are any.
    causes: list[str] = field(default_factory=list)
    _faults: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add_fault(self, row: int, fault: str) -> None:
        self._faults[row].append(fault)

    def refuse_faults(self, rows: Iterable[int] | None = None) -> None:
        """One error for all that is wrong, or with these rows."""
        faults = self.file_faults + [
            f"{self.places[row]}: {fault}"
            for row in sorted(self._faults.keys() & set(self.table.index if rows is None else rows))
            for fault in self._faults[row]
        ]
        refuse(self.source, self.kind, faults, self.causes)


def refuse(source: object, kind: str, faults: Sequence[str], causes: Sequence[str] = ()) -> None:
    if faults:
        lead = " ".join([".", *dict.fromkeys(causes)]) if causes else ":"
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise ValueError(f"{source}: these {kind} need mending{lead}{lines}")
