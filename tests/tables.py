"""Synthetic tables whose truth is known."""

import numpy as np


def gaussians(rng, *counts):
    y = np.repeat([0, 1], counts)
    return rng.normal(size=(len(y), 20)) + 0.4 * y[:, None], y


def voices(seed, n_speakers, n_each, quirks=0.0, signal=0.5):
    """Four classes in 60 of 300 columns. Each speaker has an offset, and a way with each class."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means = signal * world.normal(size=(4, 300)) * (np.arange(300) < 60)
    speaker, y = np.indices((n_speakers, 4, n_each))[:2].reshape(2, -1)
    offsets = 0.5 * rng.normal(size=(n_speakers, 1, 300))
    ways = offsets + quirks * rng.normal(size=(n_speakers, 4, 300))
    return means[y] + ways[speaker, y] + rng.normal(size=(len(y), 300)), y
