"""A sheet with one row a person, or one a recording, joined to a corpus."""

import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from skae._utils.cells import is_missing, one_spelling, person
from skae._utils.wording import some_of
from skae.datasets._corpus import Corpus
from skae.datasets._files import existing, fold
from skae.datasets._sheets.cells import read_grids
from skae.datasets._sheets.header import Wanted, find_people
from skae.datasets._sheets.locate import literal_path
from skae.datasets._sheets.rows import as_typed
from skae.datasets._table.check import Check
from skae.datasets._table.listing import Listing

_MOST_NAMED = 20


@dataclass(frozen=True)
class Participants:
    listing: Listing
    #: What the sheet calls the column of each role that it has.
    headers: Mapping[str, str]

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        wanted: Wanted,
        worksheet: str | None,
        encoding: str | None,
    ) -> Self:
        if (path := existing(path)).is_dir():
            raise ValueError(f"{path}: `participants` must be a sheet, but this is a folder.")
        grids = read_grids(path, encoding)
        table = find_people(
            path, {worksheet: grids[worksheet]} if worksheet in grids else grids, wanted
        )
        return cls(as_typed(path, table), table.role_headers)

    @property
    def path(self) -> Path:
        return self.listing.source

    @property
    def roles(self) -> Collection[str]:
        return self.headers.keys()

    def describe(self) -> str:
        names = [self.headers.get(name, name) for name in self.listing.table]
        return f"{self.path.name} has the columns {some_of(names, most=_MOST_NAMED)}."

    def join(self, corpus: Corpus, check: Check) -> Corpus:
        """Give each row the columns of its person or recording, and name whoever has no partner.

        Without a row, a recording is left out if it would lack a role that the others have.
        """
        key, ours, theirs = self._keys(corpus)
        row_of = self._rows(key, theirs[theirs.isin(ours)])
        names = corpus.table[key].map(lambda x: x.name if key == "path" else x)
        unheard = [x for x in self.listing.table[key][~theirs.isin(ours)] if not is_missing(x)]
        unlisted = list(dict.fromkeys(names[~ours.isin(row_of)]))
        if not row_of:
            raise ValueError(
                f"{self.path}: none of its rows belongs to a recording. It lists "
                f"{some_of(unheard) or 'nobody'}, but {corpus.name} has {some_of(unlisted)}. "
                'If the id is only a part of each name, say which, as in `pattern="{speaker}_*"`.'
            )
        facts = self._checked(sorted(row_of.values()), key, check)
        facts = facts.reindex(ours.map(row_of), fill_value="").set_axis(corpus.table.index)
        has_row = ours.isin(row_of)
        table = corpus.table.assign(**self._merged(corpus, facts, names))
        if key == "speaker":
            table["speaker"] = one_spelling(table["speaker"], ours)
        roles = table[list(facts.filter(["label", "speaker", "category"]))]
        is_kept = has_row | (roles != "").all(axis=1)
        if check.allow_unlabelled:
            is_kept |= table["label"] == ""
        said = self._report(corpus, unheard, unlisted, list(dict.fromkeys(names[~is_kept])))
        return replace(
            corpus,
            table=table[is_kept].reset_index(drop=True),
            headers={**corpus.headers, **{x: self.headers[x] for x in roles}},
            speaker_pattern=None if "speaker" in facts else corpus.speaker_pattern,
            participants=self.path,
            joined=tuple(name for name in table if name not in corpus.table),
            left_out=(*corpus.left_out, *said),
        )

    def _keys(self, corpus: Corpus) -> tuple[str, pd.Series, pd.Series]:
        """The role to join by, and its value in each row of the corpus and of the sheet."""
        table = self.listing.table
        if "path" in table and corpus.has_recordings:
            files = self._recordings(set(corpus.table["path"]))
            if files.notna().any() or "speaker" not in table:
                return "path", corpus.table["path"], files
        if "speaker" not in table:
            raise ValueError(f"{self.path}: it lists recordings, and {corpus.name} has none.")
        if corpus.speakers is None:
            raise ValueError(
                f"{corpus.name}: it has no speaker ids to find in {self.path.name}. If each "
                'recording is named after its speaker, give `pattern="{speaker}"`.'
            )
        ids = table["speaker"].map(person)
        return "speaker", corpus.table["speaker"].map(person), ids.mask(ids == "")

    def _recordings(self, recordings: Collection[Path]) -> pd.Series:
        """The recording that each row names: from the sheet's folder, or else by its path's end."""
        endings = defaultdict(set)
        for path in recordings:
            for parts in (path.resolve().parts, path.parts, path.with_suffix("").parts):
                for first in range(len(parts)):
                    endings[tuple(map(fold, parts[first:]))].add(path)

        def find(row: int, typed: str) -> Path | None:
            paths = literal_path(self.path.parent, typed).resolve(), literal_path(Path(), typed)
            found = next(filter(None, (endings[tuple(map(fold, x.parts))] for x in paths)), set())
            if len(found) > 1:
                raise ValueError(
                    f"{self.path}: in row {row}, {typed} could be "
                    f"{some_of(sorted(found), ' or ', 2)}. Give more of its path."
                )
            return next(iter(found), None)

        column = self.listing.table["path"]
        return pd.Series([find(*item) for item in column.items()], column.index, object)

    def _rows(self, key: str, values: pd.Series) -> dict[object, int]:
        """The row of each person or recording. A second one must say the same."""
        table, first_seen = self.listing.table, dict[object, int]()
        for row, value in values.items():
            if (first := first_seen.setdefault(value, row)) == row:
                continue
            differs = _differ(table.loc[first], table.loc[row]).drop(key)
            if differs.any():
                names = [self.headers.get(name, name) for name in differs.index[differs]]
                raise ValueError(
                    f"{self.path}: rows {first} and {row} are both about {table[key][row]}, but "
                    f"differ in {some_of(names)}. Keep one. For a row a visit, add a column "
                    "'file' that names each recording."
                )
        return first_seen

    def _checked(self, rows: list[int], key: str, check: Check) -> pd.DataFrame:
        """The other columns of these rows, checked as a corpus's are."""
        table = self.listing.table.loc[rows].drop(columns=["path", key], errors="ignore")
        has_labels = "label" in table
        check = check if has_labels else replace(check, allow_unlabelled=True)
        listing = replace(self.listing, table=table if has_labels else table.assign(label=""))
        return check.corpus(listing).table.set_axis(rows)[table.columns]

    def _merged(
        self, corpus: Corpus, facts: pd.DataFrame, names: pd.Series
    ) -> dict[str, pd.Series]:
        """Each of the sheet's columns, and what the corpus has where the sheet has nothing.

        What two sheets say must agree. A label or a recording's speaker that was only read from
        names or marks gives way to the sheet's.
        """
        table, merged = corpus.table, {}
        for name, column in facts.items():
            gives_way = name not in corpus.headers and (
                name == "label" or (name == "speaker" and name in table and _is_alone(table))
            )
            if name not in table or gives_way:
                merged[name] = column
                continue
            is_gap = column.map(is_missing) & ~table[name].map(is_missing)
            clashes = _differ(table[name], column) & ~is_gap & ~table[name].map(is_missing)
            if clashes.any():
                at = clashes.idxmax()
                raise ValueError(
                    f"{self.path}: its column {self.headers.get(name, name)!r} has {column[at]!r} "
                    f"for {names[at]}, but {corpus.name} has {table[name][at]!r} under "
                    f"{corpus.headers.get(name, name)!r}. Mend one; or, if the two columns mean "
                    "different things, rename one."
                )
            merged[name] = column.mask(is_gap, table[name])
            if name in self.headers:
                merged[name] = pd.Series(one_spelling(merged[name]), table.index)
        return merged

    def _report(
        self, corpus: Corpus, unheard: list[str], unlisted: list[str], left: list[str]
    ) -> list[str]:
        """Warn of rows and recordings that have no partner, and return what was said."""
        groups = {
            "{corpus} has no recording of {names}.": unheard,
            "it has no row for {names}, so that speech is left out.": left,
            "it has no row for {names}, so its columns are empty there.": [
                x for x in unlisted if x not in left
            ],
        }
        messages = [
            text.format(
                corpus=Path(corpus.name).absolute().name, names=some_of(names, most=_MOST_NAMED)
            )
            for text, names in groups.items()
            if names
        ]
        for message in messages:
            warnings.warn(f"{self.path}: {message}", stacklevel=4)
        return [f"{self.path.name}: {message}" for message in messages]


def _differ(one: pd.Series, other: pd.Series) -> pd.Series:
    def meaning(cell: str) -> object:
        with suppress(ValueError):
            return "" if is_missing(cell) else float(cell.replace(",", "."))
        return person(cell)

    return one.map(meaning) != other.map(meaning)


def _is_alone(table: pd.DataFrame) -> bool:
    """Whether no recording has two speakers."""
    return bool(table.groupby("path")["speaker"].nunique().max() == 1)
