"""skae turns."""

from pathlib import Path
from typing import Any

import click

import skae
from skae.cli import _options
from skae.cli._workers import tied_workers


@click.command(cls=_options.Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    type=_options.TABLE,
    help="A .TextGrid, .eaf (ELAN) or .csv file to write. With '{name}' in it, each recording "
    "gets its own.  [default: CSV on standard output]",
)
@click.option("--voice", metavar="TIER", required=True, help="The tier of one of the people.")
@_options.encoding
@_options.running
@tied_workers()
def turns(out: str | None, **options: Any) -> None:
    """Write who speaks when, to check and correct.

    A FILE is a recording or a folder of them. Beside each, or beside about five of them, lies an
    annotation file that marks a few turns of each person, on a tier of their own. It is never
    replaced. The recordings learn from each other, so name them all at once.
    """
    from skae._utils.tables import format_table

    out = None if out == "-" else out
    table = skae.study.sort_turns(out=out, verbose=True, **options)
    if out is None:
        click.echo(format_table(table, None), nl=False)
