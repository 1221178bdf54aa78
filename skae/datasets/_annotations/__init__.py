"""Praat's, ELAN's, Audacity's and RTTM files: as corpora, and as a place for predictions."""
