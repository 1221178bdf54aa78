"""skae features."""

from pathlib import Path
from typing import Any

import click

import skae
from skae.cli import _options
from skae.cli._workers import tied_workers


@click.command(cls=_options.Command)
@click.option("--out", type=_options.TABLE, required=True, help="The CSV file to write.")
@_options.corpus
@_options.features
@_options.running
@tied_workers()
def features(corpus: Path, out: str, **options: Any) -> None:
    """Write what is measured of each recording as a table."""
    read, chosen = _options.take_shared(options)
    rows = read(corpus, allow_unlabelled=True)
    table = skae.study.measure_corpus(rows, chosen, out=out, verbose=True, **options)
    click.echo(f"Wrote {table.shape[1]} features of {len(table)} recordings to {Path(out)}")
