"""What an encoder takes: a stretch of speech, and how much each of its moments counts."""

from dataclasses import dataclass

import numpy as np

from skae._utils.typing import Array


@dataclass(frozen=True)
class Chunk:
    """Up to 20 seconds at 16 kHz. The `emphasis` covers them at any even rate."""

    samples: Array
    emphasis: Array

    def weights(self, n_frames: int) -> Array:
        """The emphasis at the start of each of so many frames."""
        return self.emphasis[np.arange(n_frames) * len(self.emphasis) // n_frames]
