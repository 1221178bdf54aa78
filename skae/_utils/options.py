"""Messages about options, for a Python user and for the command line alike.

A message names an option as Python does, in backticks: `fold_column`, `force=True` or
`task="ratings"`. The command line shows those as --fold-column, --force and --task ratings.
"""

import logging
import os
from typing import Any

#: What was decided or left out on the user's behalf. Python shows it unless told otherwise.
notes = logging.getLogger("skae.study")


class OptionError(ValueError):
    """The options are wrong, whatever the data. The command line calls that wrong usage."""


def refuse_together(**options: object) -> None:
    given = [name for name, value in options.items() if value]
    if len(given) > 1:
        raise OptionError(f"Give `{given[0]}` or `{given[1]}`, not both.")


def as_list(names: Any) -> list[Any]:
    """One name or path, several, or None."""
    return [names] if isinstance(names, str | os.PathLike) else [] if names is None else [*names]
