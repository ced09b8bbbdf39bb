"""Make glibc return memory that the service has freed.

Measured on x86-64 after a page of thumbnails, six 12-megapixel uploads and live views, the service
holds 276 MB with both calls, 290 without the first, 281 without the second and 307 with neither.
"""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """Have all threads allocate from one heap. Call it before any thread starts."""
    if _GLIBC:  # by default each thread hoards what it frees
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return freed memory to the system, after work that needed much of it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
