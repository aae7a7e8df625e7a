"""Progress bars, on standard error so that standard output stays clean for results."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yields the items under a bar. Give `total` if they have no length."""
    return rich.progress.track(items, description, total, console=Console(stderr=True))
