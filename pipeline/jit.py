"""How kernels are compiled, and how they are loaded again without waking numba's compiler.

A kernel may call only kernels in its own file: the disk cache does not notice edits elsewhere.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but "no NaNs" and "no infinities": a damaged model must not become
# undefined behaviour.
_FASTMATH = {"contract", "reassoc", "arcp", "nsz", "afn"}

if "scipy.linalg" not in sys.modules:
    # This module loads SciPy's linear algebra if it can (12 MB, 0.1 s), and no kernel uses it.
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        import numba.np.arraymath
    finally:
        del sys.modules["scipy.linalg"]


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache sets up the whole compiler first; machine code needs only the runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: _Function) -> _Function:
    """Compile with numba: cached on disk, free of the GIL, and without bounds checks."""
    compiled = numba.njit(nogil=True, fastmath=_FASTMATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # nowhere is writable, so it is compiled at each start
        compiled._cache = _LeanCache(function)
    return cast(_Function, compiled)
