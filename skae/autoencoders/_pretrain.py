"""Greedy layer-wise training, and the joining of its autoencoders into one network."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
from sklearn.base import BaseEstimator

from skae._network.layers import Layer, output_of
from skae._network.objectives import Penalty
from skae._network.scaling import Scaler
from skae._solver.column_scales import fit_scaler
from skae._solver.problem import History
from skae._solver.rows import Rows
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import as_list, check_number, per_layer
from skae._utils.typing import Array
from skae.autoencoders._sparse import SparseAutoencoder, check_parameters, encoder_penalty, train

#: Parameters of a stack that take one value, or one for each layer.
LAYER_OPTIONS = (
    "sparsity_proportion",
    "sparsity_weight",
    "alpha",
    "activation",
    "decoder_activation",
    "scaling",
    "noise",
    "noise_type",
    "tied_weights",
    "max_iter",
)


def plan_layers(stack: BaseEstimator, seed: int) -> list[SparseAutoencoder]:
    """An unfitted autoencoder, with checked parameters, for each layer that `stack` asks for."""
    sizes = as_list(stack.hidden_layer_sizes)
    for size in sizes:
        check_number("Each of hidden_layer_sizes", size, 1, integer=True)
    options = {name: per_layer(name, getattr(stack, name), len(sizes)) for name in LAYER_OPTIONS}
    plans = []
    for index, layer_seed in enumerate(draw_seeds(seed, len(sizes))):
        own = {name: values[index] for name, values in options.items()}
        own |= {"tol": stack.tol, "random_state": layer_seed, "verbose": stack.verbose}
        plans.append(SparseAutoencoder(sizes[index], **own))
        check_parameters(plans[-1])
    return plans


def stack_options(autoencoders: Sequence[SparseAutoencoder]) -> dict[str, tuple]:
    """The parameters of the stack that has these layers."""
    options = {name: tuple(getattr(x, name) for x in autoencoders) for name in LAYER_OPTIONS}
    return {"hidden_layer_sizes": tuple(len(x.components_) for x in autoencoders), **options}


def pretrain(
    autoencoders: list[SparseAutoencoder],
    rows: Rows,
    validation: Rows | None,
    row_digests: Array,
    scaler: Scaler,
) -> list[SparseAutoencoder]:
    """Fit each on the codes of the one before. The first is given its `scaler` and its digests."""
    for index, layer in enumerate(autoencoders):
        if index:
            encode = partial(output_of, autoencoders[index - 1].network_[:1])
            rows = rows.through(encode).prepared(np.float64)
            validation = validation and validation.through(encode)
            scaler = fit_scaler(rows, layer.scaling, layer.decoder_activation)
        layer.scaler_, layer.scaling_, layer.n_features_in_ = scaler, layer.scaling, rows.width
        layer.row_digests_ = row_digests[:0] if index else row_digests
        scale = scaler.transform
        rows, validation = rows.through(scale), validation and validation.through(scale)
        train(layer, rows, validation, f"Layer {index + 1}")
    return autoencoders


def encoder_penalties(
    plans: Sequence[SparseAutoencoder], encoders: Sequence[Layer], variance: float = 1.0
) -> list[Penalty]:
    """One for each encoder. A bottleneck pays none, and neither does a layer without a plan."""
    return [
        encoder_penalty(plan, variance) if plan and layer.activation != "linear" else Penalty()
        for layer, plan in zip_longest(encoders, plans[: len(encoders)])
    ]


def join(autoencoders: Sequence[SparseAutoencoder]) -> tuple[list[Layer], list[Layer]]:
    """Chain the encoders and the decoders, with all scaling but the first's in their weights."""
    encoders: list[Layer] = []
    decoders: list[Layer] = []
    for index, autoencoder in enumerate(autoencoders):
        encoder, decoder = autoencoder.network_
        encoders.append(autoencoder.scaler_.fold_into(encoder) if index else encoder)
        for deeper in autoencoders[index + 1 : index + 2]:
            decoder = deeper.scaler_.inverse().fold_into(decoder)
        decoders.insert(0, decoder)
    return encoders, decoders


def histories(autoencoders: Sequence[SparseAutoencoder]) -> dict[str, History]:
    return {
        f"layer {number}": autoencoder.loss_history_
        for number, autoencoder in enumerate(autoencoders, 1)
        if autoencoder.loss_history_
    }
