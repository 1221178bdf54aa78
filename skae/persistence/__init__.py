"""Model files.

`_file` is the zip, and `_document` the JSON in it. `_names` says which classes and functions a file
may name, `_values` how plain values are written, and `_format_1` reads the files of skae 0.1.
"""

from skae.persistence._file import find_heard, load, save
from skae.persistence._file import format_model as format_model

__all__ = ["find_heard", "load", "save"]
