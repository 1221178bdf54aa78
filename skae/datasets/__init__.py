"""Labelled recordings: a user's own, public corpora, and synthetic ones."""

from skae.datasets._annotations.find import NotMarkedError as NotMarkedError
from skae.datasets._annotations.write import (
    ANNOTATION_SUFFIXES,
    format_annotations,
    write_annotations,
)
from skae.datasets._annotations.write import format_turns as format_turns
from skae.datasets._corpus import ROLES as ROLES
from skae.datasets._corpus import Corpus
from skae.datasets._corpus import refuse_tags as refuse_tags
from skae.datasets._corpus import stack_rows as stack_rows
from skae.datasets._fetch import fetch_emodb, fetch_ravdess
from skae.datasets._files import list_recordings
from skae.datasets._load import load_corpus, load_segments
from skae.datasets._sheets.cells import SHEET_SUFFIXES
from skae.datasets._synthetic import make_speech_corpus
from skae.datasets._synthetic_visits import make_visits
from skae.datasets._unlabelled import load_features as load_features
from skae.datasets._unlabelled import load_turns as load_turns
from skae.datasets._unlabelled import load_unlabelled as load_unlabelled
from skae.datasets._voice import VoiceFinder as VoiceFinder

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
