"""Reads an .xlsx workbook's cells as the text that its user sees."""

import re
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from veilface.errors import ManifestError

SUFFIXES = (".xlsx", ".xlsm")
MOST_UNPACKED_BYTES = 512 * 2**20
MOST_ROWS = 2**20  # as in Excel
MOST_COLUMNS = 256
EXACT_DIGITS = 15  # Excel turns further digits of a number into zeros


class Unclear(str):
    """A cell that is not text, and whose text cannot be known: a date, an error, a long number."""


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return Unclear(value) if cell.data_type == "e" else value
    if cell.data_type != "n" or abs(value) >= 10**EXACT_DIGITS:
        return Unclear(value)
    if value != int(value):
        return str(value)
    if cell.number_format in ("General", "@"):
        return str(int(value))
    if re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(int(value)).zfill(len(cell.number_format))
    return Unclear(value)


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some writers state too few rows
    rows = []
    for row in islice(sheet.iter_rows(), MOST_ROWS):
        rows.append([_text(cell) for cell in row[:MOST_COLUMNS]])
    return rows


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, by its name.

    Raises:
        ManifestError: The file is no workbook, or is too large.
        OSError: It cannot be opened.
    """
    import openpyxl  # slow to import

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other parts that it would not save
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if unpacked > MOST_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MOST_UNPACKED_BYTES // 2**20} MiB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _rows(sheet) for sheet in visible}
        except Exception as error:  # on a damaged file, the parsers raise errors of every kind
            raise ManifestError(
                f"{path} cannot be read as a workbook ({error}). "
                "Save it as .xlsx without a password, or as 'CSV UTF-8'."
            ) from None
