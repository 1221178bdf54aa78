"""Whisper's encoder in NumPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import windows
from skae.audio._descriptors.mel import mel_filters
from skae.audio._pretrained.checkpoint import Checkpoint

Tensors = Callable[[str], Array]

_WINDOW, _HOP = 400, 160
#: The normal distribution function's logit is x times this polynomial in x², fitted up to x = 6.
#: That makes GELU right to 4e-6, in a fifth of the time that SciPy's erf takes.
_LOGIT = (2.27979106e-06, -6.1866994e-05, -0.000246184379, 0.0729319171, 1.5956581)
#: Elementwise work goes through so many numbers at a time, which then stay in the core's cache.
_BLOCK = 1 << 15


class Affine(NamedTuple):
    weights: Array
    bias: Array

    def __call__(self, rows: Array) -> Array:
        result = rows @ self.weights.T
        result += self.bias
        return result


class WhisperEncoder:
    """The first `depth` layers. Unlike the original, it does not pad speech to 30 seconds."""

    wants_threads = True

    def __init__(self, checkpoint: Checkpoint, depth: int) -> None:
        tensor = checkpoint.tensors(depth, "conv1.weight")
        n_heads = checkpoint.architecture().n_heads
        self._first, self._second = _affine(tensor, "conv1"), _affine(tensor, "conv2")
        self._filters = mel_filters(self._first.weights.shape[1] // 3, "whisper")
        self._positions = tensor("embed_positions.weight")
        self._layers = [_Layer(tensor, f"layers.{index}", n_heads) for index in range(depth)]

    def average(self, samples: Array, weigh: Callable[[int], Array]) -> tuple[Array, float]:
        """The mean state before the first layer and after each, and the weight of all frames.

        `weigh` gives the weights of so many frames.
        """
        bands = _log_mel(samples, self._filters)
        state = gelu(self._first(_with_neighbours(bands, step=1)))
        state = gelu(self._second(_with_neighbours(state, step=2)))
        state += self._positions[: len(state)]
        weights = weigh(len(state))
        totals = [weights @ state]
        for layer in self._layers:
            state += layer.attend(state)
            units = layer.units(state)
            if layer is self._layers[-1]:  # what remains is linear, so the mean can come first
                mean = weights @ units / weights.sum()
                totals.append(weights @ state + weights.sum() * layer.contract(mean))
            else:
                state += layer.contract(units)
                totals.append(weights @ state)
        return np.array(totals) / weights.sum(), weights.sum()


class _Layer:
    def __init__(self, tensor: Tensors, name: str, n_heads: int) -> None:
        query, value = (_affine(tensor, f"{name}.self_attn.{part}_proj") for part in "qv")
        key = tensor(f"{name}.self_attn.k_proj.weight")
        scale = (len(key) // n_heads) ** -0.5
        together = Affine(
            np.vstack([query.weights * scale, key, value.weights]),
            np.hstack([query.bias * scale, np.zeros_like(query.bias), value.bias]),
        )
        self.n_heads = n_heads
        self.project = _after_norm(tensor, f"{name}.self_attn_layer_norm", together)
        self.merge = _affine(tensor, f"{name}.self_attn.out_proj")
        self.expand = _after_norm(
            tensor, f"{name}.final_layer_norm", _affine(tensor, f"{name}.fc1")
        )
        self.contract = _affine(tensor, f"{name}.fc2")

    def attend(self, state: Array) -> Array:
        projected = self.project(_standardize(state)).reshape(len(state), 3, self.n_heads, -1)
        query, key, value = projected.transpose(1, 2, 0, 3)
        # With a query in each column, the softmax's reductions add whole rows, which is quick.
        scores = key @ query.mT
        scores -= scores.max(axis=1, keepdims=True)
        # Below this, the weights or their products would be subnormal numbers, which are slow.
        np.exp(scores.clip(-50, 0, out=scores), out=scores)
        heads = scores.mT @ value / scores.sum(axis=1)[..., None]
        return self.merge(heads.transpose(1, 0, 2).reshape(state.shape))

    def units(self, state: Array) -> Array:
        return gelu(self.expand(_standardize(state)))


def _log_mel(samples: Array, filters: Array) -> Array:
    """Whisper's input, of shape (n_frames, n_bands)."""
    frames = windows(np.pad(samples, _WINDOW // 2, "reflect"), _WINDOW)[::_HOP][:-1]
    spectrum = fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))
    power = spectrum.real**2 + spectrum.imag**2
    level = np.log10(np.maximum(power @ filters, 1e-10))
    return np.maximum(level, level.max() - 8) / 4 + 1


def gelu(values: Array) -> Array:
    """x times the normal distribution function at x, in place."""
    flat = values.reshape(-1)
    for start in range(0, len(flat), _BLOCK):
        x = flat[start : start + _BLOCK]
        bounded = x.clip(-6, 6)
        square = np.square(bounded)
        odds = square * -_LOGIT[0]
        for coefficient in _LOGIT[1:-1]:
            odds -= coefficient
            odds *= square
        odds -= _LOGIT[-1]
        odds *= bounded
        np.exp(odds, out=odds)
        odds += 1
        x /= odds
    return values


def _with_neighbours(frames: Array, step: int) -> Array:
    """Every `step`-th frame in one row with its two neighbours."""
    padded = np.pad(frames, ((1, 1), (0, 0)))
    return np.hstack([padded[:-2:step], padded[1:-1:step], padded[2::step]])


def _standardize(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.vecdot(centred, centred)[:, None] / rows.shape[1] + 1e-5)
    return centred


def _affine(tensor: Tensors, name: str) -> Affine:
    """A linear layer, or a convolution as one that takes `_with_neighbours`."""
    weights = np.moveaxis(tensor(f"{name}.weight"), 1, -1)
    return Affine(weights.reshape(len(weights), -1), tensor(f"{name}.bias"))


def _after_norm(tensor: Tensors, name: str, layer: Affine) -> Affine:
    """The layer, with the gain and the bias of the normalisation before it folded in."""
    return Affine(layer.weights * tensor(f"{name}.weight"), layer(tensor(f"{name}.bias")))
