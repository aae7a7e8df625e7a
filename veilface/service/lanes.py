"""Runs blocking work off the event loop, a few calls at a time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from veilface.service.problems import busy

Result = TypeVar("Result")


class Lane:
    """A queue with threads of its own, so that work which waits for a lock stalls no other kind.

    Its threads bound how many images are decoded at once.
    """

    def __init__(self, threads: int, longest_wait: float) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._threads = threads
        self._longest_wait = longest_wait
        self._jobs = 0

    def is_crowded(self) -> bool:
        """Whether its threads have work for several turns."""
        return self._jobs > 3 * self._threads

    async def run(self, work: Callable[[], Result]) -> Result:
        """The result of the work. If its turn does not come in time, it is refused as busy."""
        job = self._pool.submit(work)
        result = asyncio.wrap_future(job)
        self._jobs += 1
        try:
            await asyncio.wait([result], timeout=self._longest_wait)
            if job.cancel():  # which fails once the job has started
                raise busy()
            return await result
        finally:
            self._jobs -= 1
            del job, result  # or an error and this frame hold each other, and so the uploads

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
