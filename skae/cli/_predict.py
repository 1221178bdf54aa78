"""skae predict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skae
from skae.cli import _options
from skae.cli._job import Job, set_running_options
from skae.cli._outputs import Outputs
from skae.cli._workers import tied_workers

if TYPE_CHECKING:
    import pandas as pd

    from skae.audio import Segment

#: In --out, this stands for each recording's name.
_NAME = "{name}"
#: Workers take as long to start as this many clips take to measure.
_FEW_CLIPS = 100


def _seconds(name: str, help: str) -> _options.Decorator:
    return click.option(
        name, type=click.FloatRange(0.0, min_open=True), metavar="SECONDS", help=help
    )


@click.command(cls=_options.Command)
@click.argument("model_path", metavar="MODEL", type=_options.FILE)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    type=_options.TABLE,
    help="A .csv, .TextGrid, .eaf (ELAN) or .txt (Audacity) file to write. With '{name}' in it, "
    "each recording gets its own.  [default: CSV on standard output]",
)
@click.option("--turns", is_flag=True, help="Find the stretches of speech, and label each.")
@_seconds("--pause", "For --turns: the shortest silence between two.")
@_seconds("--window", "Label windows of this length.")
@_seconds("--hop", "For --window: from one start to the next.  [default: its length]")
@click.option(
    "--tier", "marked", metavar="NAME", help="Label what this tier of the annotation files marks."
)
@click.option("--one-speaker", is_flag=True, help="For --scale-speakers: all files are one voice.")
@_options.encoding
@_options.running
@tied_workers()
def predict(
    model_path: Path,
    files: tuple[Path, ...],
    out: Path | None,
    turns: bool,
    pause: float | None,
    window: float | None,
    hop: float | None,
    marked: str | None,
    one_speaker: bool,
    **options: Any,
) -> None:
    """Label recordings, with probabilities.

    A FILE is a recording, a folder of them, an annotation file, or a sheet with the column path
    and perhaps start and end. Sound that is unlike all that the model was trained on gets no
    label, and the column 'reason' says so.
    """
    if turns and window:
        raise click.UsageError("Give --turns or --window, not both.")
    if (hop and not window) or (pause and not turns):
        raise click.UsageError("--hop goes with --window, and --pause with --turns.")
    from skae.cli._tables import format_table
    from skae.speech import label_recordings

    out = None if out == Path("-") else out
    job, model = Job(**options), skae.load(model_path)
    recordings = [x for file in files for x in _recordings_in(file, marked, job.encoding)]
    paths = list(dict.fromkeys(x if isinstance(x, Path) else x.path for x in recordings))
    outputs, targets = Outputs("predict", job.force), _targets(out, paths) if out else {}
    annotations = [
        x
        for file in files
        if marked
        for x in skae.datasets.list_annotations(file, marked, encoding=job.encoding)
    ]
    outputs.claim(dict.fromkeys(targets.values()), [model_path, *files, *paths, *annotations])

    is_much = len(recordings) > _FEW_CLIPS or window or job.scheduler
    set_running_options(model, cache=job.cache, n_jobs=job.jobs if is_much else None, verbose=True)
    with job.running():
        table = label_recordings(
            model,
            recordings,
            turns=turns,
            window=window,
            hop=hop,
            speakers="all" if one_speaker else None,
            skip_bad=True,
            **({"pause": pause} if pause else {}),
        )
    job.accept(dict(enumerate(table.attrs["skipped"])), len(recordings))

    if out is None:
        click.echo(format_table(table, None), nl=False)
    else:
        outputs.write(_files_of(table, targets), outdated=targets.values())
    for reason, count in Counter(table["reason"].dropna()).items():
        click.echo(f"No label for {count} of {len(table)} rows: {reason}.", err=True)


def _recordings_in(file: Path, tier: str | None, encoding: str | None) -> Sequence[Path | Segment]:
    datasets = skae.datasets
    listings = (*datasets.SHEET_SUFFIXES, *datasets.ANNOTATION_SUFFIXES, ".rttm")
    if tier or file.suffix.lower() in listings:
        return datasets.load_segments(file, tier, encoding=encoding)
    if not file.is_dir():
        return [file]
    if not (found := datasets.list_recordings(file)):
        raise ValueError(f"{file}: there are no recordings in this folder.")
    return found


def _targets(out: Path, paths: list[Path]) -> dict[Path, Path]:
    """For each recording, the file that its rows go to."""
    targets = {path: Path(str(out).replace(_NAME, path.stem)) for path in paths}
    if _NAME in str(out):
        ((name, count),) = Counter(path.stem.casefold() for path in paths).most_common(1)
        if count > 1:
            raise ValueError(f"{out}: {count} recordings are named {name!r}; label them apart.")
    elif len(paths) > 1 and _is_annotation(out):
        raise ValueError(
            f"{out}: it can describe one recording, but there are {len(paths)}. For a file each, "
            f'use --out "{out.with_stem(_NAME)}".'
        )
    return targets


def _files_of(table: pd.DataFrame, targets: dict[Path, Path]) -> dict[Path, bytes]:
    from skae.cli._tables import format_table

    positions = table.groupby(table["path"].map(targets), sort=False).indices
    files = {}
    for target in dict.fromkeys(targets.values()):
        rows = table.iloc[positions.get(target, [])]
        if not _is_annotation(target):
            files[target] = format_table(rows, target.suffix)
        elif len(rows):
            files[target] = skae.datasets.format_annotations(rows, target)
        else:
            click.echo(f"Nothing was labelled for {target}, so it is not written.", err=True)
    return files


def _is_annotation(path: Path) -> bool:
    return path.suffix.lower() in skae.datasets.ANNOTATION_SUFFIXES
