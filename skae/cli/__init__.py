"""The command line: options in, one call of `skae.study`, files out. Nothing else imports it.

Each command is one module. All are imported for ``skae --help``, which must be instant, so none
imports NumPy or anything heavier before its command runs.
"""

from skae.cli._main import main

__all__ = ["main"]
