"""skae evaluate, and skae demo, which is the same on a synthetic corpus."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import skae
from skae._utils.outputs import Outputs
from skae.cli import _options
from skae.cli._workers import early_workers, tied_workers


def _renamings(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, str]:
    pairs = [pair.partition("=")[::2] for pair in text.split(",")] if text else []
    if not all(old.strip() and new.strip() for old, new in pairs):
        raise click.BadParameter("write it as OLD=NEW,OLD=NEW.")
    return {old.strip(): new.strip() for old, new in pairs}


@click.command()
@click.option(
    "--out", type=_options.FOLDER, default="skae-demo", show_default=True, help="Where to write."
)
@_options.force
@tied_workers()
def demo(out: Path, force: bool) -> None:
    """Evaluate the default model on a synthetic corpus."""
    click.echo("The corpus is synthetic: its scores say nothing about real speech.")
    with tempfile.TemporaryDirectory() as folder:
        skae.datasets.make_speech_corpus(folder)
        files = {out / "corpus" / file.name: file.read_bytes() for file in Path(folder).iterdir()}
    outputs, results = Outputs("demo", force), skae.study.CorpusEvaluation.paths(out)
    outputs.claim([*results, *files])
    outputs.write(files)
    corpus = skae.datasets.load_corpus(out / "corpus" / "synthetic.csv")
    result = skae.study.evaluate_corpus(corpus, folds=6, n_jobs=-1, verbose=True)
    result = replace(result, title="a synthetic corpus")
    outputs.write(result.files(out, synthetic=True), outdated=results)
    click.echo(f"{result!r}\nReport: {out / 'report.html'}")


@click.command(cls=_options.Command)
@click.option("--out", type=_options.FOLDER, required=True, help="The folder to write to.")
@_options.corpus
@_options.features
@_options.model
@_options.unlabelled
@click.option("--folds", type=click.IntRange(2), help="How many.  [default: up to 10]")
@click.option("--fold-column", metavar="NAME", help="The sheet's own folds, or train and test.")
@click.option("--test", type=Path, metavar="CORPUS", help="Train on CORPUS, and test on this one.")
@click.option(
    "--test-participants",
    type=_options.FILE,
    help="The sheet of people of --test.  [default: that of --participants, if no row fits both]",
)
@click.option("--model", type=_options.FILE, help="Test this saved model on all of CORPUS.")
@click.option(
    "--map-labels",
    metavar="OLD=NEW,...",
    callback=_renamings,
    help="Rename labels, e.g. angry=anger,happy=joy.",
)
@click.option(
    "--other-speakers",
    is_flag=True,
    help="With --test or --model: ids that both sides use are not the same people. With "
    "--unlabelled: whoever lacks an id of CORPUS there is nobody in it.",
)
@click.option(
    "--covariates",
    metavar="A,B",
    callback=_options.split_names,
    help="Columns that might give the label away, besides sex, age, site and device.",
)
@click.option("--positive", metavar="LABEL", help="The label that sensitivity is about.")
@click.option("--reference", metavar="GROUP", help="The group that the others are compared with.")
@click.option("--learning-curve", is_flag=True, help="Also train on fewer speakers.")
@click.option("--all-figures", is_flag=True, help="Draw every figure of every network.")
@click.option("--split-by-clip", is_flag=True, help="Ignore speakers, which inflates the score.")
@_options.running
@tied_workers()
def evaluate(
    corpus: Path, out: Path, test: Path | None, model: Path | None, **options: Any
) -> None:
    """Score the model on speakers that it has not heard.

    Writes report.html, results.json, predictions.csv, and folders of tables and figures. If CORPUS
    has categories, they are predicted first, and both stages are scored.
    """
    if options["test_participants"] and not test:
        raise click.UsageError("--test-participants goes with --test.")
    fits_here = not (model or options["scheduler"])
    with early_workers(options["n_jobs"] if fits_here else 1):
        read, chosen = _options.take_shared(options)
        if model and (chosen.settings or chosen.tune):
            raise click.UsageError("--model is tested as it is, so --set and --tune do not apply.")
        corpora = _options.read_corpora(read, options, corpus=corpus, test=test)
        result = skae.study.evaluate_corpus(
            model=model or chosen, out=out, verbose=True, **corpora, **options
        )
    click.echo(f"{result!r}\nReport: {out / 'report.html'}")
