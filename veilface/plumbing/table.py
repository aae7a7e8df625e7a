"""Reads a CSV file as spreadsheets save it: any usual separator and letter case, blank rows, a title on top."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from veilface.errors import ManifestError


class Row(NamedTuple):
    line: int
    values: list[str]  # of the columns asked for
    fault: str


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        yield from _rows(lines, path, columns, optional)
    except UnicodeDecodeError:
        raise ManifestError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from None
    except csv.Error as error:
        raise ManifestError(f"{path} is not valid CSV: {error}") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _find_header(
    lines: list[str], path: Path, columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names."""
    for number, line in enumerate(lines[:100], start=1):
        for separator in ",;\t|":
            names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if all(column in names for column in columns):
                if repeated := [column for column in columns if names.count(column) > 1]:
                    raise ManifestError(
                        f"{path}, line {number}: the column {repeated[0]!r} appears twice."
                    )
                return number, separator, names
    raise ManifestError(
        f"{path} has no header row with the columns {', '.join(columns[:-1])} and {columns[-1]}."
    )


def _rows(
    lines: list[str], path: Path, columns: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    header_line, separator, names = _find_header(lines, path, columns)
    rows = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    next_line = header_line + 1
    for cells in rows:
        line, next_line = next_line, header_line + rows.line_num + 1
        if not any(_names(cells)) or _names(cells) == names:
            continue
        row = dict(zip(names, cells, strict=False))
        values = [row.get(column, "").strip() for column in [*columns, *optional]]
        if re.search("[\r\n]", "".join(values)):
            raise ManifestError(
                f"{path}, line {line}: a cell holds a line break, or a quote is left open."
            )
        too_long = f"the row has more cells than the header; quote a value that holds {separator!r}"
        yield Row(line, values, too_long if any(_names(cells[len(names) :])) else "")
