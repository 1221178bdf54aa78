"""How a class says what a model file holds of it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

#: An object's parameters and fitted attributes, by name.
State: TypeAlias = dict[str, Any]
Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class Declaration:
    """The stored state of one class: its constructor's parameters, and the attributes `fitted`."""

    cls: type
    name: str
    fitted: Sequence[str]
    added: Mapping[str, Any]
    convert: Callable[[State], None] | None

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.cls).parameters)

    def upgrade(self, state: State) -> None:
        """Turn the state that an older format held into today's, in place."""
        is_fitted = any(name.endswith("_") for name in state)
        for name, value in self.added.items():
            if is_fitted or name not in self.fitted:
                state.setdefault(name, deepcopy(value))
        if self.convert:
            self.convert(state)


#: The declarations of the classes imported so far, by their names in a file.
DECLARATIONS: dict[str, Declaration] = {}


def stored(
    name: str,
    *,
    fitted: Sequence[str] = (),
    added: Mapping[str, Any] | None = None,
    convert: Callable[[State], None] | None = None,
) -> Callable[[Class], Class]:
    """Let model files hold the decorated estimator or dataclass.

    Parameters
    ----------
    name : str
        Its name in a file, which never changes. That of a public class is how users import it,
        such as ``"skae.audio.LogMelPatch"``. Any other class has a bare name, and must be imported
        along with the public class that holds it.
    fitted : sequence of str
        The attributes that `fit` always sets. Those that scikit-learn sets, such as
        `n_features_in_`, go without saying. Other private attributes are not stored.
    added : dict, optional
        For each parameter or fitted attribute that an older format lacks, the value with which
        such a model behaves as it did.
    convert : callable, optional
        For what `added` cannot say. It is next given the state of any older format, and changes
        what it finds there in place. The objects in the state are already today's.
    """

    def declare(cls: Class) -> Class:
        DECLARATIONS[name] = Declaration(cls, name, fitted, added or {}, convert)
        return cls

    return declare
