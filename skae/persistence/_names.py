"""The classes and functions that a file may name. Nothing else is imported or built from one."""

import inspect
import sys
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import scipy.special
from sklearn.base import BaseEstimator

import skae
from skae._utils.stored import DECLARATIONS, Declaration

#: The parts of scikit-learn that hold nothing of a model, and may reach files or the network.
_NOT_MODELS = {"conftest", "datasets", "experimental", "externals", "tests", "utils"}
#: What models do hold from there.
_MODEL_UTILITIES = {"sklearn.utils._metadata_requests", "sklearn.utils._encode"}
#: Where the functions that models take are, such as `f_classif` and `log_loss`.
_WITH_FUNCTIONS = {"feature_selection", "metrics", "preprocessing"}
#: Compiled code follows the positions that this holds without checking them.
_UNSAFE = {"TreePredictor"}
#: What parameters name outside scikit-learn: types of columns, and functions of numbers.
_LIBRARY: dict[str, object] = {
    **{
        f"numpy.{name}": value
        for name, value in vars(np).items()
        if isinstance(value, np.ufunc) or (inspect.isclass(value) and issubclass(value, np.generic))
        if name == value.__name__  # aliases differ between systems
    },
    **{
        f"scipy.special.{name}": getattr(scipy.special, name)
        for name in scipy.special.__all__
        if name not in ("errstate", "seterr")
    },
    **{f"numpy.{x}": getattr(np, x) for x in "clip max mean median min nan_to_num std sum".split()},
    **{f"builtins.{x.__name__}": x for x in (bool, int, float, str, object, list, set, tuple)},
    "builtins.max": max,
    "builtins.min": min,
    "pandas.NA": pd.NA,
}


class UntrustedError(ValueError):
    """A model holds something that cannot be loaded safely."""

    def __init__(self, *names: str) -> None:
        super().__init__(f"it contains {', '.join(names)}, which skae does not trust")
        self.names = names


def declaration_of(cls: type) -> Declaration | None:
    return next((found for found in DECLARATIONS.values() if found.cls is cls), None)


def find_declaration(name: str) -> Declaration:
    """Import only the part of skae that has this class."""
    root, *path = name.split(".")
    found: object = skae
    for attribute in path[:2] if root == "skae" else ():
        found = getattr(found, attribute, None)  # which imports it, and so declares it
    if name not in DECLARATIONS:
        raise ValueError(f"it contains {name}, which this release of skae does not have")
    return DECLARATIONS[name]


def is_trusted(definition: object) -> bool:
    """Whether this is one of scikit-learn's classes or functions for models."""
    if not (inspect.isclass(definition) or inspect.isfunction(definition)):
        return False
    module, name = definition.__module__, definition.__qualname__
    if not _is_for_models(module) or not name.isidentifier() or name in _UNSAFE:
        return False
    if inspect.isfunction(definition):
        return module.split(".")[1] in _WITH_FUNCTIONS
    # These are written in Python, and so are all in their attributes.
    return issubclass(definition, BaseEstimator) or definition.__new__ is object.__new__


def public_name(definition: type) -> str:
    """The shortest path to a class or function, which outlasts scikit-learn's private modules."""
    name, package = definition.__name__, definition.__module__.split("._")[0]
    is_public = getattr(sys.modules[package], name, None) is definition
    return f"{package if is_public else definition.__module__}.{name}"


def library_name(value: object) -> str | None:
    return next((name for name, known in _LIBRARY.items() if known is value), None)


def full_name(value: Any) -> str:
    """That of a class or function, or else of the value's class, for a message."""
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"


def find_trusted(name: str) -> Any:
    if name in _LIBRARY:
        return _LIBRARY[name]
    module, _, attribute = name.rpartition(".")
    if _is_for_models(module) and is_trusted(found := getattr(import_module(module), attribute)):
        return found
    raise UntrustedError(name)


def _is_for_models(module: str) -> bool:
    root, *path = module.split(".")
    is_inside = root == "sklearn" and bool(path) and _NOT_MODELS.isdisjoint(path)
    return is_inside or module in _MODEL_UTILITIES
