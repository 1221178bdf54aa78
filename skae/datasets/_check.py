"""The way from any reader's listing to a corpus, and all that can be wrong with its rows."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from skae._utils.cells import identity, tidy
from skae.audio import AudioError, audio_duration
from skae.datasets._corpus import Corpus
from skae.datasets._listing import Listing
from skae.datasets._options import LoadOptions
from skae.datasets._spelling import refuse_json, unify, without_gaps

#: Seconds by which two clocks may differ: times are rounded, and codecs drop a frame.
SLACK = 0.1
#: No slip puts an end this many lengths past the start of its file, but another unit does.
_OTHER_UNIT = 10
#: The columns that say which sound a row stands for.
_SOUND = ["path", "channel", "start", "end"]


def check(listing: Listing, options: LoadOptions) -> Corpus:
    """Rows without faults, in which one label, speaker or category has one spelling.

    Where no labels are read, a stretch that is listed twice is no fault, and counts once.
    """
    if "start" in listing.table:
        _leave_out_points(listing)
        _check_times(listing, options.allow_missing)
    ignored = [x for x in ("speaker", "category") if options.wanted[x] is False]
    if options.read_labels:
        return _with_roles(listing, options, ignored)
    listing.refuse_faults()
    table, sound = listing.table, [x for x in _SOUND if x in listing.table]
    if "path" in table:
        table = table[[x for x in table if x in (*sound, "speaker") and x not in ignored]]
    return Corpus(table.drop_duplicates(sound) if "start" in table else table)


def _with_roles(listing: Listing, options: LoadOptions, ignored: list[str]) -> Corpus:
    """A listing without a column of labels is to get them from elsewhere."""
    needs_labels = "label" in listing.table and not options.allow_unlabelled
    table = listing.table.drop(columns=ignored, errors="ignore")
    listing.table = table.assign(label=table.get("label", ""))
    refuse_json(listing.table["label"], listing.source)
    roles = list(listing.table.filter(["label", "speaker", "category"]))
    for role in roles:
        _check_gaps(listing, role, options.as_written, role != "label" or needs_labels)
    if "path" in listing.table:
        _check_repeats(listing)
    if "start" in listing.table and not options.as_written:
        _check_overlaps(listing)
    listing.refuse_faults()
    table = listing.table.reset_index(drop=True)
    for role in roles:
        table[role] = unify(list(table[role]), role, listing.source, options.as_written)
    return Corpus(table, headers=listing.headers, origins=listing.origins)


def _check_gaps(listing: Listing, role: str, as_written: bool, is_needed: bool) -> None:
    typed, cells = listing.table[role], without_gaps(listing.table[role], as_written)
    listing.table[role] = cells
    for row, cell in typed[cells == ""].items() if is_needed else ():
        listing.add_fault(row, f"no {role}")
        if tidy(cell):
            listing.causes.append(f"{cell!r} is no {role}, without --as-written (as_written=True).")


def length_of(path: Path) -> float:
    """Infinite for a file that is no sound at all, which is reported once files are read."""
    with suppress(AudioError):
        return audio_duration(path)
    return math.inf


def _leave_out_points(listing: Listing) -> None:
    """An event without a length has no sound."""
    is_point = listing.table["start"] == listing.table["end"]
    if not is_point.any():
        return
    if is_point.all():
        raise ValueError(f"{listing.source}: every label marks a point, and none a stretch.")
    warnings.warn(
        f"{listing.source}: {is_point.sum()} labels mark a point, and are left out. The first is "
        f"at {listing.places[is_point.idxmax()]}.",
        stacklevel=2,
    )
    listing.table = listing.table[~is_point]


def _check_times(listing: Listing, allow_past_end: bool) -> None:
    length, table = cache(length_of), listing.table
    for row, path, start, end in zip(table.index, table.path, table.start, table.end, strict=True):
        if path is None or math.isnan(start + end):  # the reader has noted why
            continue
        seconds = math.inf if allow_past_end else length(path)
        if start < 0:
            listing.add_fault(row, f"the segment starts at {start:.10g} s, before the recording")
        elif end < start:
            listing.add_fault(
                row,
                f"the segment is reversed: it starts at {start:.10g} s and ends at {end:.10g} s",
            )
        elif start >= seconds or seconds + SLACK < end < math.inf:
            latest = start if end == math.inf else end
            listing.add_fault(
                row, f"{latest:.10g} s is past the end of {path.name}, which lasts {seconds:.2f} s"
            )
            if latest > _OTHER_UNIT * seconds:
                listing.causes.append(
                    "The times look like milliseconds, samples or frames. Give them in seconds; "
                    "a sheet may also have the columns start_ms and end_ms."
                )


def _check_repeats(listing: Listing) -> None:
    """The same sound twice, with one label or with two."""
    table, real = _located(listing), cache(Path.resolve)
    labels = table["label"].to_dict()
    first_seen: dict[tuple[object, ...], int] = {}
    for row, path, *times in table.filter(_SOUND).itertuples():
        if (first := first_seen.setdefault((real(path), *times), row)) == row:
            continue
        if "start" in table and identity(labels[first]) != identity(labels[row]):
            _two_labels(listing, first, row)
        else:
            what = f"this segment of {path.name}" if "start" in table else path.name
            listing.add_fault(row, f"{what} is already listed in {listing.places[first]}")


def _check_overlaps(listing: Listing) -> None:
    """Two labels on much the same sound: a fault if that is a recording's rule, or else a warning.

    People who speak at once overlap now and then. Two tracks or two coders do so throughout.
    """
    table = _located(listing).filter([*_SOUND, "speaker", "label"])
    table = table.drop_duplicates(list(table.filter(_SOUND))).sort_values(["start", "end"])
    voices = [
        list(rows.itertuples())
        for _, rows in table.groupby(list(table.filter(["path", "channel", "speaker"])), sort=False)
    ]
    steps = {step for rows in voices for step in _window_steps(rows)}
    pairs = [pair for rows in voices for pair in _clashes(rows, steps)]
    clashes = pd.Series(table.index.isin([row for pair in pairs for row in pair]), table.index)
    is_rule = clashes.groupby(table["path"], sort=False).transform("mean") > 0.5
    for first, second in pairs:
        if is_rule[second]:
            _two_labels(listing, first, second)
    if rare := [pair for pair in pairs if not is_rule[pair[1]]]:
        warnings.warn(
            f"{listing.source}: {len(rare)} stretches share most of their sound with one that has "
            f"another label, such as {' and '.join(listing.places[row] for row in rare[0])}.",
            stacklevel=2,
        )


def _window_steps(rows: list[Any]) -> set[float]:
    """Windows overlap by design. They are known by one step, taken twice in a row."""
    steps = [round(b.start - a.start, 3) if b.start < a.end else 0 for a, b in pairwise(rows)]
    return {step for step, following in pairwise(steps) if step == following > 0}


def _clashes(rows: list[Any], window_steps: set[float]) -> Iterator[tuple[int, int]]:
    """Each row that shares over half of its sound, or of the other's, with an earlier one."""
    furthest = rows[0]
    for row in rows[1:]:
        shared = min(furthest.end, row.end) - row.start
        if (
            shared > min(furthest.end - furthest.start, row.end - row.start) / 2
            and round(row.start - furthest.start, 3) not in window_steps
            and row.label
            and furthest.label
            and identity(row.label) != identity(furthest.label)
        ):
            yield furthest.Index, row.Index
        if row.end >= furthest.end:
            furthest = row


def _two_labels(listing: Listing, first: int, second: int) -> None:
    one, other = listing.table["label"][first], listing.table["label"][second]
    where = "" if listing.places[first] == listing.places[second] else f" ({listing.places[first]})"
    listing.add_fault(second, f"two labels share this stretch, {one!r}{where} and {other!r}")
    listing.causes.append(
        "Were two tracks, or two coders' labels, saved together? Keep one of them."
    )


def _located(listing: Listing) -> pd.DataFrame:
    """The rows whose file and times could be read."""
    table = listing.table.dropna(subset=list(listing.table.filter(["path", "start", "end"])))
    is_text = "channel" in table and not any(isinstance(x, int) for x in table["channel"])
    return table.drop(columns="channel") if is_text else table
