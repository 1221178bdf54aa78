"""Many clips to many rows: through the cache, in parallel, with every fault collected."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skae._utils.progress import track
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.audio._io.cache import FeatureCache
from skae.audio._io.clips import Clip, Signal, source_of, span
from skae.audio._io.errors import AudioError, SilenceError, UnusableError
from skae.audio._io.load import RATE
from skae.audio._io.spans import read_spans
from skae.audio._lookup import Lookup
from skae.audio._measurements import Measurements

#: Part of every cache key. Raise it when decoding, `isolate_speech` or a `Degradation` changes any
#: result.
_FRONT_END_VERSION = 4

#: Turns a 16 kHz signal, which it may overwrite, into a row. It must pickle.
Measure = Callable[[Array], Array]
#: For work that threads share: turns what measures gave for many clips into their rows. It must
#: pickle, and no row may depend on the others.
BatchStep = Callable[[list[Array]], list[Array]]
#: A batch has at most so many clips, or fewer if their arrays pass so many numbers.
_MOST_CLIPS, _MOST_NUMBERS = 32, 1 << 23

# glibc keeps twice the largest block that it has seen freed, and gives the rest back. In a process
# that has had only small arrays, the system would hand out and clear each clip's memory anew.
np.empty(1 << 24, np.uint8)


@dataclass(frozen=True)
class Extraction:
    """Each clip's rows, one for each of the settings, or its fault; by position in the input."""

    rows: dict[int, list[Array]]
    problems: dict[int, str]
    #: Those of the problems that were read without fault, and hold no sound to describe.
    silent: list[int]

    def refuse_unread(self) -> None:
        """Raise for every fault but silence."""
        if unread := {at: x for at, x in self.problems.items() if at not in self.silent}:
            raise AudioError.listing(unread, len(self.rows) + len(self.problems))


def extract(
    clips: Sequence[Clip],
    make_measures: Callable[[], Sequence[Measure]],
    settings: Sequence[str],
    use_cache: bool,
    n_jobs: int | None = None,
    verbose: bool = False,
    batch_step: BatchStep | None = None,
) -> Extraction:
    """Apply each measure to each clip, unless the row is known. A file is decoded once at most.

    Each of `settings` must determine what the measure in its place gives.
    """
    settings = [hashlib.sha256(f"{_FRONT_END_VERSION} {x}".encode()).hexdigest() for x in settings]
    known, cache = Measurements.current(), FeatureCache.from_environment() if use_cache else None
    memory = known.rows
    results: dict[int, list[Array] | UnusableError] = {}
    missing = []
    for position, clip in enumerate(clips):
        try:
            lookup = Lookup.of(position, clip, settings, memory)
            if cache and not lookup.is_complete:
                lookup.find_on_disk(cache, known.digests)
        except UnusableError as error:
            results[position] = error
            continue
        if lookup.is_complete:
            results[position] = lookup.remember(memory)
        else:
            missing.append(lookup)

    if missing:
        measures, n_workers = make_measures(), effective_n_jobs(n_jobs)
        size = min(_MOST_CLIPS, -(-len(missing) // n_workers)) if batch_step else 1
        # Segments' samples are passed once each, so mapping them to files would only fill the disk.
        done = Parallel(n_jobs=n_jobs, return_as="generator", max_nbytes=None)(
            delayed(_measure_group)(group, measures, batch_step, cache)
            for group in _batches(_tasks(missing, n_workers), size, len)
        )
        for lookup in track(chain.from_iterable(done), len(missing), "Reading recordings", verbose):
            results[lookup.position] = lookup.fault or lookup.remember(memory)
        if cache:
            cache.trim()

    ordered = sorted(results.items())
    faults = {at: x for at, x in ordered if isinstance(x, UnusableError)}
    return Extraction(
        {at: rows for at, rows in ordered if not isinstance(rows, UnusableError)},
        {at: f"{describe(clips[at], at)}: {fault}" for at, fault in faults.items()},
        [at for at, fault in faults.items() if isinstance(fault, SilenceError)],
    )


def describe(clip: Clip, position: int) -> str:
    return f"signal {position}" if isinstance(clip, Signal) else str(clip)


def _tasks(missing: list[Lookup], n_workers: int) -> Iterator[list[Lookup]]:
    """Groups of clips for the workers, such that no file is decoded by two of them.

    A file whose segments are a small share of the work goes to one worker. Any other is decoded
    here, as the workers become free, and its segments are dealt out to them.
    """
    groups = _by_source(missing)
    # The workers of a grid search all miss the same clips at once. Each going through them in an
    # order of its own, they find most of them cached by the others.
    np.random.default_rng().shuffle(groups)
    share = 1 if n_workers == 1 else max(1, len(missing) // (4 * n_workers))
    for group in groups:
        if len(group) <= share:
            yield group
        else:
            yield from ([lookup] for lookup in _decode(group))


def _batches(
    groups: Iterable[list[Lookup]], size: int, weigh: Callable[[list[Lookup]], int]
) -> Iterator[list[Lookup]]:
    """The groups, joined until each weighs at least `size`."""
    batch, weight = [], 0
    for group in groups:
        batch += group
        if (weight := weight + weigh(group)) >= size:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _by_source(lookups: Iterable[Lookup]) -> list[list[Lookup]]:
    groups = defaultdict(list)
    for lookup in lookups:
        source = source_of(lookup.clip)
        groups[lookup.position if isinstance(source, Signal) else source].append(lookup)
    return list(groups.values())


def _decode(group: list[Lookup]) -> Iterator[Lookup]:
    """Copies of the lookups of one source, each with its samples or its fault."""
    for at, result in read_spans(source_of(group[0].clip), [span(x.clip) for x in group], RATE):
        if isinstance(result, UnusableError):
            yield replace(group[at], fault=result)
        else:
            yield replace(group[at], samples=result)


def _measure_group(
    group: list[Lookup],
    measures: Sequence[Measure],
    batch_step: BatchStep | None,
    cache: FeatureCache | None,
) -> list[Lookup]:
    if cache:
        for lookup in group:
            lookup.consult(cache)
    ready = [x for x in group if x.is_complete or x.fault or x.samples is not None]
    unread = [x for x in group if not (x.is_complete or x.fault) and x.samples is None]
    decoded = chain.from_iterable(map(_decode, _by_source(unread)))
    measured = ([_measure(lookup, measures)] for lookup in chain(ready, decoded))
    done = []
    with one_blas_thread():
        for batch in _batches(measured, _MOST_NUMBERS if batch_step else 0, _n_numbers):
            arrays = [array for lookup in batch for array in lookup.fresh.values()]
            rows = iter(batch_step(arrays) if batch_step and arrays else arrays)
            for lookup in batch:
                for index in lookup.fresh:
                    lookup.rows[index] = next(rows).astype(np.float32)
                if cache and lookup.fresh:
                    lookup.store(list(lookup.fresh), cache)
                lookup.fresh = {}
                done.append(replace(lookup, clip=Path()))  # a signal need not travel back
    return done


def _measure(lookup: Lookup, measures: Sequence[Measure]) -> Lookup:
    signal, lookup.samples = lookup.samples, None
    wanted = [index for index, row in enumerate(lookup.rows) if row is None]
    if signal is not None:
        try:
            lookup.fresh = {
                index: measures[index](signal if index == wanted[-1] else signal.copy())
                for index in wanted
            }
        except UnusableError as error:  # it was read, and there is nothing in it to describe
            lookup.fault = SilenceError(str(error))
    return lookup


def _n_numbers(lookups: list[Lookup]) -> int:
    return sum(array.size for lookup in lookups for array in lookup.fresh.values())
