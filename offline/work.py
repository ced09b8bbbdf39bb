"""Long jobs: all cores, and progress."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Progress = Callable[[str, int, int], None]  # step, done, total
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def no_progress(step: str, done: int, total: int) -> None:
    """For callers who do not want to know."""


def in_parallel(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    step: str = "",
    progress: Progress = no_progress,
) -> Iterator[_Result]:
    """Results in order, only a few ahead of the reader. The kernels release the GIL."""
    if not items:
        return
    progress(step, 0, len(items))
    if len(items) == 1:  # a one-pair command should not pay for the imports below
        result = work(items[0])
        progress(step, 1, 1)
        yield result
        return
    from joblib import cpu_count
    from threadpoolctl import ThreadpoolController

    workers, waiting = cpu_count(), iter(items)
    with ThreadpoolController().limit(limits=1), ThreadPoolExecutor(workers) as pool:
        running = [pool.submit(work, item) for item in islice(waiting, 2 * workers)]
        for done in range(1, len(items) + 1):
            result = running.pop(0).result()
            running += [pool.submit(work, item) for item in islice(waiting, 1)]
            progress(step, done, len(items))
            yield result
