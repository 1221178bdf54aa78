"""skae train, predict, turns, features and cache. Each passes its options to one call."""

from collections.abc import Callable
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
    _write_or_print(skae.study.label_files, out, tier=marked, **options)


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
    _write_or_print(skae.study.sort_turns, out, **options)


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


@click.command()
@click.option("--clear", is_flag=True, help="Delete the cached features.")
def cache(clear: bool) -> None:
    """Show where features are cached, or delete them."""
    if clear:
        click.echo(f"Deleted {skae.audio.clear_cache()} entries.")
    else:
        click.echo(skae.audio.cache_directory())


def _write_or_print(call: Callable[..., Any], out: str | None, **options: Any) -> None:
    """Without a file to write, the call's table goes to standard output."""
    from skae._utils.tables import format_table

    out = None if out == "-" else out
    table = call(out=out, verbose=True, **options)
    if out is None:
        click.echo(format_table(table, None), nl=False)
