"""Recordings to rows of features: file → signal → speech → contours → statistics."""

from skae.audio._acoustic import AcousticFeatures
from skae.audio._conditions import find_copies, recording_conditions
from skae.audio._conditions import heard_seconds as heard_seconds
from skae.audio._degradation import Degradation
from skae.audio._embedding import SpeechEmbedding
from skae.audio._io.cache import cache_directory, clear_cache
from skae.audio._io.clips import find_overlaps, parse_recordings
from skae.audio._io.errors import AudioError
from skae.audio._io.load import audio_duration, find_windows, load_audio, split_windows
from skae.audio._io.segment import Segment
from skae.audio._listen import find_unusable
from skae.audio._listen import listen as listen
from skae.audio._log_mel import LogMelPatch
from skae.audio._measurements import Measurements
from skae.audio._readable import readable_measures
from skae.audio._speech_detection import is_speech
from skae.audio._transformer import ClipTransformer, Measured, Recordings
from skae.audio._turns import find_turns
from skae.audio._voices.checks import PASS as PASS
from skae.audio._voices.find import Heard as Heard
from skae.audio._voices.find import find_voices
from skae.audio._voices.find import hear_voices as hear_voices
from skae.audio._voices.find import sort_voices as sort_voices
from skae.audio._voices.visit import LONG_SILENCE as LONG_SILENCE
from skae.audio._voices.visit import Visit as Visit

__all__ = [
    "AcousticFeatures",
    "AudioError",
    "ClipTransformer",
    "Degradation",
    "LogMelPatch",
    "Measured",
    "Measurements",
    "Recordings",
    "Segment",
    "SpeechEmbedding",
    "audio_duration",
    "cache_directory",
    "clear_cache",
    "find_copies",
    "find_overlaps",
    "find_turns",
    "find_unusable",
    "find_voices",
    "find_windows",
    "is_speech",
    "load_audio",
    "parse_recordings",
    "readable_measures",
    "recording_conditions",
    "split_windows",
]
