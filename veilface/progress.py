"""Progress bars, on standard error so that standard output stays clean for results."""

from collections.abc import Collection, Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Collection[Item], description: str) -> Iterable[Item]:
    return rich.progress.track(items, description, len(items), console=Console(stderr=True))
