"""How kernels are compiled.

A kernel may call only kernels in its own file: the disk cache does not notice edits elsewhere.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but "no NaNs" and "no infinities": a damaged model must not become
# undefined behaviour.
_FASTMATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_compile = partial(numba.njit, nogil=True, fastmath=_FASTMATH, error_model="numpy")


def kernel(function: _Function) -> _Function:
    """Compile with numba: cached on disk, free of the GIL, and without bounds checks."""
    try:
        return cast(_Function, _compile(cache=True)(function))
    except RuntimeError:  # nowhere is writable, so it is compiled at each start
        return cast(_Function, _compile()(function))
