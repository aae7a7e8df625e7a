"""The forms in which a caller can hand over an image."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from veilface.errors import CaptureError

MOST_BYTES = 256 * 2**20
_TOO_LONG = f"the file is larger than the limit of {MOST_BYTES // 2**20} MiB"


@dataclass(frozen=True)
class FileInMemory:
    """A file that was read once, or cut out of a record.

    Attributes:
        content: Its bytes.
        name: What errors call it, if it has a name.
        orientation: As EXIF numbers it, if its record gave one.
    """

    content: bytes = field(repr=False)
    name: str = ""
    orientation: int | None = None


FileSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | FileInMemory
ImageSource = FileSource | Image.Image | np.ndarray


def name_of(source: ImageSource, otherwise: str) -> str:
    """The source's file name, if it has one."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else otherwise


def rereadable(source: ImageSource, name: str) -> ImageSource:
    """The source itself or, for an open file or a pipe, its content.

    Raises:
        CaptureError: It cannot be read, or is too large.
    """
    if isinstance(source, str | os.PathLike):
        if os.path.isfile(source):  # noqa: PTH113, as Path.is_file raises on some names
            return source
    elif not hasattr(source, "read"):
        return source
    with open_source(source, name) as file:
        return FileInMemory(file.read(), name_of(source, ""))


def open_source(source: object, name: str) -> IO[bytes]:
    """A seekable file of the source's bytes, for the caller to close.

    Raises:
        CaptureError: The source is no file, cannot be read, or is too large.
    """
    try:
        file = _as_file(source, name)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or f"the file cannot be read ({error})"
        raise CaptureError(name, cause) from None
    if file.seek(0, os.SEEK_END) > MOST_BYTES:
        file.close()
        raise CaptureError(name, _TOO_LONG)
    file.seek(0)
    return file


def _as_file(source: object, name: str) -> IO[bytes]:
    if isinstance(source, FileInMemory):
        return io.BytesIO(source.content)
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(bytes(source))
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_file():
            return path.open("rb")
        with path.open("rb") as pipe:
            return _copy_of(pipe, name)
    if hasattr(source, "read"):
        return _copy_of(source, name)  # type: ignore[arg-type]
    forms = "a path, bytes, an open file, a PIL image or an array"
    raise CaptureError(name, f"expected {forms}, not {type(source).__name__}")


def _copy_of(file: IO[bytes], name: str) -> io.BytesIO:
    """A file that can seek is read from its start, so that it gives the same image every time."""
    if isinstance(file, io.TextIOBase):
        raise CaptureError(name, "the file is open as text; open it with mode 'rb'")
    can_seek = hasattr(file, "seekable") and file.seekable()
    if can_seek:
        file.seek(0)
    copy = io.BytesIO()
    while copy.tell() <= MOST_BYTES and (piece := file.read(2**20)):
        if not isinstance(piece, bytes | bytearray):
            raise CaptureError(name, f"reading the file gave {type(piece).__name__}, not bytes")
        copy.write(piece)
    if not copy.tell() and not can_seek:
        raise CaptureError(name, "the stream is empty, or was read before")
    return copy
