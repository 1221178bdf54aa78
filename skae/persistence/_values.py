"""How a file holds the values that JSON lacks: each is taken apart into simpler ones."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import scipy.stats
from sklearn.utils import Bunch

from skae._utils.typing import Array
from skae.persistence._trees import build_tree


class Kind(NamedTuple):
    matches: Callable[[Any], bool]
    take_apart: Callable[[Any], list[Any]]
    put_together: Callable[..., object]


def _exactly(*classes: type) -> Callable[[object], bool]:
    return lambda value: type(value) in classes


def _pairs(mapping: dict[object, object]) -> list[object]:
    return [*map(list, mapping.items())]


def _object_array(shape: list[int], items: list[object]) -> object:
    return np.fromiter(items, dtype=object).reshape(shape)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _is_distribution(value: Any) -> bool:
    family = getattr(value, "dist", None)
    return isinstance(family, _FAMILIES) and type(family) is type(
        getattr(scipy.stats, family.name, None)
    )


def _distribution(name: str, arguments: tuple[float, ...], options: dict[str, float]) -> object:
    if not isinstance(family := getattr(scipy.stats, name), _FAMILIES):
        raise ValueError(f"{name} is no distribution")
    return family(*arguments, **options)


def _sparse(name: str, shape: tuple[int, ...], *arrays: Array) -> object:
    matrix = _SPARSE[name](arrays, shape)
    matrix.check_format()  # compiled code follows its indices without checking them
    return matrix


def _loss_parts(loss: object) -> list[object]:
    """The module and name of a compiled loss, and the numbers that it was made from, if any."""
    numbers = [part for part in loss.__reduce__()[1] if isinstance(part, float)]
    return [type(loss).__module__, type(loss).__name__, *numbers]


def _loss(module: str, name: str, *numbers: float) -> object:
    cls = getattr(import_module(module), name) if module in _WITH_LOSSES else None
    if not (isinstance(cls, type) and cls.__module__ == module):
        raise ValueError(f"{module}.{name} is no loss")
    return cls(*numbers)


def _neighbour_metric(value: Any) -> str | None:
    """The metric of an unweighted `KDTree` or `BallTree`, if it is one without parameters."""
    if not _is_compiled(value, "KDTree", "BallTree") or value.sample_weight is not None:
        return None
    names = (type(part).__name__ for part in value.__getstate__())
    return next((_METRICS[name] for name in names if name in _METRICS), None)


def _neighbours(name: str, rows: Array, metric: str) -> object:
    """An index of rows is built anew, so that it cannot point outside them."""
    from sklearn.neighbors import BallTree, KDTree

    return {"KDTree": KDTree, "BallTree": BallTree}[name](rows, metric=metric)


def _is_compiled(value: object, *names: str) -> bool:
    return type(value).__module__.startswith("sklearn.") and type(value).__name__ in names


_METRICS = {f"{name.title()}Distance64": name for name in ("euclidean", "manhattan", "chebyshev")}
_SPARSE = {x: getattr(scipy.sparse, x) for x in "csc_array csc_matrix csr_array csr_matrix".split()}
#: Where the compiled losses of scikit-learn's boosted and linear models are.
_WITH_LOSSES = ("sklearn._loss._loss", "sklearn.linear_model._sgd_fast")
_FAMILIES = (scipy.stats.rv_continuous, scipy.stats.rv_discrete)

#: The names are part of the format. A value is of the first kind that matches it.
KINDS = {
    "float": Kind(_exactly(float), lambda x: [str(x)], float),  # NaN and the infinities
    "tuple": Kind(_exactly(tuple), list, lambda *items: items),
    "set": Kind(_exactly(set), list, lambda *items: set(items)),
    "dict": Kind(_exactly(dict), _pairs, lambda *pairs: dict(pairs)),
    "ordered dict": Kind(_exactly(OrderedDict), _pairs, lambda *pairs: OrderedDict(pairs)),
    "default dict": Kind(
        _exactly(defaultdict), lambda x: [x.default_factory, dict(x)], defaultdict
    ),
    "bytes": Kind(_exactly(bytes), lambda x: [x.hex()], bytes.fromhex),
    "bunch": Kind(_exactly(Bunch), lambda x: [dict(x)], lambda items: Bunch(**items)),
    "range": Kind(_exactly(range), lambda x: [x.start, x.stop, x.step], range),
    "slice": Kind(_exactly(slice), lambda x: [x.start, x.stop, x.step], slice),
    "path": Kind(lambda x: isinstance(x, PurePath), lambda x: [x.as_posix()], Path),
    "scalar": Kind(lambda x: isinstance(x, np.generic), lambda x: [np.array(x)], lambda x: x[()]),
    "objects": Kind(
        lambda x: type(x) is np.ndarray, lambda x: [list(x.shape), list(x.flat)], _object_array
    ),
    "masked": Kind(
        np.ma.isMaskedArray, lambda x: [x.data, np.ma.getmaskarray(x)], np.ma.MaskedArray
    ),
    "dtype": Kind(lambda x: isinstance(x, np.dtype), lambda x: [np.empty(0, x)], lambda x: x.dtype),
    "sparse": Kind(
        _exactly(*_SPARSE.values()),
        lambda x: [type(x).__name__, x.shape, x.data, x.indices, x.indptr],
        _sparse,
    ),
    # The ways in which pandas gives a choice of columns: their names, or a mask.
    "index": Kind(
        _exactly(pd.Index, pd.RangeIndex),
        lambda x: [x.to_numpy(), str(x.dtype), x.name],
        lambda values, dtype, name: pd.Index(values, dtype=dtype, name=name),
    ),
    "series": Kind(
        lambda x: type(x) is pd.Series and x.dtype != "category",
        lambda x: [x.to_numpy(), x.index, str(x.dtype), x.name],
        pd.Series,
    ),
    "strings": Kind(
        _exactly(pd.arrays.StringArray, pd.arrays.ArrowStringArray),
        lambda x: [x.to_numpy(), str(x.dtype)],
        pd.array,
    ),
    "random state": Kind(
        _exactly(np.random.RandomState), lambda x: [x.get_state(legacy=False)], _random_state
    ),
    "distribution": Kind(_is_distribution, lambda x: [x.dist.name, x.args, x.kwds], _distribution),
    "loss": Kind(lambda x: type(x).__module__ in _WITH_LOSSES, _loss_parts, _loss),
    "tree": Kind(lambda x: _is_compiled(x, "Tree"), lambda x: list(x.__reduce__()[1:]), build_tree),
    "neighbours": Kind(
        lambda x: _neighbour_metric(x) is not None,
        lambda x: [type(x).__name__, x.get_arrays()[0], _neighbour_metric(x)],
        _neighbours,
    ),
}
