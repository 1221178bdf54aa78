"""The commands' options and help. Their work is imported on use, so that help is instant."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import skae

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. Features computed so far are cached.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(named) from error
        except (ValueError, ImportError) as error:
            raise click.ClickException(str(error)) from error


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


def _together(*decorators: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


_running = _together(
    click.option("--skip-bad", is_flag=True, help="Leave out recordings that cannot be used."),
    click.option("--cache/--no-cache", default=True, help="Keep features on disk (the default)."),
    click.option("--jobs", default=-1, help="Processes to use.  [default: one a core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)
_corpus = _together(
    click.argument("corpus", type=click.Path(path_type=Path)),
    click.option("--pattern", help="What a folder's names mean, e.g. '{speaker}/{label}/*'."),
    *(
        click.option(f"--{role}-column", metavar="NAME", help=f"The sheet's column of {what}.")
        for role, what in (
            ("path", "files"),
            ("label", "labels"),
            ("speaker", "speaker ids"),
            ("category", "categories, such as a study's groups"),
        )
    ),
    click.option("--worksheet", metavar="NAME", help="The worksheet, if several list recordings."),
    click.option("--encoding", metavar="NAME", help="A sheet's unusual encoding, e.g. cp1256."),
    click.option(
        "--features",
        type=click.Choice(["acoustic", "log-mel", "embedding"]),
        default="acoustic",
        show_default=True,
        help="How to describe a recording. 'embedding' is best, and needs the extra of that name.",
    ),
    click.option("--speech-model", metavar="NAME", help="For 'embedding': a hub name or a folder."),
    click.option("--use-level", is_flag=True, help="Use the level of calibrated recordings."),
)
_model = _together(
    click.option("--flat", is_flag=True, help="One stage, even if there are categories."),
    click.option("--scale-speakers", is_flag=True, help="Normalise speakers by their own clips."),
    click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1), show_default=True),
)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(skae.__version__)
def main() -> None:
    """Speech emotion recognition with stacked autoencoders.

    A CORPUS is a CSV, TSV or xlsx sheet with the columns path, emotion, speaker and perhaps
    category; or a folder, with a subfolder for each label or with names that fit --pattern.

    The exit code is 0 on success, 1 for input that cannot be used, and 2 for wrong usage.
    """


@main.command()
@click.option("--out", type=_FOLDER, default="skae-demo", show_default=True, help="Where to write.")
def demo(out: Path) -> None:
    """Evaluate the default model on a synthetic corpus."""
    from skae.cli._evaluate import run_demo

    run_demo(out)


@main.command()
@click.option("--out", type=_FOLDER, required=True, help="The folder to write to.")
@_corpus
@_model
@click.option("--folds", type=click.IntRange(2), help="How many.  [default: up to 10]")
@click.option("--fold-column", metavar="NAME", help="The sheet's own folds.")
@click.option("--split-by-clip", is_flag=True, help="Ignore speakers, which inflates the score.")
@_running
def evaluate(out: Path, **options: Any) -> None:
    """Score the model on speakers that it has not heard.

    Writes report.html, results.json and predictions.csv. If CORPUS has categories, they are
    predicted first, and both stages are scored.
    """
    from skae.cli._evaluate import run_evaluate
    from skae.cli._job import Job

    run_evaluate(Job(**options), out)


@main.command()
@click.option("--out", type=_FILE, required=True, help="The model file to write.")
@_corpus
@_model
@_running
def train(out: Path, **options: Any) -> None:
    """Train on all of CORPUS, and save the model."""
    from skae.cli._job import Job
    from skae.cli._train import run_train

    run_train(Job(**options), out)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--out", type=_FILE, help="The CSV file to write.  [default: standard output]")
@click.option("--window", type=click.FloatRange(0.1), metavar="SECONDS", help="Label in windows.")
@click.option("--one-speaker", is_flag=True, help="For --scale-speakers: all files are one voice.")
@_running
def predict(
    model: Path,
    files: tuple[Path, ...],
    out: Path | None,
    window: float | None,
    one_speaker: bool,
    **options: Any,
) -> None:
    """Label recordings, or folders of them, with probabilities."""
    from skae.cli._job import Job
    from skae.cli._predict import run_predict

    run_predict(Job(**options), model, files, out, window, one_speaker)


@main.command()
@click.option("--out", type=_FILE, required=True, help="The CSV file to write.")
@_corpus
@_running
def features(out: Path, **options: Any) -> None:
    """Write the features of each recording as a table."""
    from skae.cli._features import run_features
    from skae.cli._job import Job

    run_features(Job(**options), out)


@main.command()
@click.option("--clear", is_flag=True, help="Delete the cached features.")
def cache(clear: bool) -> None:
    """Show where features are cached, or delete them."""
    from skae.audio import cache_directory, clear_cache

    click.echo(f"Deleted {clear_cache()} entries." if clear else cache_directory())
