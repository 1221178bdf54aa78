"""Greedy layer-wise training, and the joining of its autoencoders into one network."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator

from skae._network.layers import Layer, output_of
from skae._network.scaling import Scaler
from skae._solver.column_scales import fit_scaler
from skae._solver.problem import History
from skae._solver.rows import Rows
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_number, per_layer
from skae._utils.typing import Array
from skae.autoencoders._recipe import Recipe, reconstruction_loss
from skae.autoencoders._sparse import SparseAutoencoder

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


def make_recipes(stack: BaseEstimator, seed: int) -> list[Recipe]:
    """One recipe for each hidden layer that `stack` asks for."""
    sizes = np.ravel(np.array(stack.hidden_layer_sizes, dtype=object)).tolist()
    for size in sizes:
        check_number("Each of hidden_layer_sizes", size, 1, integer=True)
    options = {name: per_layer(name, getattr(stack, name), len(sizes)) for name in LAYER_OPTIONS}
    return [
        Recipe(
            sizes[index],
            **{name: values[index] for name, values in options.items()},
            tol=stack.tol,
            random_state=layer_seed,
            verbose=stack.verbose,
        )
        for index, layer_seed in enumerate(draw_seeds(seed, len(sizes)))
    ]


def stack_options(autoencoders: Sequence[SparseAutoencoder]) -> dict[str, tuple]:
    """The parameters of the stack that has these layers."""
    options = {name: tuple(getattr(x, name) for x in autoencoders) for name in LAYER_OPTIONS}
    return {"hidden_layer_sizes": tuple(len(x.components_) for x in autoencoders), **options}


def pretrain(
    recipes: Sequence[Recipe],
    rows: Rows,
    validation: Rows | None,
    row_digests: Array,
    scaler: Scaler | None = None,
) -> list[SparseAutoencoder]:
    """Fit each autoencoder on the codes of the one before. The first may be given its `scaler`."""
    autoencoders = []
    for number, recipe in enumerate(recipes, 1):
        rows = rows.prepared(np.float64) if rows.steps else rows
        scaler = scaler or fit_scaler(rows, recipe.scaling, recipe.decoder_activation)
        scale = scaler.transform
        rows, validation = rows.through(scale), validation and validation.through(scale)
        error = reconstruction_loss(recipe.scaling, scaler)
        (encoder, decoder), history = recipe.train(rows, validation, error, f"Layer {number}")
        encode = partial(output_of, [encoder])
        rows, validation = rows.through(encode), validation and validation.through(encode)
        autoencoder = SparseAutoencoder(**vars(recipe))
        autoencoders.append(autoencoder.adopt([encoder, decoder], scaler, history, row_digests))
        scaler, row_digests = None, row_digests[:0]
    return autoencoders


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
