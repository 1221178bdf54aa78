"""scikit-learn's decision trees, whose stored form gained categorical splits in version 1.10."""

from typing import Any

import numpy as np

from skae._utils.stored import State

#: What a fitted tree or ensemble has from then on, as it is when no column is categorical.
_WITHOUT_CATEGORIES = dict.fromkeys(
    ["is_categorical_", "_categorical_encoder", "_categorical_counts", "_preprocessor"]
)


def build_tree(shape: tuple[Any, ...], state: State) -> object:
    """Compiled code follows a tree's nodes without checking them, so they are checked here."""
    from sklearn.tree import DecisionTreeRegressor

    nodes = state["nodes"]
    is_inner = nodes["left_child"] != -1
    children = np.array([nodes["left_child"][is_inner], nodes["right_child"][is_inner]])
    features = nodes["feature"][is_inner]
    if not (
        0 < state["node_count"] == len(nodes)
        and np.all((np.flatnonzero(is_inner) < children) & (children < len(nodes)))
        and np.all((features >= 0) & (features < shape[0]))
    ):
        raise ValueError("a decision tree in it points outside itself")

    # A tree of one split gives the class, which has no public name, and what an older tree lacks.
    stump = DecisionTreeRegressor(random_state=0).fit(np.eye(2, shape[0]), [0, 1]).tree_
    cls, stump_shape, stump_state = stump.__reduce__()
    complete = stump_state["nodes"][np.where(is_inner, 0, 1)]
    # A newer tree has more than that, which says nothing unless a column is categorical.
    if any(np.any(counts > 0) for counts in shape[len(stump_shape) :]):
        raise ValueError(
            "a decision tree in it has categorical splits, which take scikit-learn 1.10 or later"
        )
    for field in set(nodes.dtype.names) & set(complete.dtype.names):
        complete[field] = nodes[field]
    tree = cls(*shape[: len(stump_shape)], *stump_shape[len(shape) :])
    tree.__setstate__(state | {"nodes": complete})
    return tree


def complete_tree_model(cls: type, state: State) -> State:
    """The state of a fitted model of trees, with what version 1.9 did not store."""
    has_trees = cls.__module__.startswith(("sklearn.tree.", "sklearn.ensemble."))
    return _WITHOUT_CATEGORIES | state if has_trees and "n_features_in_" in state else state
