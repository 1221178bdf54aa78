"""A set of labelled recordings."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.cells import find_missing, one_spelling, person, tidy
from skae._utils.codes import find_code
from skae._utils.options import notes
from skae._utils.typing import Array
from skae.audio import Segment
from skae.datasets._bookkeeping import holds_bookkeeping, is_bookkeeping
from skae.datasets._numbers import parse_numbers, refuse_slips

ROLES = ("path", "label", "speaker", "category", "start", "end")


@dataclass(frozen=True, repr=False, eq=False)
class Corpus:
    """Recordings with their labels and, where known, their speakers and categories.

    A corpus holds no sound, only where to find it. It may also be a table of features that has
    no recordings at all.

    Parameters
    ----------
    table : DataFrame
        One row a recording: "path", "label", perhaps "speaker" and "category", "start" and "end"
        in seconds if the rows are segments, "channel" if they lie on single channels, and any
        other columns of the sheet, as text.
    sheet : Path, optional
        The file that listed them.
    annotations : tuple of Path, optional
        The annotation files that marked them.
    headers : mapping of str to str, optional
        What the sheet calls the columns that were given a role, such as
        ``{"label": "arousal"}``.
    source : Path, optional
        The file or folder that :func:`load_corpus` was given.
    speaker_pattern : str, optional
        The pattern that gave the speakers, if one did. Unlabelled recordings are read with it.
    voice : str, optional
        The tier whose voice the rows are, if they were found so.
    encoding : str, optional
        That of its text that is not Unicode. Unlabelled recordings are read with it too.
    participants : Path, optional
        The sheet of people that was joined to the rows.
    joined : tuple of str, optional
        The columns of `table` that only that sheet has. They are no features unless named.
    left_out : tuple of str, optional
        Sentences on the recordings and the speech that the corpus does not hold, and why.
    origins : mapping of str to str, optional
        Where each role was read, in words, such as ``{"speaker": "the pattern '{speaker}_*'"}``.
    participants_rows : frozenset of int, optional
        The rows of that sheet that were used.
    people : frozenset of str, optional
        The speaker ids that were given for whole recordings or in that sheet, and so are no `tags`.
    as_written : bool, default=False
        Whether a number such as 999 means what it says.
    visits : DataFrame, optional
        With `voice`, a row for each recording: its "path" and roles; its "marks"; the voice's
        "seconds_marked" and "seconds_found"; "seconds_others", "seconds_unassigned" and
        "seconds_declined"; its "check" and whether it "passed"; then measures of the conversation.
    marks : mapping, optional
        With `voice`, the start and end of each person's marked turns, by recording and name.

    See Also
    --------
    load_corpus : Read one from a sheet or a folder.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> corpus = make_speech_corpus()
    >>> corpus
    Corpus(188 recordings, 4 labels, 24 speakers, 2 categories)
    >>> corpus.select(corpus.categories == "A")
    Corpus(94 recordings, 4 labels, 12 speakers, 1 categories)
    """

    table: pd.DataFrame
    sheet: Path | None = None
    annotations: tuple[Path, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    source: Path | None = None
    speaker_pattern: str | None = None
    voice: str | None = None
    encoding: str | None = None
    participants: Path | None = None
    joined: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    origins: Mapping[str, str] = field(default_factory=dict)
    participants_rows: frozenset[int] = frozenset()
    people: frozenset[str] = frozenset()
    as_written: bool = False
    visits: pd.DataFrame | None = None
    marks: Mapping[Path, Mapping[str, Array]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """What a message calls it."""
        return str(self.sheet or self.source or "The corpus")

    @property
    def has_recordings(self) -> bool:
        """False for a table of features."""
        return "path" in self.table

    @property
    def paths(self) -> list[Path] | list[Segment]:
        """The absolute path of each recording, or each :class:`~skae.audio.Segment`."""
        if not self.has_recordings:
            raise ValueError(
                f"{self.name}: it is a table of features, with no recordings that can be found."
            )
        if "start" not in self.table:
            return list(self.table["path"])
        return segments_of(self.table)

    @property
    def files(self) -> list[Path]:
        """Every file that the corpus is made of, once: sheets, annotations and recordings."""
        found = [self.sheet, self.participants, *self.annotations, *self.table.get("path", ())]
        return [path for path in dict.fromkeys(found) if path]

    @property
    def labels(self) -> Array:
        """Each recording's label, as text in lower case."""
        return self.table["label"].to_numpy(dtype=str)

    @property
    def ratings(self) -> Array | None:
        """The labels as floats if all are numbers, with NaN for the unlabelled; or else None."""
        return parse_numbers(list(self.table["label"]), self.sheet, "label")

    @property
    def speakers(self) -> Array | None:
        """Each recording's speaker, or None if they are not known."""
        return self._optional("speaker")

    @property
    def categories(self) -> Array | None:
        """Each recording's category, such as a study's group, or None if there are none."""
        return self._optional("category")

    @property
    def tags(self) -> list[str]:
        """The ids on stretches of most recordings, which may start anew in each, as CHI does."""
        if self.speakers is None or not is_divided(self):
            return []
        counts = self.table.groupby("speaker")["path"].nunique()
        common = counts.index[counts > max(1, self.table["path"].nunique() / 2)]
        known = {"", *map(person, self.people)}
        return [name for name in common if person(name) not in known]

    def select(self, rows: Sequence[int] | Array) -> "Corpus":
        """Return part of the corpus.

        Parameters
        ----------
        rows : array-like of int or bool
            Positions, or a mask.

        Returns
        -------
        Corpus
            Those recordings.
        """
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    def columns(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """Return columns of the sheet, with numbers as numbers.

        Parameters
        ----------
        names : iterable of str, optional
            Their headers, in any case. By default, all the columns that have no role.

        Returns
        -------
        DataFrame
            Under the names as given. A column of numbers, with decimal points or commas, is
            float. Any other is text. Empty cells and marks such as ``NA`` are missing values.

        Raises
        ------
        ValueError
            If a column that was named has a code for a gap, such as 999, far from its other values.
        """
        if names is None:
            return self._typed([x for x in self.table if x not in ROLES])
        return self._without_codes(self._typed(names))

    def features(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """Return the columns that describe each row, as a model's `X`.

        Parameters
        ----------
        names : iterable of str, optional
            Their headers, in any case. By default, every column of numbers that has no role,
            and is not an id, a fold, a running number, a date or from the participants' sheet.

        Returns
        -------
        DataFrame
            As from `columns`.

        Raises
        ------
        ValueError
            If there are none, or if a column of numbers has a few words in it, or a code for a gap.
        """
        chosen = [
            x for x in self.table if not is_bookkeeping(x) and x not in (*ROLES, *self.joined)
        ]
        table = self._typed(chosen if names is None else names)
        for name in table.select_dtypes(exclude="number"):
            refuse_slips(list(table[name].dropna()), f"the column {name!r}", self.sheet)
        if names is None:
            table = table.select_dtypes("number")
            table = table.loc[:, [not holds_bookkeeping(x.to_numpy()) for _, x in table.items()]]
        if table.columns.empty:
            raise ValueError(f"{self.name}: there are no columns of features.")
        return self._without_codes(table)

    def _without_codes(self, columns: pd.DataFrame) -> pd.DataFrame:
        for name, values in columns.select_dtypes("number").items():
            if not self.as_written and (code := find_code(values.to_numpy())):
                role = {header: x for x, header in self.headers.items()}.get(name, name)
                sheet = self.participants if name.lower() in self.joined else self.name
                raise ValueError(
                    f"In {self.origins.get(role, f'the column {name!r} of {sheet}')}, {code} lies "
                    "far from the other values. If it stands for a gap, give "
                    f'`missing_values="{code}"`. If it is a true value, give `as_written=True`.'
                )
        return columns

    def _typed(self, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self._column(name) for name in names}, index=self.table.index)

    def _column(self, name: str) -> Array | pd.Series:
        key = tidy(name).lower()
        key = {header: role for role, header in self.headers.items()}.get(key, key)
        if key not in self.table:
            known = [self.headers.get(x, x) for x in self.table]
            raise ValueError(f"{self.name}: there is no column {name!r} among {str(known)[:300]}.")
        cells = [str(cell) for cell in self.table[key]]
        if (numbers := parse_numbers(cells, self.sheet, name)) is not None:
            return numbers
        texts = pd.Series(one_spelling(map(tidy, cells)), self.table.index, "str")
        return texts.mask(pd.Series(find_missing(cells), self.table.index, bool))

    def _optional(self, role: str) -> Array | None:
        return self.table[role].to_numpy(dtype=str) if role in self.table else None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        rows = "recordings" if self.has_recordings else "rows of features"
        if "start" in self.table:
            rows = f"segments of {self.table['path'].nunique()} recordings"
        plurals = {"label": "labels", "speaker": "speakers", "category": "categories"}
        counts = [
            f"{len(set(self.table[r]) - {''})} {plurals[r]}" for r in plurals if r in self.table
        ]
        return f"Corpus({', '.join([f'{len(self)} {rows}', *counts])})"


def refuse_tags(corpus: Corpus, if_it_is: str) -> None:
    if tags := corpus.tags:
        count = corpus.table["path"][corpus.table["speaker"] == tags[0]].nunique()
        raise ValueError(
            f"{corpus.name}: is {tags[0]!r} one person in all {count} recordings that have it, or "
            "a tag that starts anew in each? If each recording is named after its speaker, give "
            '`pattern="{speaker}"`; or give `participants` with the columns file and speaker. If '
            f"it is one person, {if_it_is}."
        )


def is_divided(corpus: Corpus) -> bool:
    """Whether each row is a stretch with an end, and not all of a recording or of a channel."""
    return "end" in corpus.table and bool((corpus.table["end"] < math.inf).all())


def whole_recordings(corpus: Corpus, divider: str) -> list[Path]:
    """The recordings of a corpus that is yet to be divided into stretches."""
    if corpus.has_recordings and all(x == Segment(x.path) for x in segments_of(corpus.table)):
        return list(corpus.table["path"])
    raise ValueError(
        f"{corpus.name}: {divider} needs one row for each whole recording, but these rows are "
        f"{'segments or channels' if corpus.has_recordings else 'features'}."
    )


def divide(whole: Corpus, marked: Corpus) -> Corpus:
    """A row for each marked stretch, with all else that is known of its recording."""
    roles = [role for role in ("label", "speaker") if any(marked.table.get(role, ()))]
    known = whole.table.drop(columns=["start", "end", *roles], errors="ignore")
    own = ["path", *(name for name in marked.table if name not in known)]
    return replace(
        whole,
        table=known.merge(marked.table[own], on="path"),
        annotations=marked.annotations,
        origins={**whole.origins, **{x: marked.origins[x] for x in own if x in marked.origins}},
        people=frozenset(known.get("speaker", ())) | marked.people,
        left_out=(*whole.left_out, *marked.left_out),
    )


def with_notes(corpus: Corpus, *sentences: str) -> Corpus:
    """Say what is left out, and keep that for the report."""
    for sentence in sentences:
        notes.warning(sentence)
    return replace(corpus, left_out=(*corpus.left_out, *sentences))


def with_warnings(corpus: Corpus, about: Path, *sentences: str) -> Corpus:
    """The same for what may be a mistake in a file or a folder."""
    for sentence in sentences:
        warnings.warn(f"{about}: {sentence}", stacklevel=2)
    named = (f"{about.absolute().name}: {sentence}" for sentence in sentences)
    return replace(corpus, left_out=(*corpus.left_out, *named))


def with_stretches(corpus: Corpus, times: Sequence[Array]) -> Corpus:
    """In place of each row, a copy of it for each start and end that `times` has for it."""
    copies = corpus.select([row for row, own in enumerate(times) for _ in own])
    starts, ends = np.vstack(times).T
    return replace(copies, table=copies.table.assign(start=starts, end=ends))


def stack_rows(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table of several. Beside segments, a whole recording is one from start to end."""
    return pd.concat(tables, ignore_index=True).fillna({"start": 0.0, "end": math.inf}).fillna("")


def segments_of(table: pd.DataFrame) -> list[Segment]:
    """A channel that was read is an integer. Text, such as "telephone", names none."""
    columns = [
        table.get(name, [default] * len(table))
        for name, default in {"path": None, "start": 0.0, "end": math.inf, "channel": None}.items()
    ]
    return [
        Segment(path, start, end, channel if isinstance(channel, int) else None)
        for path, start, end, channel in zip(*columns, strict=True)
    ]
