"""Warnings for fits that failed. Using up `max_iter` while barely improving is not a failure."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skae._network.layers import Layer, output_of
from skae._solver.problem import History
from skae._solver.rows import FEW_ROWS, Rows

_LAST_STEPS = 3
#: The last steps must remove less than these shares of the starting loss and of the present one,
#: unless what they remove is a negligible share of the starting loss.
_STEEP, _UNSETTLED, _NEGLIGIBLE = 0.05, 0.3, 1e-3
#: Of the targets' variance, the share that a model's outputs must at least show.
_ALIVE = 1e-3


def warn_if_unfinished(history: History, name: str, parameter: str, max_iter: int) -> None:
    loss = history["total"]
    steps = min(_LAST_STEPS, len(loss) - 1)
    if not 0 < max_iter < len(loss):
        return
    before = loss[:-steps].min()  # fresh corruption makes the loss jump, then fall again
    if before - loss[-1] > max(min(_STEEP * loss[0], _UNSETTLED * before), _NEGLIGIBLE * loss[0]):
        _warn(
            f"{name} stopped at {parameter}={max_iter} while its loss was still falling fast "
            f"(from {before:.4g} to {loss[-1]:.4g} in its last steps). "
            f"Raise {parameter}."
        )


def warn_if_constant(layers: Sequence[Layer], rows: Rows, name: str, penalties: str) -> None:
    """Warn if a network that should reproduce its targets gives one output for all rows."""
    inputs, _ = rows.sample(FEW_ROWS)
    targets = inputs if rows.targets is None else rows.targets
    if output_of(layers, inputs).var(axis=0).sum() <= _ALIVE * targets.var(axis=0).sum():
        _warn(
            f"{name} learned nothing: its output is the same for every row. Check that the "
            f"columns of X vary, use scaling='auto', or lower {penalties}."
        )


def warn_if_one_class(layers: Sequence[Layer], rows: Rows) -> None:
    def is_one_answer(n_rows: int) -> bool:
        logits = output_of(layers, rows.sample(n_rows)[0])
        return len(np.unique(logits.argmax(axis=1))) == 1 or np.ptp(logits, axis=0).max() < 0.01

    if is_one_answer(50) and is_one_answer(1000):
        _warn(
            "The classifier's network has collapsed: it gives one answer for all of its training "
            "rows. Check that X says something about y, use scaling='auto' and "
            "class_weight='balanced', or lower alpha, fine_tune_alpha or sparsity_weight."
        )


def warn_if_out_of_range(rows: Rows, decoder_activation: str) -> None:
    if decoder_activation == "linear":
        return
    inputs, _ = rows.sample()
    if inputs.min() < -0.01 or inputs.max() > 1.01:
        _warn(
            f"A {decoder_activation} decoder gives values in [0, 1], so it cannot reproduce data "
            f"from {inputs.min():.3g} to {inputs.max():.3g}. Use scaling='auto' or "
            "decoder_activation='linear'."
        )


def _warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
