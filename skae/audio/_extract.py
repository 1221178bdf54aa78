"""Many clips to many rows: through the cache, in parallel, with every fault collected."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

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
from skae.audio._measurements import Line, Measurements, key_of, look_up

T = TypeVar("T")

#: Turns a 16 kHz signal, which it may overwrite, into a row. It must pickle.
Measure = Callable[[Array], Array]
#: For work that threads share: turns what measures gave for many clips into their rows. It must
#: pickle, and no row may depend on the others.
BatchStep = Callable[[list[Array]], list[Array]]
#: A batch has at most so many clips, or fewer if their arrays pass so many numbers.
_MOST_CLIPS, _MOST_NUMBERS = 32, 1 << 23


class Probe(NamedTuple):
    """One thing to measure of each clip."""

    #: All that determines the result, besides the sound.
    settings: str
    #: Called only if some clip is not cached, so it may be slow.
    make: Callable[[], Measure]
    batch_step: BatchStep | None = None


@dataclass(frozen=True)
class Extraction:
    """Each clip's rows, one for each probe, or its fault; by position in the input."""

    rows: dict[int, list[Array]]
    problems: dict[int, str]
    #: Those of the problems that were read without fault, and hold no sound to describe.
    silent: list[int]

    def table(self, probe: int, width: int) -> Array:
        return np.array([x[probe] for x in self.rows.values()], np.float32).reshape(-1, width)

    def refuse_unread(self) -> None:
        """Raise for every fault but silence."""
        if unread := {at: x for at, x in self.problems.items() if at not in self.silent}:
            raise AudioError.listing(unread, len(self.rows) + len(self.problems))


class _Job(NamedTuple):
    position: int
    line: Line
    #: The samples, or why there are none, once the clip is decoded.
    sound: Array | UnusableError | None = None


def extract(
    clips: Sequence[Clip],
    probes: Sequence[Probe],
    use_cache: bool,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Extraction:
    """Apply each probe to each clip, unless the row is known. A file is decoded once at most."""
    keys = [key_of(probe.settings) for probe in probes]
    table, disk = Measurements.current(), FeatureCache.from_environment() if use_cache else None
    lines, faults = {}, {}
    for at, clip in enumerate(clips):
        try:
            lines[at] = look_up(clip, keys, table, disk)
        except UnusableError as error:
            faults[at] = error

    if jobs := [_Job(at, line) for at, line in lines.items() if line.lacking(keys)]:
        lacking = {key for job in jobs for key in job.line.lacking(keys)}
        wanted = {key: x for key, x in zip(keys, probes, strict=True) if key in lacking}
        measures = {key: (x.make(), x.batch_step) for key, x in wanted.items()}
        n_workers = effective_n_jobs(n_jobs)
        size = min(_MOST_CLIPS, -(-len(jobs) // n_workers))
        size = size if any(x.batch_step for x in wanted.values()) else 1
        # Segments' samples are passed once each, so mapping them to files would only fill the disk.
        done = Parallel(n_jobs=n_jobs, return_as="generator", max_nbytes=None)(
            delayed(_measure_clips)([*chain(*groups)], measures, disk)
            for groups in _batches(_deal(jobs, n_workers), size, len)
        )
        for at, found in track(chain.from_iterable(done), len(jobs), "Reading recordings", verbose):
            if isinstance(found, UnusableError):
                faults[at] = found
            else:
                lines[at].cells.update(found)
        if disk:
            disk.trim()

    faults = dict(sorted(faults.items()))
    return Extraction(
        {at: [line[key] for key in keys] for at, line in lines.items() if at not in faults},
        {at: f"{_name(clips[at], at)}: {fault}" for at, fault in faults.items()},
        [at for at, fault in faults.items() if isinstance(fault, SilenceError)],
    )


def _name(clip: Clip, position: int) -> str:
    return f"signal {position}" if isinstance(clip, Signal) else str(clip)


def _deal(jobs: list[_Job], n_workers: int) -> Iterator[list[_Job]]:
    """Groups of clips for the workers, such that no file is decoded by two of them.

    A file whose segments are a small share of the work goes to one worker. Any other is decoded
    here, as the workers become free, and its segments are dealt out to them.
    """
    groups = _by_source(jobs)
    # The workers of a grid search all miss the same clips at once. Each going through them in an
    # order of its own, they find most of them cached by the others.
    np.random.default_rng().shuffle(groups)
    share = 1 if n_workers == 1 else max(1, len(jobs) // (4 * n_workers))
    for group in groups:
        if len(group) <= share:
            yield group
        else:
            yield from ([job] for job in _decode(group))


def _batches(items: Iterable[T], size: int, weigh: Callable[[T], int]) -> Iterator[list[T]]:
    """The items, in lists that each weigh at least `size`."""
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        if (weight := weight + weigh(item)) >= size:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _by_source(jobs: Iterable[_Job]) -> list[list[_Job]]:
    groups = defaultdict(list)
    for job in jobs:
        source = source_of(job.line.clip)
        groups[job.position if isinstance(source, Signal) else source].append(job)
    return list(groups.values())


def _decode(group: list[_Job]) -> Iterator[_Job]:
    """The jobs of one source, each with its sound."""
    spans = [span(job.line.clip) for job in group]
    for at, sound in read_spans(source_of(group[0].line.clip), spans, RATE):
        yield group[at]._replace(sound=sound)


def _measure_clips(
    jobs: list[_Job],
    measures: Mapping[str, tuple[Measure, BatchStep | None]],
    disk: FeatureCache | None,
) -> list[tuple[int, dict[str, bytes] | UnusableError]]:
    """What a worker does: each job's position, with its line's cells or its fault."""
    ready: list[_Job] = []
    unread: list[_Job] = []
    for job in jobs:
        if disk:
            job.line.consult(disk, measures)
        (unread if job.sound is None and job.line.lacking(measures) else ready).append(job)
    done: list[tuple[int, dict[str, bytes] | UnusableError]] = []

    def measured() -> Iterator[tuple[_Job, dict[str, Array]]]:
        for job in chain(ready, chain.from_iterable(map(_decode, _by_source(unread)))):
            if isinstance(found := _measure(job, measures), UnusableError):
                done.append((job.position, found))
            else:
                yield job._replace(sound=None), found

    steps = {id(step): step for _, step in measures.values() if step}.values()
    with one_blas_thread():
        for batch in _batches(measured(), _MOST_NUMBERS if steps else 0, _n_numbers):
            for step in steps:
                cells = [(x, key) for _, x in batch for key in x if measures[key][1] is step]
                rows = step([found[key] for found, key in cells]) if cells else []
                for (found, key), row in zip(cells, rows, strict=True):
                    found[key] = row
            for job, found in batch:
                job.line.add(found, disk)
                done.append((job.position, job.line.cells))
    return done


def _measure(
    job: _Job, measures: Mapping[str, tuple[Measure, BatchStep | None]]
) -> dict[str, Array] | UnusableError:
    signal, keys = job.sound, job.line.lacking(measures)
    if not isinstance(signal, np.ndarray):
        return signal or {}
    try:
        return {key: measures[key][0](signal if key == keys[-1] else signal.copy()) for key in keys}
    except UnusableError as error:  # it was read, and there is nothing in it to describe
        return SilenceError(str(error))


def _n_numbers(measured: tuple[_Job, dict[str, Array]]) -> int:
    return sum(array.size for array in measured[1].values())
