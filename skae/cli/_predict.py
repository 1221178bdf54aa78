"""skae predict."""

from pathlib import Path
from typing import Any

import click

import skae
from skae.cli import _options
from skae.cli._workers import tied_workers


def _seconds(name: str, help: str) -> _options.Decorator:
    return click.option(
        name, type=click.FloatRange(0.0, min_open=True), metavar="SECONDS", help=help
    )


@click.command(cls=_options.Command)
@click.argument("model", type=_options.FILE)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    type=_options.TABLE,
    help="A .csv, .TextGrid, .eaf (ELAN) or .txt (Audacity) file to write. With '{name}' in it, "
    "each recording gets its own.  [default: CSV on standard output]",
)
@click.option("--turns", is_flag=True, help="Find the stretches of speech, and label each.")
@_seconds("--pause", "For --turns: the silence that ends any turn.  [default: 1.5]")
@_seconds("--window", "Label windows of this length.")
@_seconds("--hop", "For --window: from one start to the next.  [default: its length]")
@click.option(
    "--tier", "marked", metavar="NAME", help="Label what this tier of the annotation files marks."
)
@click.option("--per-speaker", is_flag=True, help="Pool each speaker's rows into one.")
@click.option("--one-speaker", is_flag=True, help="All files are one voice.")
@_options.voice
@click.option("--pattern", help="What the names say of who speaks, e.g. '{speaker}_*'.")
@click.option("--speaker-column", metavar="NAME", help="The sheet's column of speaker ids.")
@_options.participants
@_options.encoding
@_options.missing_values
@_options.as_written
@_options.running
@tied_workers()
def predict(out: str | None, marked: str | None, **options: Any) -> None:
    """Label recordings, with probabilities.

    A FILE is a recording, a folder of them, an annotation file, or a sheet with the column path
    and perhaps start, end and speaker. Sound that is not speech gets no label, and the column
    'reason' says so. For a model of a table of features, a FILE is a sheet with its columns.
    """
    from skae._utils.tables import format_table

    out = None if out == "-" else out
    table = skae.study.label_files(out=out, tier=marked, verbose=True, **options)
    if out is None:
        click.echo(format_table(table, None), nl=False)
