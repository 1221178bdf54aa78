"""Whisper's encoder in NumPy.

Nearly all of its time goes into matrix products, which are slow for the few frames of one short
clip. So the frames of many pieces of speech are stacked, and go through each product together.
Only attention looks across frames, and it takes each piece by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.mel import mel_filters
from skae.audio._io.load import RATE
from skae.audio._pretrained.checkpoint import Checkpoint, Tensors
from skae.audio._pretrained.piece import Piece

_WINDOW, _HOP = 400, 160
#: The normal distribution function's logit is x times this polynomial in x², fitted up to x = 6.
#: That makes GELU right to 4e-6, in a fifth of the time that SciPy's erf takes.
_LOGIT = (2.27979106e-06, -6.1866994e-05, -0.000246184379, 0.0729319171, 1.5956581)
#: Elementwise work goes through so many numbers at a time, which then stay in the core's cache.
_BLOCK = 1 << 15
#: The numbers of rows that BLAS libraries multiply as one tile, or multiples of them.
_TILES = (8, 12, 16, 48)


@dataclass(frozen=True)
class Affine:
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
        tensor, n_heads = Tensors(checkpoint, "conv1.weight"), checkpoint.architecture().n_heads
        self._first, self._second = _affine(tensor, "conv1"), _affine(tensor, "conv2")
        self._positions = tensor("embed_positions.weight")
        self._layers = [_Layer(tensor, f"layers.{index}", n_heads) for index in range(depth)]
        layer = self._layers[0]
        products = self._second, layer.project, layer.merge, layer.expand, layer.contract
        self._tile = next((n for n in _TILES if all(_is_tiled(x, n) for x in products)), None)

    @property
    def takes_packs(self) -> bool:
        """Whether a piece's result is the same, to the last bit, beside any other pieces."""
        return self._tile is not None

    def average(self, pieces: Sequence[Piece]) -> list[tuple[Array, float]]:
        """Each piece's mean state before the first layer and after each, and its frames' weight."""
        state, spans = self._start([piece.samples for piece in pieces])
        weights = [x.weights(len(state[span])) for x, span in zip(pieces, spans, strict=True)]

        def averages(frames: Array) -> list[Array]:
            return [x @ frames[span] / x.sum() for x, span in zip(weights, spans, strict=True)]

        found = [averages(state)]
        for layer in self._layers:
            state += layer.attend(state, spans)
            units = layer.units(state)
            if layer is self._layers[-1]:  # what remains is linear, so the average can come first
                pairs = zip(averages(state), averages(units), strict=True)
                found.append([before + layer.contract(active) for before, active in pairs])
            else:
                state += layer.contract(units)
                found.append(averages(state))
        return [(np.array(means), x.sum()) for x, *means in zip(weights, *found, strict=True)]

    def _start(self, pieces: Sequence[Array]) -> tuple[Array, list[slice]]:
        """The stacked frames that enter the first layer, and which of them are each piece's."""
        spans, n_rows = [], 0
        for piece in pieces:
            n_frames = (len(piece) // _HOP + 1) // 2
            spans.append(slice(n_rows, n_rows + n_frames))
            n_rows += n_frames + -n_frames % (self._tile or 1)
        stacked = np.zeros((n_rows, self._second.weights.shape[1]), np.float32)
        for piece, span in zip(pieces, spans, strict=True):
            bands = _log_mel(piece, self._first.weights.shape[1] // 3)
            stacked[span] = _windows(gelu(self._first(_windows(bands, step=1))), step=2)
        state = gelu(self._second(stacked))
        for span in spans:
            state[span] += self._positions[: span.stop - span.start]
        return state, spans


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

    def attend(self, state: Array, spans: Sequence[slice]) -> Array:
        projected = self.project(_standardize(state)).reshape(len(state), 3, self.n_heads, -1)
        heads = np.zeros_like(projected[:, 0])
        for span in spans:
            query, key, value = projected[span].transpose(1, 2, 0, 3)
            # With a query in each column, the softmax's reductions add whole rows, which is quick.
            scores = key @ query.mT
            scores -= scores.max(axis=1, keepdims=True)
            # Below this, the weights or their products would be subnormal numbers, which are slow.
            np.exp(scores.clip(-50, 0, out=scores), out=scores)
            mixed = scores.mT @ value
            np.divide(mixed, scores.sum(axis=1)[..., None], out=heads[span].transpose(1, 0, 2))
        return self.merge(heads.reshape(state.shape))

    def units(self, state: Array) -> Array:
        return gelu(self.expand(_standardize(state)))


def _log_mel(samples: Array, n_bands: int) -> Array:
    """Whisper's input, of shape (n_frames, n_bands)."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2, "reflect"), _WINDOW)[::_HOP][:-1]
    spectrum = fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))
    power = spectrum.real**2 + spectrum.imag**2
    filters = mel_filters(n_bands, _WINDOW, 0, RATE / 2, slaney=True)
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


def _windows(frames: Array, step: int) -> Array:
    """Every `step`-th frame in one row with its two neighbours."""
    padded = np.pad(frames, ((1, 1), (0, 0)))
    return np.hstack([padded[:-2:step], padded[1:-1:step], padded[2::step]])


def _standardize(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.vecdot(centred, centred)[:, None] / rows.shape[1] + 1e-5)
    return centred


def _is_tiled(product: Affine, tile: int) -> bool:
    """Whether whole tiles of rows give the same bits wherever they stand in the product.

    BLAS rounds a row according to its place in a tile. So each piece is padded to whole tiles,
    or else its features, and the model that a seed gives, would depend on its neighbours.
    """
    rows = np.random.default_rng(0).random((6 * tile, product.weights.shape[1]), np.float32)
    whole, parts = product(rows), np.split(rows, [tile, 3 * tile])
    return np.array_equal(whole, np.vstack([product(part) for part in parts]))


def _affine(tensor: Tensors, name: str) -> Affine:
    """A linear layer, or a convolution as one that takes `_windows`."""
    weights = np.moveaxis(tensor(f"{name}.weight"), 1, -1)
    return Affine(weights.reshape(len(weights), -1), tensor(f"{name}.bias"))


def _after_norm(tensor: Tensors, name: str, layer: Affine) -> Affine:
    """The layer, with the gain and the bias of the normalisation before it folded in."""
    return Affine(layer.weights * tensor(f"{name}.weight"), layer(tensor(f"{name}.bias")))
