"""Labelled recordings: a user's own, public corpora, and a synthetic one."""

from skae.datasets._annotations.write import (
    ANNOTATION_SUFFIXES,
    format_annotations,
    write_annotations,
)
from skae.datasets._corpus import Corpus
from skae.datasets._corpus import stack_rows as stack_rows
from skae.datasets._fetch import fetch_emodb, fetch_ravdess
from skae.datasets._files import list_recordings
from skae.datasets._load import load_corpus, load_segments
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._synthetic import make_speech_corpus
from skae.datasets._unlabelled import load_features as load_features
from skae.datasets._unlabelled import load_unlabelled as load_unlabelled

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
    "write_annotations",
]
