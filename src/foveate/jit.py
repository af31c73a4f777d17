"""The one way in which hot loops are compiled. Only modules with kernels import this, and so numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile `function` on its first call, and keep the machine code on disk for later runs."""
    compiled: Callable[_P, _R] = numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")(
        function
    )
    return compiled
