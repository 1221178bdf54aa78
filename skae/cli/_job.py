"""The shared options, turned into a corpus, its features and a place to run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skae

if TYPE_CHECKING:
    from skae.audio import ClipTransformer
    from skae.datasets import Corpus

#: Headers of scales, on which even a few whole numbers are ratings.
_SCALES = re.compile(r"(?i)arousal|valence|dominance|activation|rating|score|severity|\bage(\b|_)")
#: Codes count from 0 or 1, and the largest sets of emotions have about this many.
_HIGHEST_CODE = 12


@dataclass(frozen=True)
class Job:
    corpus: Path = Path()
    pattern: str | None = None
    path_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None
    category_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    tier: str | None = None
    speaker_tier: str | None = None
    worksheet: str | None = None
    encoding: str | None = None
    as_written: bool = False

    features: str = "acoustic"
    speech_model: str | None = None
    use_level: bool = False

    task: str | None = None
    feature_columns: list[str] | None = None
    denoise: bool = True
    flat: bool = False
    scale_speakers: bool = False
    settings: Mapping[str, object] = field(default_factory=dict)
    grid: Mapping[str, list[object]] = field(default_factory=dict)
    seed: int = 0

    force: bool = False
    skip_bad: bool = False
    cache: bool = True
    jobs: int = -1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.speech_model and self.features != "embedding":
            raise click.UsageError("--speech-model goes with --features embedding.")
        if self.use_level and self.features != "acoustic":
            raise click.UsageError("--use-level goes with --features acoustic.")
        if self.feature_columns and (self.features != "acoustic" or self.use_level):
            raise click.UsageError("--feature-columns uses no recordings, so nothing is measured.")
        if self.jobs == 0:
            raise click.UsageError("--jobs must be at least 1, or -1 for one a core.")

    def load_corpus(self, allow_unlabelled: bool = False) -> Corpus:
        corpus = skae.datasets.load_corpus(
            self.corpus,
            pattern=self.pattern,
            tier=self.tier,
            speaker_tier=self.speaker_tier,
            path_column=False if self.feature_columns else self.path_column,
            label_column=self.label_column,
            speaker_column=self.speaker_column,
            category_column=self.category_column or (False if self.flat else None),
            start_column=self.start_column,
            end_column=self.end_column,
            worksheet=self.worksheet,
            encoding=self.encoding,
            as_written=self.as_written,
            allow_missing=self.skip_bad,
            allow_unlabelled=allow_unlabelled,
        )
        if self.scale_speakers and corpus.speakers is None:
            raise ValueError(f"{self.corpus}: --scale-speakers needs speaker ids, and it has none.")
        if self.task == "ratings" and corpus.ratings is None:
            raise ValueError(f"{self.corpus}: --task ratings needs labels that are all numbers.")
        return corpus

    def has_ratings(self, corpus: Corpus) -> bool:
        """Numbers are ratings unless they are few and whole, as codes for classes are."""
        if self.task or (numbers := corpus.ratings) is None:
            return self.task == "ratings"
        values = set(numbers[corpus.labels != ""].tolist())
        if len(values) <= 2:
            return False
        if not all(value.is_integer() for value in values):
            return True
        if _SCALES.search(corpus.headers.get("label", "")):
            return len(values) > 3
        return len(values) > 5 and max(values) > _HIGHEST_CODE

    def say_how_numbers_are_read(self, corpus: Corpus) -> None:
        if self.task is None and corpus.ratings is not None and len(set(corpus.labels)) > 2:
            taken, other = ("ratings", "classes")[:: 1 if self.has_ratings(corpus) else -1]
            click.echo(f"The labels are taken as {taken}. If not, add --task {other}.", err=True)

    def transformer(self) -> ClipTransformer:
        options: dict[str, Any] = {"cache": self.cache, "n_jobs": self.jobs, "verbose": True}
        if self.features == "acoustic":
            return skae.audio.AcousticFeatures(use_level=self.use_level, **options)
        if self.features == "log-mel":
            return skae.audio.LogMelPatch(**options)
        if self.speech_model:
            options["model"] = self.speech_model
        return skae.audio.SpeechEmbedding(**options)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, no recording is measured twice, and work goes to the cluster, if any."""
        with ExitStack() as stack:
            stack.enter_context(skae.audio.Measurements())
            if self.scheduler:
                if not find_spec("distributed"):
                    raise ImportError('--scheduler needs the "dask" extra: pip install ".[dask]"')
                from distributed import Client
                from joblib import parallel_config

                stack.enter_context(Client(self.scheduler, timeout=10))
                stack.enter_context(parallel_config(backend="dask"))
            yield

    def usable(self, corpus: Corpus) -> Corpus:
        """Measure the recordings, and keep those that `accept` lets through."""
        if not corpus.has_recordings:
            return corpus
        found = self.transformer().fit(corpus.paths).measure(corpus.paths)
        self.accept(found.problems, len(corpus))
        return corpus.select(found.kept)

    def accept(self, problems: Mapping[int, str], n_recordings: int) -> None:
        """Stop at unusable recordings, unless they are to be skipped and some others are left."""
        if problems and (len(problems) == n_recordings or not self.skip_bad):
            listing = skae.audio.AudioError.listing(problems, n_recordings)
            if len(problems) == n_recordings:
                raise listing
            raise ValueError(f"{listing}\nMend them, or leave them out with --skip-bad.")
        for problem in problems.values():
            click.echo(f"Skipped {problem}", err=True)


def set_running_options(part: object, **options: object) -> None:
    """Set `cache`, `n_jobs` and `verbose` of all a model's transformers, fitted copies included."""
    if isinstance(part, skae.audio.ClipTransformer):
        part.set_params(**options)
    elif isinstance(part, list | tuple):
        for item in part:
            set_running_options(item, **options)
    elif hasattr(part, "predict_proba") or hasattr(part, "get_params"):
        set_running_options([x for name, x in vars(part).items() if name[0] != "_"], **options)
