"""How many threads the BLAS libraries may use."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it can be found)
from threadpoolctl import ThreadpoolController

_SMALL = 1 << 21


def blas_threads(shape: tuple[int, ...] = (0, 0)) -> AbstractContextManager[object]:
    """The right limits for work on data of this shape.

    Small data gets one thread. It gains little from more, and rounding then does not depend on
    their number, so a seed gives one model whatever `n_jobs` is. For large data only SciPy's own
    pool is held to one thread, or it would spin on the cores that NumPy's products need.
    """
    every_pool, scipys_pool = _pools()
    return (every_pool if shape[0] * shape[1] <= _SMALL else scipys_pool).limit(limits=1)


@cache
def _pools() -> tuple[ThreadpoolController, ThreadpoolController]:
    pools = ThreadpoolController().select(user_api="blas")
    # SciPy's wheels keep their BLAS in these folders. Elsewhere it shares NumPy's.
    files = [pool["filepath"] for pool in pools.info()]
    own = [file for file in files if "scipy.libs" in file or "scipy/.dylibs" in file]
    return pools, pools.select(filepath=own)
