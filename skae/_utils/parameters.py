"""Checks of users' parameters, with messages that name the parameter."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_number(
    name: str,
    value: object,
    low: float,
    high: float = math.inf,
    *,
    integer: bool = False,
    strict: bool = False,
) -> None:
    """Require a finite number in a range. Unlike `check_scalar`, refuse NaN and booleans."""
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = float(value)  # type: ignore[arg-type]
        if math.isfinite(number) and (low < number < high if strict else low <= number <= high):
            return
    if high == math.inf:
        bounds = f"above {low}" if strict else f"of at least {low}"
    else:
        bounds = f"{'strictly ' if strict else ''}between {low} and {high}"
    kind = "an integer" if integer else "a number"
    raise ValueError(f"{name} must be {kind} {bounds}; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def as_list(values: object) -> list[Any]:
    """The values of a parameter that takes one or several, each with the type that it was given."""
    return list(np.ravel(np.array(values, dtype=object)))


def per_layer(name: str, value: object, n_layers: int) -> list[Any]:
    """Expand a scalar to one value a layer, or check a sequence's length."""
    if not isinstance(value, list | tuple | np.ndarray):
        return [value] * n_layers
    if len(value) != n_layers:
        raise ValueError(
            f"{name} has {len(value)} values for {n_layers} hidden layers; "
            "give one value, or one for each layer."
        )
    return list(value)
