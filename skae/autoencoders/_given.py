"""Layers that were trained before `fit`, and the parameters that they leave without effect."""

import inspect
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
from sklearn.base import BaseEstimator

from skae.autoencoders._base import BaseAutoencoder
from skae.autoencoders._pretrain import stack_options
from skae.autoencoders._sparse import SparseAutoencoder, encoder_penalty


def copy_pretrained(model: BaseEstimator) -> tuple[BaseAutoencoder, list[SparseAutoencoder]]:
    """A checked copy of the parameter `pretrained`, and its sparse autoencoders."""
    stack = getattr(model.pretrained, "estimator", model.pretrained)  # a FrozenEstimator's
    if not (isinstance(stack, BaseAutoencoder) and stack.__sklearn_is_fitted__()):
        raise ValueError(
            "pretrained must be a fitted SparseAutoencoder or StackedAutoencoder; in a "
            f"parameter grid, wrap it in FrozenEstimator. Got {stack!r}."
        )
    if stack.n_features_in_ != model.n_features_in_:
        raise ValueError(
            f"pretrained was fitted on {stack.n_features_in_} features, "
            f"but X has {model.n_features_in_}."
        )
    names = [getattr(x, "feature_names_in_", None) for x in (stack, model)]
    if names[0] is not None and names[1] is not None and list(names[0]) != list(names[1]):
        raise ValueError("pretrained was fitted on other columns than X's, or in another order.")

    stack = deepcopy(stack)
    autoencoders = getattr(stack, "autoencoders_", [stack])
    defaults = inspect.signature(type(model)).parameters
    sizes = tuple(layer.n_units for layer in stack.network_[: stack.n_encoders_])
    overridden = {
        name: values
        for name, values in (stack_options(autoencoders) | {"hidden_layer_sizes": sizes}).items()
        if name not in ("noise", "noise_type", "max_iter")  # these also rule what follows
        and not np.array_equal(getattr(model, name), defaults[name].default)
    }
    if name := _first_changed(model, overridden):
        raise ValueError(
            f"{name}={getattr(model, name)!r} would have no effect, since pretrained has "
            f"{overridden[name]}. Set it on the pretrained model, or give fit the unlabelled rows "
            "as X_unlabelled instead."
        )
    for autoencoder in autoencoders:  # "auto" becomes the weight that it has beside labels
        autoencoder.sparsity_weight = encoder_penalty(autoencoder).sparsity_weight
    return stack, autoencoders


def check_unchanged(model: BaseEstimator) -> None:
    """Refuse a warm start with parameters that only pretraining could have obeyed."""
    hidden = model.network_[:-1]
    if model.pretrained is not None:
        weights = [x.components_ for x in copy_pretrained(model)[1]]
        before = [x.components_ for x in model.autoencoders_]
        if len(weights) != len(before) or not all(map(np.array_equal, weights, before)):
            raise ValueError("With warm_start=True, pretrained must stay as it was fitted.")
        return
    fitted: dict[str, Sequence] = {
        "hidden_layer_sizes": [len(layer.bias) for layer in hidden],
        "activation": [layer.activation for layer in hidden],
        "scaling": [model.scaling_] * (len(hidden) or 1),
    }
    if any(layer.n_active for layer in hidden) and model.autoencoders_:
        fitted["sparsity_proportion"] = [x.sparsity_proportion for x in model.autoencoders_]
    if model.autoencoders_:
        options = stack_options(model.autoencoders_)
        fitted |= {
            name: options[name]
            for name in ("scaling", "decoder_activation", "tied_weights", "alpha", "max_iter")
        }
    if name := _first_changed(model, fitted):
        raise ValueError(
            f"With warm_start=True, fit only fine-tunes, so {name} must stay as it was fitted: "
            f"{tuple(fitted[name])}."
        )


def _first_changed(model: BaseEstimator, fitted: Mapping[str, Sequence]) -> str | None:
    for name, values in fitted.items():
        given = np.array(getattr(model, name), dtype=object)
        repeats = 1 if given.ndim or name == "hidden_layer_sizes" else len(values)
        if given.ravel().tolist() * repeats != list(values):
            return name
    return None
