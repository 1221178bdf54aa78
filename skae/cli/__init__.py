"""The command line. Nothing else imports it."""

from skae.cli._commands import main

__all__ = ["main"]
