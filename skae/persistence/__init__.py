"""Model files.

`_file` is the zip, and `_document` the JSON in it. `_names` says which classes and functions a file
may name, `_values` how plain values are written, and `_skops` reads the oldest files.
"""

from skae.persistence._file import find_heard, load, save
from skae.persistence._file import format_model as format_model

__all__ = ["find_heard", "load", "save"]
