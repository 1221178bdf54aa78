"""skae train."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import skae
from skae._utils.wording import some_of
from skae.cli import _options
from skae.cli._workers import tied_workers


@click.command(cls=_options.Command)
@click.option("--out", type=_options.FILE, required=True, help="The model file to write.")
@_options.corpus
@_options.features
@_options.model
@_options.unlabelled
@click.option("--allow-unlabelled", is_flag=True, help="Learn also from rows with an empty label.")
@_options.running
@tied_workers()
def train(corpus: Path, out: Path, allow_unlabelled: bool, **options: Any) -> None:
    """Train on all of CORPUS, and save the model."""
    read, chosen = _options.take_shared(options)
    read = partial(read, allow_unlabelled=allow_unlabelled)
    rows = _options.read_corpora(read, options, corpus=corpus)["corpus"]
    training = skae.study.train_on_corpus(rows, chosen, out=out, verbose=True, **options)
    labels, columns = training.corpus.labels.tolist(), training.options.feature_columns
    kind = "rows" if columns else "segments" if "start" in rows.table else "recordings"
    used = f"{sum(map(bool, labels))} {kind}"
    others = f" and {labels.count('')} unlabelled" if "" in labels else ""
    click.echo(f"Trained on {used}{others}, and wrote {out}")
    if columns:
        click.echo(f"No recording was used, only the columns {some_of(columns, most=20)}.")
    click.echo("To learn how good such a model is, run skae evaluate on the corpus.")
