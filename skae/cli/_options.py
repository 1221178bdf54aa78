"""The options that several commands share. Each has the name of a keyword in Python."""

import ast
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import skae
from skae._utils.options import OptionError

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
TABLE = click.Path(dir_okay=False)  # as text, since a Path drops the slash that marks a folder

#: For each shared option, the heading that it stands under in a command's help.
_HEADINGS: dict[str | None, str] = {}
_READING = "Reading the corpus"


class Command(click.Command):
    """Its help lists its own options, and then the shared ones under their headings."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OptionError as error:
            ctx.fail(with_flags(error))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(_HEADINGS.get(option.name, "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=24)


def with_flags(message: object) -> str:
    """Spell the options in a message as they are typed: `task="ratings"` as --task ratings."""
    commands = getattr(click.get_current_context().find_root().command, "commands", {})
    flags = {flag for command in commands.values() for x in command.params for flag in x.opts}

    def spell(option: re.Match[str]) -> str:
        flag, value = f"--{option[1].replace('_', '-')}", option[2]
        if flag not in flags:
            return option[0]
        return flag if not value else f"{flag} {value}" if value.isalpha() else f'{flag} "{value}"'

    return re.sub(r'`(\w+)(?:=True|="([^"`]*)")?`', spell, str(message))


def _together(heading: str, *decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    alone = click.command()(decorate(lambda: None))
    _HEADINGS.update({option.name: heading for option in alone.params})
    return decorate


def take_shared(options: dict[str, Any]) -> tuple[partial[Any], "skae.study.ModelOptions"]:
    """Take out of a command's options those that read a corpus, and those that choose a model."""
    fields = skae.study.ModelOptions.__dataclass_fields__
    model = skae.study.ModelOptions(**{x: options.pop(x) for x in fields if x in options})
    reading = {x: options.pop(x) for x in list(options) if _HEADINGS.get(x) == _READING}
    if model.feature_columns:
        reading["path_column"] = False
    if model.flat and not reading["category_column"]:
        reading["category_column"] = False
    reading |= {"allow_missing": options["skip_bad"], "verbose": True}
    reading |= {name: options[name] for name in ("cache", "n_jobs")}
    return partial(skae.datasets.load_corpus, **reading), model


def read_corpora(
    read: partial[Any], options: dict[str, Any], **paths: Path | None
) -> dict[str, Any]:
    """Of a folder and a sheet, the pattern is the folder's, even if that is the unlabelled one."""
    given = {name: path for name, path in paths.items() if path}
    if options["unlabelled"] and not any(path.is_dir() for path in given.values()):
        options["unlabelled_pattern"] = options["unlabelled_pattern"] or read.keywords["pattern"]
    has_other = len(given) > 1 or options["unlabelled"]
    own = {"test": options.pop("test_participants", None)}
    return {
        name: read(
            path,
            pattern=None if has_other and not path.is_dir() else read.keywords["pattern"],
            participants=own.get(name) or read.keywords["participants"],
        )
        for name, path in given.items()
    }


def _literal(text: str) -> object:
    """A number, a tuple, True, False or None as Python writes them; anything else is a word."""
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return {"true": True, "false": False, "none": None}.get(text.strip().lower(), text.strip())


def _literals(text: str) -> list[object]:
    values = _literal(f"[{text}]")
    return values if isinstance(values, list) else [_literal(part) for part in text.split(",")]


def _assignments(
    name: str, field: str, parse: Callable[[str], object], metavar: str, help: str
) -> Decorator:
    def read(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, object]:
        pairs = [text.partition("=")[::2] for text in texts]
        if not all(key and value for key, value in pairs):
            raise click.BadParameter(f"write it as {metavar}.")
        return {key.strip().replace("-", "_"): parse(value) for key, value in pairs}

    return click.option(name, field, multiple=True, callback=read, metavar=metavar, help=help)


def split_names(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    """The callback of an option that takes A,B."""
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def _jobs(_: click.Context, __: click.Parameter, number: int) -> int:
    if number == 0:
        raise click.UsageError("--jobs must be at least 1, or -1 for one a core.")
    return number


force = click.option("--force", is_flag=True, help="Replace files that this command did not write.")
encoding = click.option(
    "--encoding", metavar="NAME", help="Of text that is not UTF-8 or UTF-16, e.g. cp1252."
)

voice = click.option(
    "--voice", metavar="TIER", help="Find and use all turns of the person of whom TIER marks a few."
)
participants = click.option(
    "--participants",
    type=FILE,
    help="A sheet with one row a person or a recording, whose columns are joined to the rows.",
)

missing_values = click.option(
    "--missing-values",
    metavar="A,B",
    default="",
    help="Numbers that stand for a gap in a sheet, e.g. 999,-9.",
)
as_written = click.option(
    "--as-written", is_flag=True, help="Cells such as 'unknown' and 999 mean what they say."
)

corpus = _together(
    _READING,
    click.argument("corpus", type=click.Path(path_type=Path)),
    click.option("--pattern", help="What a folder's names mean, e.g. '{speaker}/{label}/*'."),
    voice,
    participants,
    *(
        click.option(f"--{role}-column", metavar="NAME", help=f"The sheet's column of {what}.")
        for role, what in (
            ("path", "files"),
            ("label", "labels or ratings"),
            ("speaker", "speaker ids"),
            ("category", "categories, such as a study's groups"),
            ("start", "segments' starts"),
            ("end", "segments' ends"),
        )
    ),
    click.option("--tier", metavar="NAME", help="The annotation files' tier of labels."),
    click.option("--speaker-tier", metavar="NAME", help="Their tier of speaker ids."),
    click.option("--worksheet", metavar="NAME", help="The worksheet, if several list recordings."),
    encoding,
    missing_values,
    as_written,
)

features = _together(
    "Features",
    click.option(
        "--features",
        type=click.Choice(["acoustic", "log-mel", "embedding"]),
        default="acoustic",
        show_default=True,
        help="How to describe a recording. 'embedding' scores best, and downloads a model once.",
    ),
    click.option("--speech-model", metavar="NAME", help="For 'embedding': a hub name or a folder."),
    click.option("--use-level", is_flag=True, help="Use the level of calibrated recordings."),
)

model = _together(
    "The model",
    click.option(
        "--task",
        type=click.Choice(["classes", "ratings"]),
        help="What labels that are numbers stand for.  [default: classes if they look like codes]",
    ),
    click.option(
        "--feature-columns",
        metavar="A,B",
        callback=split_names,
        help="Use these columns of the sheet, and no recordings.",
    ),
    click.option(
        "--denoise/--no-denoise",
        default=True,
        help="Learn to ignore rooms, noise and microphones (the default).",
    ),
    click.option("--flat", is_flag=True, help="One stage, even if there are categories."),
    click.option("--scale-speakers", is_flag=True, help="Normalise speakers by their own clips."),
    _assignments(
        "--set",
        "settings",
        _literal,
        metavar="NAME=VALUE",
        help="Set a parameter of the network, e.g. sparsity_proportion=0.1. Can be repeated.",
    ),
    _assignments(
        "--tune",
        "tune",
        _literals,
        metavar="NAME=A,B,C",
        help="Choose among these values, on held-out training speakers. Can be repeated.",
    ),
    click.option(
        "--seed",
        "random_state",
        default=0,
        type=click.IntRange(0, 2**32 - 1),
        metavar="N",
        show_default=True,
        help="The same seed gives the same result.",
    ),
)

unlabelled = _together(
    "The model",
    click.option(
        "--unlabelled",
        multiple=True,
        metavar="FOLDER",
        type=click.Path(exists=True, path_type=Path),
        help="Learn also from the recordings in this folder or sheet. Can be repeated.",
    ),
    click.option(
        "--unlabelled-pattern",
        metavar="PATTERN",
        help="Who speaks in those, e.g. '{speaker}_*'.  [default: --pattern, where it fits]",
    ),
)

running = _together(
    "Running",
    force,
    click.option("--skip-bad", is_flag=True, help="Leave out recordings that cannot be used."),
    click.option("--cache/--no-cache", default=True, help="Keep features on disk (the default)."),
    click.option(
        "--jobs",
        "n_jobs",
        default=-1,
        callback=_jobs,
        metavar="N",
        help="Processes to use.  [default: one a core]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)
