"""skae features."""

from pathlib import Path
from typing import Any

import click

from skae.cli import _options
from skae.cli._job import Job
from skae.cli._outputs import Outputs
from skae.cli._workers import tied_workers


@click.command(cls=_options.Command)
@click.option("--out", type=_options.TABLE, required=True, help="The CSV file to write.")
@_options.corpus
@_options.features
@_options.running
@tied_workers()
def features(out: Path, **options: Any) -> None:
    """Write what is measured of each recording as a table."""
    import pandas as pd

    from skae.cli._tables import format_table

    job = Job(**options)
    corpus, outputs = job.load_corpus(allow_unlabelled=True), Outputs("features", job.force)
    outputs.claim([out], corpus.files)
    with job.running():
        corpus = job.usable(corpus)
        values = job.transformer().set_output(transform="pandas").fit_transform(corpus.paths)
    known = corpus.table.filter(["path", "start", "end", "channel", "label", "speaker", "category"])
    if not any(corpus.labels):
        known = known.drop(columns="label")
        click.echo("No labels were found. If the names hold them, give --pattern.", err=True)
    outputs.write({out: format_table(pd.concat([known, values], axis=1), out.suffix)})
    click.echo(f"Wrote {values.shape[1]} features of {len(values)} recordings to {out}")
