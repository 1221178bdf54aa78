"""skae train."""

from __future__ import annotations

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skae
from skae.cli import _options
from skae.cli._job import Job, set_running_options
from skae.cli._outputs import Outputs
from skae.cli._workers import tied_workers

if TYPE_CHECKING:
    from skae.datasets import Corpus


@click.command(cls=_options.Command)
@click.option("--out", type=_options.FILE, required=True, help="The model file to write.")
@_options.corpus
@_options.features
@_options.model
@click.option(
    "--unlabelled",
    "folders",
    multiple=True,
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Learn also from the recordings in this folder. Can be repeated.",
)
@click.option("--allow-unlabelled", is_flag=True, help="Learn also from rows with an empty label.")
@_options.running
@tied_workers()
def train(out: Path, folders: tuple[Path, ...], allow_unlabelled: bool, **options: Any) -> None:
    """Train on all of CORPUS, and save the model."""
    from skae.cli._model import build_model, fit_model

    job = Job(**options)
    corpus, outputs = job.load_corpus(allow_unlabelled), Outputs("train", job.force)
    if not any(corpus.labels):
        raise ValueError(f"{job.corpus}: nothing has a label. If names hold them, give --pattern.")
    job.say_how_numbers_are_read(corpus)
    build_model(job, corpus)  # a wrong option should fail before the long part
    corpus = _with_unlabelled(corpus, folders) if folders else corpus
    patterns = ("*.json", "*.safetensors") if job.speech_model else ()
    pretrained = [file for x in patterns for file in Path(str(job.speech_model)).glob(x)]
    outputs.claim([out], [*corpus.files, *pretrained])
    with job.running():
        model = fit_model(job, corpus := job.usable(corpus))

    # How this run went about its work is no part of the model.
    set_running_options(model, cache=True, n_jobs=None, verbose=False)
    with tempfile.TemporaryDirectory() as folder:
        skae.save(model, file := Path(folder, "model.skae"), speakers=corpus.speakers)
        content = file.read_bytes()
    outputs.write({out: content})
    n_labelled = int((corpus.labels != "").sum())
    others = f" and {len(corpus) - n_labelled} unlabelled" if n_labelled < len(corpus) else ""
    click.echo(
        f"Trained on {n_labelled} {'recordings' if corpus.has_recordings else 'rows'}{others}, "
        f"and wrote {out}\nTo learn how good such a model is, run skae evaluate on the corpus."
    )


def _with_unlabelled(corpus: Corpus, folders: tuple[Path, ...]) -> Corpus:
    """Add the recordings that `corpus` does not use. Each counts as a speaker of its own."""
    import pandas as pd

    if not corpus.has_recordings:
        raise ValueError(f"{corpus.sheet}: a table of features cannot learn from recordings.")
    used = {file.resolve() for file in corpus.files}
    paths: dict[Path, None] = {}
    for folder in folders:
        if not (found := {x.resolve() for x in skae.datasets.list_recordings(folder)} - used):
            raise ValueError(f"{folder}: it has no recordings besides those of the corpus.")
        paths |= dict.fromkeys(sorted(found))
    known = {"path": list(paths), "speaker": [*map(str, paths)], "start": 0.0, "end": math.inf}
    added = pd.DataFrame({column: known.get(column, "") for column in corpus.table})
    return replace(corpus, table=pd.concat([corpus.table, added], ignore_index=True))
