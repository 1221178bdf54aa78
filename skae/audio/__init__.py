"""Recordings to rows of features: file → signal → speech → contours → statistics."""

from skae.audio._acoustic import AcousticFeatures
from skae.audio._cache import cache_directory, clear_cache
from skae.audio._embedding import SpeechEmbedding
from skae.audio._errors import AudioError
from skae.audio._load import load_audio
from skae.audio._log_mel import LogMelPatch
from skae.audio._screen import find_unusable
from skae.audio._windows import split_windows

__all__ = [
    "AcousticFeatures",
    "AudioError",
    "LogMelPatch",
    "SpeechEmbedding",
    "cache_directory",
    "clear_cache",
    "find_unusable",
    "load_audio",
    "split_windows",
]
