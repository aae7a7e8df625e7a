"""Shares one amount of memory between the threads of a process."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

PARTS = 20


class Budget:
    """Lets work in while the shares under way add up to at most 1."""

    def __init__(self) -> None:
        self._start_unused()
        if hasattr(os, "register_at_fork"):  # a child has none of the threads that held shares
            os.register_at_fork(after_in_child=self._start_unused)

    def _start_unused(self) -> None:
        self._queue = threading.Lock()
        self._free_parts = threading.Semaphore(PARTS)

    @contextmanager
    def taking(self, share: float) -> Iterator[None]:
        """Waits until `share`, from 0 to 1, is free. Less than one part does not wait."""
        parts = math.ceil(share * PARTS) if share * PARTS >= 1 else 0
        with ExitStack() as held:
            if parts:
                with self._queue:  # or two threads could each hold half of what they need
                    for _ in range(parts):
                        held.enter_context(self._free_parts)
            yield
