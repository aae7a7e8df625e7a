"""Runs one task over many items, on this machine's cores or on a Ray cluster."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

from veilface.errors import VeilfaceError
from veilface.plumbing.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")
Submit = Callable[[Sequence[Any]], Future]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_callers: set[int] = set()  # the threads that are in side_by_side


def _run(task: Callable[[Item], Result], chunk: Sequence[Item]) -> list[Result]:
    return [task(item) for item in chunk]


def _run_in(folder: Path, task: Callable[[Item], Result], chunk: Sequence[Item]) -> list[Result]:
    """Relative paths then mean to a worker what they mean to the caller."""
    with chdir(folder):
        return _run(task, chunk)


@contextmanager
def _threads(task: Callable) -> Iterator[tuple[Submit, int]]:
    with ThreadPoolExecutor(CORES) as pool:
        yield lambda chunk: pool.submit(_run, task, chunk), CORES


@contextmanager
def _ray(task: Callable, address: str) -> Iterator[tuple[Submit, int]]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise VeilfaceError(f"Cannot reach Ray at {address}: {error}") from None
    # Tasks only compute, so Ray can run one again when its worker dies.
    remote: Any = ray.remote(_run_in)
    shared, folder = ray.put(task), Path.cwd()
    yield (
        lambda chunk: remote.remote(folder, shared, chunk).future(),
        int(ray.cluster_resources().get("CPU", 1)),
    )


def side_by_side(task: Callable[..., Result], *arguments: Iterable) -> list[Result]:
    """Like map, with the calls at once while there are cores to spare. Its threads are new, so a fork is safe."""
    first, *others = zip(*arguments, strict=True)
    _callers.add(caller := threading.get_ident())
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
    ray_address: str | None = None

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], description: str = ""
    ) -> Iterator[Result]:
        """Results in order, with progress if described. Few chunks are under way at once, so memory stays flat."""
        results = self._results(task, items) if items else iter(())
        return iter(track(results, description, len(items))) if items and description else results

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        size, pending = (
            64 if self.ray_address else 8,
            deque[Future](),
        )  # Ray loads the networks for each chunk
        with (
            _ray(task, self.ray_address) if self.ray_address else _threads(task) as (submit, cores)
        ):
            for start in range(0, len(items), size):
                pending.append(submit(items[start : start + size]))
                if len(pending) > 2 * cores:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()


LOCAL = Workers()
