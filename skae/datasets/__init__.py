"""Labelled recordings: a user's own, public corpora, and synthetic ones.

`_read.py` is the one loader. A sheet, annotation files or the names in a folder each give a
`Listing` of raw cells, and `_check.py` makes a `Corpus` of that.
"""

import lazy_loader

# Names load on first use, so that reading a sheet imports no downloader, synthesiser or writer.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

# The stub's other names are for `skae.study`.
__all__ = [
    "ANNOTATION_SUFFIXES",
    "SHEET_SUFFIXES",
    "Corpus",
    "fetch_emodb",
    "fetch_ravdess",
    "format_annotations",
    "list_recordings",
    "load_corpus",
    "load_segments",
    "make_speech_corpus",
    "make_visits",
    "write_annotations",
]
