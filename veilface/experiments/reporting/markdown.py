"""Tables for the manual's pages."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

TABLES = "tables.md"


def text(words: str) -> str:
    """A user's words, made safe to stand in a cell."""
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(words.split()))


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A paragraph, and the table that it introduces. All three are Markdown already."""

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = "|---" * len(headings) + "|"
    return "\n".join([caption, "", line(headings), rule, *map(line, rows)])


def write(out: Path, blocks: Iterable[str]) -> None:
    """Writes tables.md."""
    (out / TABLES).write_text("\n\n".join(blocks) + "\n", "utf-8")
