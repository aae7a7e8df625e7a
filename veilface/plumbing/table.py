"""Reads a CSV file or a workbook as offices save it.

Any usual separator and letter case will do, and so will blank rows, further columns and a title
above the header.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from veilface.errors import ManifestError
from veilface.plumbing import workbook

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # lines from the top
LINE_BREAK = re.compile("[\r\n]")
FILE_NAME = re.compile(r"\w\.[a-z]\w{1,3}\b", re.IGNORECASE)

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    """A row's line number, its values in the columns asked for, and what is wrong with it."""

    line: int
    values: list[str]
    fault: str


@dataclass(frozen=True)
class Table:
    """A header's names, as `keyword` gives them, and the cells below it by line number."""

    path: Path
    header_line: int
    names: list[str]
    cells: Iterable[tuple[int, list[str]]]
    separator: str = ""  # a workbook has none

    def rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """Each row that is not blank. A column that the table lacks is empty.

        Raises:
            ManifestError: A column appears twice, or the rows cannot be told apart.
        """
        for column in columns:
            if self.names.count(column) > 1:
                raise _error(self.path, self.header_line, f"the column {column!r} appears twice")
        for line, cells in self.cells:
            is_blank = not "".join(cells).strip()
            if is_blank or self._repeats_header(cells):
                continue
            by_name = dict(zip(self.names, cells, strict=False))
            wanted = [by_name.get(column, "") for column in columns]
            values = [cell.strip() for cell in wanted]
            if self.separator and LINE_BREAK.search("".join(values)):
                raise _error(self.path, line, "a cell holds a line break, or a quote is left open")
            yield Row(line, values, self._fault(cells, wanted))

    def _repeats_header(self, cells: list[str]) -> bool:
        return keyword(cells[0]) == self.names[0] and list(map(keyword, cells)) == self.names

    def _fault(self, cells: list[str], wanted: list[str]) -> str:
        if self.separator and "".join(cells[len(self.names) :]).strip():
            advice = f"quote a value that holds {self.separator!r}"
            return f"the row has more cells than the header; {advice}"
        for cell in wanted:
            if isinstance(cell, workbook.Unclear):
                return f"the cell {cell!r} is not stored as text; format it as text and retype it"
            if LINE_BREAK.search(cell.strip()):
                return "a cell holds a line break"
        return ""


def keyword(cell: str) -> str:
    """One spelling for a header or a fixed word: " Left Iris" gives "left_iris"."""
    plain = unicodedata.normalize("NFKC", cell).replace("\ufeff", "")
    return re.sub(r"[\s_-]+", "_", plain.strip().lower())


def open_table(path: Path, is_header: IsHeader, header: str) -> Table:
    """Finds the first row whose names `is_header` accepts. `header` describes it, for errors.

    Raises:
        ManifestError: The file cannot be read, or has no such row.
    """
    is_workbook = path.suffix.lower() in workbook.SUFFIXES
    try:
        table = _in_workbook(path, is_header) if is_workbook else _in_csv(path, is_header)
    except UnicodeDecodeError:
        raise ManifestError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or .xlsx.") from None
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from None
    except csv.Error as error:
        raise ManifestError(f"{path} is not valid CSV: {error}") from None
    if table is None:
        raise ManifestError(f"{path} has no header row with {header}.")
    return table


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The rows of a table that has all of `columns`. Raises ManifestError as `open_table` does."""
    header = f"the columns {', '.join(columns[:-1])} and {columns[-1]}"
    table = open_table(path, set(columns).issubset, header)
    return table.rows(columns)


def _error(path: Path, line: int, cause: str) -> ManifestError:
    return ManifestError(f"{path}, line {line}: {cause}.")


def _in_workbook(path: Path, is_header: IsHeader) -> Table | None:
    tables = {}
    for sheet, rows in workbook.read_workbook(path).items():
        for line, cells in enumerate(rows[:HEADER_WITHIN], start=1):
            names = [keyword(cell) for cell in cells]
            if is_header(names):
                tables[sheet] = Table(path, line, names, enumerate(rows[line:], start=line + 1))
                break
    if len(tables) > 1:
        sheets = ", ".join(map(repr, tables))
        raise ManifestError(f"{path} has several sheets to read: {sheets}. Hide all but one.")
    return next(iter(tables.values()), None)


def _in_csv(path: Path, is_header: IsHeader) -> Table | None:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = file.readlines()
    for line, text in enumerate(lines[:HEADER_WITHIN], start=1):
        for separator in SEPARATORS:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            names = [keyword(cell) for cell in cells]
            if is_header(names):
                below = _csv_cells(path, lines, line, separator, len(names))
                return Table(path, line, names, below, separator)
    return None


def _csv_cells(
    path: Path, lines: list[str], header_line: int, separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    # A quote that is never closed swallows this blank row too, which gives it away.
    last_rows = ["\n", separator * width]
    reader = csv.reader(lines[header_line:] + last_rows, delimiter=separator, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            next_line = header_line + reader.line_num + 1
            spans_lines = next_line > line + 1
            if spans_lines and any(_holds_a_row(cell, separator, width) for cell in cells):
                raise _error(path, line, "a quote is left open, and takes in the rows below")
            yield line, cells
            line = next_line
    except csv.Error as error:
        raise _error(path, line, f"a quote is left open, or this is not CSV ({error})") from None


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    """A note may run over several lines, unless one of them could be a row of the table."""
    if not LINE_BREAK.search(cell):
        return False
    for text in LINE_BREAK.split(cell):
        separators = text.count(separator)
        if separators >= width - 1 or (separators and FILE_NAME.search(text)):
            return True
    return False
