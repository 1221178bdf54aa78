"""Reads what skops wrote: all of format 1, and the rare values of format 2.

It takes seconds to import, and no later format needs it.
"""

from collections.abc import Sequence
from typing import Any

import skops.io

from skae.persistence._names import UntrustedError

#: What format 2 could hold, besides what skops itself trusts.
_TRUSTED = [
    *(f"numpy.{name}" for name in "clip dtype max mean median min nan_to_num std sum".split()),
    *(
        f"scipy.sparse._{form}.{form}_{kind}"
        for form in ("csr", "csc")
        for kind in ("array", "matrix")
    ),
    *(f"builtins.{name}" for name in ("object", "max", "min")),
]


def load_skops(content: bytes, trusted: Sequence[str] = _TRUSTED) -> Any:
    if foreign := set(skops.io.get_untrusted_types(data=content)) - set(trusted):
        raise UntrustedError(*sorted(foreign))
    return skops.io.loads(content, trusted=list(trusted))
