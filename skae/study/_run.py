"""How a call goes about its work: where it runs, what it may replace, and what it may skip."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from joblib import parallel_config

from skae._utils.options import notes
from skae._utils.outputs import Outputs
from skae.audio import AudioError, ClipTransformer, Measurements
from skae.datasets import Corpus, LoadOptions
from skae.speech import listen_for, transformers_of


@dataclass(frozen=True)
class Run(Outputs):
    """A command's name, and the keywords that every call takes: see `evaluate_corpus`."""

    skip_bad: bool = False
    cache: bool = True
    n_jobs: int | None = None
    scheduler: str | None = None
    verbose: bool = False

    def configure(self, parts: Iterable[Any]) -> None:
        """Have the transformers of recordings among `parts` work in this way."""
        for part in parts:
            if isinstance(part, ClipTransformer):
                part.set_params(cache=self.cache, n_jobs=self.n_jobs, verbose=self.verbose)

    def loading(self, **options: Any) -> LoadOptions:
        """How to read rows that need no labels."""
        running: dict[str, Any] = {x: getattr(self, x) for x in ("cache", "n_jobs", "verbose")}
        return LoadOptions(allow_missing=self.skip_bad, **running, **options)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Within this, no recording is measured twice, and work goes to the cluster, if any."""
        with ExitStack() as stack:
            stack.enter_context(Measurements.current())
            if self.scheduler:
                if not find_spec("distributed"):
                    raise ImportError('`scheduler` needs the "dask" extra: pip install ".[dask]"')
                from distributed import Client

                stack.enter_context(Client(self.scheduler, timeout=10))
                stack.enter_context(parallel_config(backend="dask"))
            yield

    def usable(
        self, corpus: Corpus, model: Any, *, trains: bool = False, **more: bool
    ) -> tuple[Corpus, list[str]]:
        """The rows that a model can measure, and the others' faults. A table has none.

        This is the one pass over the sound: the keywords say what else it is to find, as in
        `skae.speech.listen_for`.
        """
        if not transformers_of(model):
            return corpus, []
        problems = listen_for(
            model, corpus.paths, trains=trains, n_jobs=self.n_jobs, verbose=self.verbose, **more
        )
        self.skip(problems, len(corpus))
        kept = [row for row in range(len(corpus)) if row not in problems]
        return corpus.select(kept), list(problems.values())

    def skip(self, problems: Mapping[int, str], n_recordings: int) -> None:
        """Stop at unusable recordings, unless they are to be skipped and some others are left."""
        listing = AudioError.listing(problems, n_recordings)
        if problems and len(problems) == n_recordings:
            raise listing
        if problems and not self.skip_bad:
            advice = "Mend them, or leave them out with `skip_bad=True`."
            raise AudioError(f"{listing}\n{advice}", problems)
        for problem in problems.values():
            notes.warning(f"Skipped {problem}")
