"""A sheet with one row a person, or one a recording, joined to a corpus."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skae._utils.cells import is_missing, one_spelling, person
from skae._utils.names import header_key, is_called
from skae._utils.speakers import one_id_each
from skae._utils.wording import some_of
from skae.datasets._check import check
from skae.datasets._corpus import ROLES, Corpus, with_warnings
from skae.datasets._files import existing
from skae.datasets._listing import Listing
from skae.datasets._options import LoadOptions
from skae.datasets._sheets.cells import read_grids
from skae.datasets._sheets.header import column_of_files, find_people
from skae.datasets._sheets.locate import literal_path, match_recordings

_MOST_NAMED = 20
#: REDCap's column for the visits of a longitudinal study.
_EVENT = "redcap_event_name"


class Participants:
    def __init__(self, options: LoadOptions) -> None:
        self.options, self.path = options, existing(options.participants or "")
        if self.path.is_dir():
            raise ValueError(f"{self.path}: `participants` must be a sheet, but this is a folder.")
        grids = read_grids(self.path, options.encoding)
        if options.worksheet in grids:
            grids = {options.worksheet: grids[options.worksheet]}
        self.listing = find_people(self.path, grids, options.wanted).as_typed()
        #: What the sheet calls the column of each role that it has.
        self.headers = self.listing.headers
        #: The column that the user named may be the other sheet's.
        self._is_speaker_named = header_key(options.speaker_column) == header_key(
            self.headers.get("speaker", "")
        )

    def describe(self) -> str:
        names = [self.headers.get(name, name) for name in self.listing.table]
        return f"{self.path.name} has the columns {some_of(names, most=_MOST_NAMED)}."

    def join(self, corpus: Corpus) -> Corpus:
        """Give each row the columns of its person or recording, and name whoever has no partner.

        Without a row, a recording is left out if it would lack a role that the others have.
        """
        key, ours, theirs = self._keys(corpus)
        names = ours.map(lambda x: x.name) if key == "path" else corpus.table[key]
        has_row, is_used = ours.isin(theirs), theirs.isin(ours)
        unheard = [x for x in self.listing.table[key][~is_used].unique() if not is_missing(x)]
        unlisted = list(dict.fromkeys(names[~has_row]))
        if not has_row.any():
            raise ValueError(
                f"{self.path}: none of its rows belongs to a recording. It lists "
                f"{some_of(unheard) or 'nobody'}, but {corpus.name} has {some_of(unlisted)}. "
                'If the id is only a part of each name, say which, as in `pattern="{speaker}_*"`. '
                f"If it is in another column, give `speaker_column`: {self.describe()}"
            )
        facts, varying = self._facts(key, ours[has_row], theirs, corpus.table.get(_EVENT))
        table = corpus.table.assign(**self._merged(corpus, facts, names))
        if "speaker" in table:
            table["speaker"] = one_id_each(table["speaker"])
        roles = table[list(facts.filter(["label", "speaker", "category"]))]
        is_kept = has_row | (roles != "").all(axis=1)
        if self.options.allow_unlabelled:
            is_kept |= table["label"] == ""
        left = list(dict.fromkeys(names[~is_kept]))
        listed = table["speaker"][has_row] if "speaker" in (key, *facts) else ()
        joined = replace(
            corpus,
            table=table[is_kept].reset_index(drop=True),
            headers={**corpus.headers, **{x: self.headers[x] for x in roles}},
            origins={
                **corpus.origins,
                **{x: self.listing.origins[x] for x in roles},
                "participants": f"{self.path.name}, joined by its column {self.headers[key]!r}",
            },
            people=corpus.people | set(listed),
            speaker_pattern=None if "speaker" in facts else corpus.speaker_pattern,
            participants=self.path,
            participants_rows=frozenset(theirs.index[is_used]),
            joined=tuple(name for name in table if name not in corpus.table),
        )
        unused = {
            "{corpus} has no recording of {names}.": unheard,
            "it has no row for {names}, so that speech is left out.": left,
            "it has no row for {names}, so its columns are empty there.": [
                x for x in unlisted if x not in left
            ],
            "one person's rows differ in {names}, so that is left out.": varying,
        }
        source = Path(corpus.name).absolute().name
        said = [
            text.format(corpus=source, names=some_of(x, most=_MOST_NAMED))
            for text, x in unused.items()
            if x
        ]
        return with_warnings(joined, self.path, *said)

    def _keys(self, corpus: Corpus) -> tuple[str, pd.Series, pd.Series]:
        """The role to join by, and its value in each row of the corpus and of the sheet."""
        table = self.listing.table
        if "path" in table and (ours := _files_of(corpus, self.options)) is not None:
            files = match_recordings(self.path, table["path"], set(ours))
            if files.notna().any() or "speaker" not in table:
                return "path", ours, files
        if "speaker" not in table:
            raise ValueError(f"{self.path}: it lists recordings, and {corpus.name} names none.")
        if corpus.speakers is None:
            raise ValueError(
                f"{corpus.name}: it has no speaker ids to find in {self.path.name}. If each "
                'recording is named after its speaker, give `pattern="{speaker}"`. For a column, '
                "give `speaker_column`."
            )
        ours, theirs = corpus.table["speaker"].map(person), table["speaker"].map(person)
        if not (self._is_speaker_named or is_called(self.headers["speaker"], "speaker")):
            self._refuse_rivals(set(ours), theirs)
        return "speaker", ours, theirs.mask(theirs == "")

    def _refuse_rivals(self, speakers: set[str], ids: pd.Series) -> None:
        """A bare "id" may only count the rows, if another column holds the speakers as well."""
        for name, cells in self.listing.table.items():
            others = cells.map(person)
            is_free = name not in ROLES and not is_called(name, "age")
            if is_free and len(speakers & set(others)) > 0.7 * len(speakers) and any(others != ids):
                raise ValueError(
                    f"{self.path}: each of the columns {[self.headers['speaker'], name]} could be "
                    "the speaker. Give the right one as `speaker_column`."
                )

    def _facts(
        self, key: str, ours: pd.Series, theirs: pd.Series, events: pd.Series | None
    ) -> tuple[pd.DataFrame, list[str]]:
        """The checked cells for each of our rows, and the columns that have no one value for it.

        A person may have several rows, as REDCap gives one for each form and visit.
        """
        sheet = self.listing.table.drop(columns="path", errors="ignore")
        has_events = events is not None and _EVENT in sheet
        visits = list(zip(ours, ours.index.map(events) if has_events else ours, strict=True))
        rows_of, cells, firsts, varying = theirs.groupby(theirs, sort=False).groups, [], [], set()
        for whose, event in (distinct := list(dict.fromkeys(visits))):
            rows = sheet.loc[rows_of[whose]].drop(columns=key, errors="ignore")
            if has_events:  # what the visit's own rows say goes before the person's others
                is_own = rows[_EVENT] == event
                is_said = ~rows[is_own].map(is_missing).all()
                rows.loc[~is_own, is_said | (rows.columns == _EVENT)] = ""
            cells.append({name: self._cell(column, key) for name, column in rows.items()})
            varying |= {name for name, cell in cells[-1].items() if cell is None}
            firsts.append(self.listing.places[rows.index[0]])
        table = pd.DataFrame(cells, range(len(cells))).drop(columns=list(varying))
        self.listing.refuse_faults(theirs.index[theirs.isin(ours)])
        checked = check(Listing(self.path, table, firsts), replace(self.options, read_labels=True))
        position = {visit: at for at, visit in enumerate(distinct)}
        facts = checked.table[table.columns].iloc[[position[x] for x in visits]]
        return facts.set_axis(ours.index), sorted(x for x in varying if not x.startswith("redcap"))

    def _cell(self, column: pd.Series, key: str) -> str | None:
        """What these rows agree on. If they differ, that is a fault only where it would count."""
        if len(column) == 1 or (said := column[~column.map(is_missing)]).empty:
            return column.iloc[0]
        if not (differs := said.map(_meaning) != _meaning(said.iloc[0])).any():
            return said.iloc[0]
        if column.name not in ROLES and not is_called(column.name, "age", "covariate"):
            return None
        raise ValueError(
            f"{self.path}: rows {said.index[0]} and {differs.idxmax()} are both about "
            f"{self.listing.table[key][differs.idxmax()]}, but differ in "
            f"{self.headers.get(column.name, column.name)}. Keep one. For a row a visit, add a "
            f"column 'file' that names each recording, or give both sheets REDCap's {_EVENT!r}."
        )

    def _merged(
        self, corpus: Corpus, facts: pd.DataFrame, names: pd.Series
    ) -> dict[str, pd.Series]:
        """Each of the sheet's columns, and what the corpus has where the sheet has nothing.

        What two sheets say must agree. A label or a recording's speaker that was only read from
        names or marks gives way to the sheet's.
        """
        table, merged = corpus.table, {}
        for name, column in facts.reindex(table.index, fill_value="").items():
            gives_way = name not in corpus.headers and (
                name == "label" or (name == "speaker" and name in table and _is_alone(table))
            )
            if gives_way and name == "speaker" and corpus.speaker_pattern:
                self._check_pattern(corpus, column, names)
            if name not in table or gives_way:
                merged[name] = column
                continue
            is_gap = column.map(is_missing) & ~table[name].map(is_missing)
            differs = table[name].map(_meaning) != column.map(_meaning)
            if (clashes := differs & ~is_gap & ~table[name].map(is_missing)).any():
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

    def _check_pattern(self, corpus: Corpus, speakers: pd.Series, names: pd.Series) -> None:
        """A sheet may give new ids, but neither part one person nor give them another's id."""
        named, listed = corpus.table["speaker"].map(person), speakers[speakers != ""].map(person)
        is_parted = listed != listed.groupby(named).transform("first")
        clashes = is_parted | (listed.isin(named) & (listed != named[listed.index]))
        if clashes.any() and not self._is_speaker_named:
            at, header = clashes.idxmax(), self.headers["speaker"]
            raise ValueError(
                f"{self.path}: its column {header!r} gives {names[at]} to {speakers[at]!r}, but "
                f"the pattern gives it to {corpus.table['speaker'][at]!r}. If the sheet is right, "
                f'give `speaker_column="{header}"`. If not, mend or rename that column.'
            )


def _files_of(corpus: Corpus, options: LoadOptions) -> pd.Series | None:
    """Each row's recording; or the name of one, in a table of features."""
    if corpus.has_recordings:
        return corpus.table["path"]
    name = column_of_files(corpus.table, options.path_column)
    return corpus.table[name].map(lambda x: literal_path(Path(), x or "-")) if name else None


def _meaning(cell: str) -> object:
    with suppress(ValueError):
        return "" if is_missing(cell) else float(cell.replace(",", "."))
    return person(cell)


def _is_alone(table: pd.DataFrame) -> bool:
    """Whether no recording has two speakers."""
    return "path" not in table or table.groupby("path")["speaker"].nunique().max() == 1
