"""A model as a tree of JSON, with its arrays beside it, and back.

A node is a JSON value, a list of nodes, or one of these objects:

- ``{"class": name, "id": n, "state": {attribute: node}}``, an object of skae's or scikit-learn's;
- ``{"same": n}``, the object with that id once more;
- ``{"name": name}``, a function or class itself, such as `f_classif` or `numpy.float64`;
- ``{"array": n}`` and ``{"other": n}``, which point into the lists of the `Document`;
- ``{"array": n, "widen": true}``, an array of float64 that is kept, without loss, in float32;
- ``{kind: [node]}``, a value of one of the `KINDS`.
"""

import inspect
import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from skae._utils.stored import Declaration, State
from skae._utils.typing import Array
from skae.persistence._names import (
    declaration_of,
    find_declaration,
    find_trusted,
    is_trusted,
    library_name,
    public_name,
)
from skae.persistence._trees import complete_tree_model
from skae.persistence._values import KINDS

Node: TypeAlias = Any

FORMAT_VERSION = 4
#: The attribute in which a loaded model keeps whom it has heard. It is no part of its state.
HEARD = "_skae_heard"

#: What scikit-learn may put on any estimator: in `fit`, `set_output` and `set_fit_request`.
_COMMON = {"n_features_in_", "feature_names_in_", "_sklearn_output_config", "_metadata_request"}


@dataclass
class Document:
    root: Node = None
    arrays: list[Array] = field(default_factory=list)
    #: The values that have no node of their own. Only files that skops helped to write hold any.
    others: list[object] = field(default_factory=list)
    #: What the objects held under `HEARD`.
    heard: list[Any] = field(default_factory=list)


def take_apart(model: object) -> Document:
    document = Document()
    # Each value is kept with its node, lest another object get its address.
    written: dict[int, tuple[object, Node]] = {}

    def node_of(value: Any) -> Node:
        cls = type(value)
        if value is None or cls in (bool, int, str) or (cls is float and math.isfinite(value)):
            return value
        if cls is list:
            return [node_of(item) for item in value]
        if id(value) in written:
            return written[id(value)][1]
        if cls in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            widen = {"widen": True} if _fits_float32(value) else {}
            written[id(value)] = value, {"array": len(document.arrays), **widen}
            document.arrays.append(value.astype(np.float32) if widen else value)
            return written[id(value)][1]
        if (declaration := declaration_of(cls)) or is_trusted(cls):
            written[id(value)] = value, {"same": (number := len(written))}
            state = _state_of(value, declaration)
            if heard := state.pop(HEARD, None):
                document.heard.append(heard)
            return {
                "class": declaration.name if declaration else public_name(cls),
                "id": number,
                "state": {name: node_of(item) for name, item in state.items()},
            }
        if is_trusted(value):
            return {"name": public_name(value)}
        if name := library_name(value):
            return {"name": name}
        for name, kind in KINDS.items():
            if kind.matches(value):
                return {name: node_of(kind.take_apart(value))}
        document.others.append(value)
        return {"other": len(document.others) - 1}

    document.root = node_of(model)
    return document


def put_together(document: Document, format_version: int) -> Any:
    objects: dict[int, object] = {}
    widened = cache(lambda number: document.arrays[number].astype(float))  # shared stays shared

    def value_of(node: Node) -> Any:
        match node:
            case list():
                return [value_of(item) for item in node]
            case {"class": str(name), "id": number, "state": nodes}:
                declaration = None if name.startswith("sklearn.") else find_declaration(name)
                cls = declaration.cls if declaration else find_trusted(name)
                built: object = object.__new__(cls)
                objects[number] = built  # already, since its parts may point back to it
                state = _without_memory({key: value_of(item) for key, item in nodes.items()})
                if declaration is None:
                    return _restore(built, state)
                if format_version < FORMAT_VERSION:
                    declaration.upgrade(state)
                vars(built).update(_checked(state, declaration))
                return built
            case {"same": number}:
                return objects[number]
            case {"name": name}:
                return find_trusted(name)
            case {"array": number, "widen": True}:
                return widened(number)
            case {"array": number}:
                return document.arrays[number]
            case {"other": number}:
                return document.others[number]
            case dict():
                ((kind, parts),) = node.items()
                return KINDS[kind].put_together(*value_of(parts))
        return node

    return value_of(document.root)


def _fits_float32(array: Array) -> bool:
    with np.errstate(over="ignore", under="ignore"):
        return array.dtype == np.float64 and np.array_equal(array, array.astype(np.float32))


def _state_of(value: object, declaration: Declaration | None) -> State:
    if declaration is None:
        return _without_memory(dict(value.__getstate__() or {}))  # type: ignore[call-overload]
    kept = {*_COMMON, *declaration.fitted, HEARD}
    return _without_memory(
        {name: item for name, item in vars(value).items() if name in kept or name[0] != "_"}
    )


def _without_memory(state: State) -> State:
    """Where to cache is for the machine that runs a model to say, not for its file."""
    return state | {"memory": None} if "memory" in state else state


def _restore(built: Any, state: State) -> object:
    """Fill in an object of scikit-learn's. Parameters newer than the file get their defaults."""
    if not isinstance(built, BaseEstimator):
        vars(built).update(state)
        return built
    state = complete_tree_model(type(built), state)
    parameters = inspect.signature(type(built)).parameters.values()
    built.__setstate__({x.name: x.default for x in parameters if x.default is not x.empty} | state)
    return built


def _checked(state: State, declaration: Declaration) -> State:
    """A state has all parameters, and all fitted attributes or none. Users' own notes may stay."""
    fitted = {name for name in state if name.endswith("_") or name.startswith("_")} - _COMMON
    if unknown := fitted - set(declaration.fitted):
        raise ValueError(f"its {declaration.name} has the unknown {', '.join(sorted(unknown))}")
    expected = [*declaration.parameters, *(declaration.fitted if fitted else ())]
    if missing := [name for name in expected if name not in state]:
        raise ValueError(f"its {declaration.name} lacks {', '.join(missing)}")
    return state
