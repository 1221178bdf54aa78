"""The group of commands, and how their errors and warnings reach the user."""

import logging
import warnings
from typing import Any

import click

import skae
from skae._utils.options import notes
from skae.cli._commands import cache, features, predict, train, turns
from skae.cli._evaluate import demo, evaluate
from skae.cli._options import with_flags
from skae.cli._process import take_over_process


class _Group(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run as the program ``skae``. To run inside another program, call `main.main`."""
        take_over_process()
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        notes.addHandler(handler := _Notes())
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(with_flags(named)) from error
        except (ValueError, ImportError) as error:
            raise click.ClickException(with_flags(error)) from error
        finally:
            notes.removeHandler(handler)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(with_flags(record.getMessage()), err=True)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(
    cls=_Group,
    commands=[demo, evaluate, train, predict, turns, features, cache],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(skae.__version__)
def main() -> None:
    """Speech emotion recognition with stacked autoencoders.

    A CORPUS is a CSV file or a workbook with the columns path, emotion, speaker and perhaps
    category; or a folder, with a subfolder for each label or with names that fit --pattern.

    The exit code is 0 on success, 1 for input that cannot be used, and 2 for wrong usage.
    """
