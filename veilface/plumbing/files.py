"""Writes that survive a crash or a power cut."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from veilface.errors import GalleryError


def write_new(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Create a file, never overwriting one, and flush it to disk. A failed write leaves nothing."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        except OSError:
            path.unlink()
            raise


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Atomic and durable. The caller keeps other writers out."""
    partial = path.with_name(path.name + ".partial")
    partial.unlink(missing_ok=True)
    write_new(partial, content, mode)
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Flush a folder's names to disk. Windows has no call for this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Fill a new or empty folder. If that fails, what was written is taken away again."""
    claim = folder / ".incomplete"  # keeps a second writer out, and marks what a killed one leaves
    existed = folder.exists()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_new(claim, b"")
        if any(path != claim for path in folder.iterdir()):
            claim.unlink()
            raise FileExistsError
    except FileExistsError:
        raise GalleryError(f"{folder} already exists and is not an empty folder.") from None
    except OSError as error:
        raise GalleryError(f"Cannot create {folder}: {error.strerror}.") from None
    try:
        yield
        claim.unlink()
        for written in [*folder.glob("*/"), folder, folder.parent]:
            sync_folder(written)
    except BaseException as error:
        for path in list(folder.iterdir()) if existed else [folder]:
            (shutil.rmtree if path.is_dir() else os.unlink)(path)
        if isinstance(error, OSError):
            raise GalleryError(f"Cannot write {folder}: {error.strerror}.") from None
        raise
