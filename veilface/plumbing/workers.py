"""Runs one task over many items, on this machine's cores or on a Ray cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import TypeVar

import loky

from veilface.plumbing.cluster import Submit, on_ray
from veilface.plumbing.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = loky.cpu_count()  # within the process's affinity and its container's CPU quota
THREAD_CHUNK = 8
RAY_CHUNK = 64  # larger, because Ray loads the networks for each chunk

_callers: set[int] = set()  # the threads that are in side_by_side
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_callers.clear)


def _run_chunk(task: Callable[[Item], Result], chunk: Sequence[Item]) -> list[Result]:
    return [task(item) for item in chunk]


@contextmanager
def _on_threads(run_chunk: Callable) -> Iterator[tuple[Submit, int]]:
    with ThreadPoolExecutor(CORES) as pool:
        yield partial(pool.submit, run_chunk), CORES


def side_by_side(task: Callable[..., Result], *arguments: Iterable) -> list[Result]:
    """Like `map`, with the calls at once while there are cores to spare.

    Its threads end with the call, so a later fork is safe.
    """
    first, *others = zip(*arguments, strict=True)
    caller = threading.get_ident()
    _callers.add(caller)
    try:
        if 2 * len(_callers) > CORES:
            return list(starmap(task, [first, *others]))
        with ThreadPoolExecutor() as pool:
            started = [pool.submit(task, *call) for call in others]
            return [task(*first), *(future.result() for future in started)]
    finally:
        _callers.discard(caller)


@dataclass(frozen=True)
class Workers:
    """Threads on this machine or, given `ray_address`, the workers of a Ray cluster."""

    ray_address: str | None = None

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], description: str = ""
    ) -> Iterator[Result]:
        """Yields `task(item)` for each item, in order, with a progress bar if described.

        Few items are under way at once, so memory stays flat.

        Raises:
            VeilfaceError: The Ray cluster cannot be used.
        """
        if not items:
            return iter(())
        results = self._results(task, items)
        if not description:
            return results
        return iter(track(results, description, len(items)))

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        run_chunk = partial(_run_chunk, task)
        if self.ray_address:
            pool = on_ray(run_chunk, self.ray_address)
            chunk_size = RAY_CHUNK
        else:
            pool = _on_threads(run_chunk)
            chunk_size = THREAD_CHUNK
        pending = deque[Future]()
        with pool as (submit, cores):
            for start in range(0, len(items), chunk_size):
                pending.append(submit(items[start : start + chunk_size]))
                if len(pending) > 2 * cores:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()


LOCAL = Workers()
