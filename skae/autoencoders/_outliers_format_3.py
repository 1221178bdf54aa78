"""How a detector from a file of format 3 chooses its judges, so that it scores as it did."""

from dataclasses import dataclass

import numpy as np

from skae._network.scaling import Scaler
from skae._solver.rows import digests
from skae._utils.stored import State, stored
from skae._utils.typing import Array


@stored("KnownRows")
@dataclass
class KnownRows:
    """A training row is judged by those that held it out, and any other row by all."""

    scaler: Scaler
    row_digests: Array
    held_out: Array

    def votes(self, block: Array) -> Array:
        found = digests(self.scaler.transform(block))
        places = np.searchsorted(self.row_digests[:-1], found)
        held_out = self.held_out[places] & (self.row_digests[places] == found)[:, None]
        judges = held_out | ~held_out.any(axis=1, keepdims=True)
        return judges / judges.sum(axis=1, keepdims=True)


def upgrade_detector(state: State) -> None:
    if "scaler_" in state:
        scaler = state.pop("scaler_")
        state["folds_"] = KnownRows(scaler, state.pop("row_digests_"), state.pop("held_out_"))
        for autoencoder in state["autoencoders_"]:
            autoencoder.scaler = scaler
