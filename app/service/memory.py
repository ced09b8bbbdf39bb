"""Keep small a process that stays on a Pi for months."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before any thread starts."""
    if _GLIBC:  # by default each thread hoards what it frees
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return freed memory to the system, after work that needed much of it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
