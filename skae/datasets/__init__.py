"""Labelled recordings: a user's own, public corpora, and a synthetic one."""

from skae.datasets._corpus import Corpus
from skae.datasets._fetch import fetch_emodb, fetch_ravdess
from skae.datasets._load import load_corpus
from skae.datasets._synthetic import make_speech_corpus

__all__ = ["Corpus", "fetch_emodb", "fetch_ravdess", "load_corpus", "make_speech_corpus"]
