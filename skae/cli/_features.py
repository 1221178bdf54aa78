"""skae features."""

from pathlib import Path

import click
import pandas as pd

from skae.cli._job import Job
from skae.cli._tables import prepare_output, write_table


def run_features(job: Job, out: Path) -> None:
    corpus = job.load_corpus()
    prepare_output(out, [corpus.sheet, *corpus.paths])
    with job.workers():
        material = job.extract(corpus)
    known = material.corpus.table.filter(["path", "label", "speaker", "category"])
    values = pd.DataFrame(material.features, columns=material.transformer.feature_names_)
    write_table(pd.concat([known, values], axis=1), out)
    click.echo(f"Wrote {values.shape[1]} features of {len(values)} recordings to {out}")
