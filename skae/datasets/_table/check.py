"""The way from any reader's listing to a corpus."""

import math
from dataclasses import dataclass

import pandas as pd

from skae._utils.cells import find_missing, tidy
from skae.datasets._corpus import Corpus
from skae.datasets._numbers import find_words, is_no_number
from skae.datasets._table import names, stretches
from skae.datasets._table.listing import Listing


@dataclass(frozen=True)
class Check:
    """What the user allows. The fields are the parameters of `load_corpus`."""

    allow_missing: bool = False
    allow_unlabelled: bool = False
    as_written: bool = False

    def corpus(self, listing: Listing) -> Corpus:
        """Labelled rows, in which one label, speaker or category has one spelling."""
        names.refuse_json(listing.table["label"], listing.source)
        self._check_times(listing)
        roles = list(listing.table.filter(["label", "speaker", "category"]))
        for role in roles:
            self._check_gaps(listing, role)
        if "path" in listing.table:
            stretches.check_repeats(listing)
        if "start" in listing.table and not self.as_written:
            stretches.check_overlaps(listing)
        listing.refuse_faults()
        spelt = {
            role: names.unify(list(listing.table[role]), role, listing.source, self.as_written)
            for role in roles
        }
        return Corpus(listing.table.assign(**spelt).reset_index(drop=True))

    def segments(self, listing: Listing) -> pd.DataFrame:
        """Each stretch once, whatever is written on it, and its speaker if any is known."""
        self._check_times(listing)
        listing.refuse_faults()
        table = listing.table.filter(["path", "channel", "start", "end"]).drop_duplicates()
        if "speaker" in listing.table:
            table = table.assign(speaker=self.without_gaps(listing.table["speaker"]))
        return table if "start" in table else table.assign(start=0.0, end=math.inf)

    def without_gaps(self, column: pd.Series) -> pd.Series:
        """The cells, tidied, and empty where they say that there is no value."""
        cells = column.map(tidy).astype(str)
        if self.as_written:
            return cells
        distinct = set(cells)
        if not (find_words(list(distinct)) or all(map(is_no_number, distinct))):
            return cells.mask(cells.map(is_no_number), "")
        return cells.mask(pd.Series(find_missing(cells), cells.index, bool), "")

    def _check_times(self, listing: Listing) -> None:
        if "start" in listing.table:
            stretches.leave_out_points(listing)
            stretches.check_times(listing, self.allow_missing)

    def _check_gaps(self, listing: Listing, role: str) -> None:
        typed, cells = listing.table[role], self.without_gaps(listing.table[role])
        listing.table = listing.table.assign(**{role: cells})
        if role == "label" and self.allow_unlabelled:
            return
        for row, cell in typed[cells == ""].items():
            listing.add_fault(row, f"no {role}")
            if tidy(cell):
                listing.add_cause(f"{cell!r} is no {role}, without --as-written (as_written=True).")
