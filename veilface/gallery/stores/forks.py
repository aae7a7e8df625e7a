"""What a forked child must not share with its parent: sockets, pipes and open databases."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class PerProcess(Generic[Value]):
    """A value that each process makes for itself. A child leaves its parent's untouched."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        self._values = {os.getpid(): make()}

    def get(self) -> Value:
        process = os.getpid()
        if process not in self._values:
            self._values.setdefault(process, self._make())
        return self._values[process]
