"""Writes that survive a crash or a power cut."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from veilface.errors import GalleryError

UNFINISHED = ".unfinished"  # in a folder that `new_folder` is filling, or was when it was killed
_CLAIM = ".unfinished.lock"


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # whose fsync leaves the bytes in the drive's cache
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def write_new(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Create a file, never overwriting one, and flush it to disk. A failed write leaves nothing."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            file.write(content)
            file.flush()
            _flush(file.fileno())
        except OSError:
            path.unlink()
            raise


def own_like(path: Path, model: Path) -> None:
    """Give a file the owner of another, so that what root writes does not shut that owner out."""
    wanted = model.stat()
    if path.stat().st_uid != wanted.st_uid and os.geteuid() == 0:
        os.chown(path, wanted.st_uid, wanted.st_gid)


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Write a file atomically and durably. The caller keeps other writers out.

    A file that exists keeps its owner, group and mode.
    """
    partial = path.with_name(path.name + ".partial")
    partial.unlink(missing_ok=True)
    write_new(partial, content, mode)
    if path.exists():
        old = path.stat()
        new = partial.stat()
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(partial, old.st_uid, old.st_gid)
        partial.chmod(stat.S_IMODE(old.st_mode))
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Flush a folder's names to disk. Windows has no call for this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def lock_file(path: Path, wait_seconds: float) -> FileLock:
    """A lock between threads and processes, which a kill releases. Any user may take it next."""
    return FileLock(path, timeout=wait_seconds, mode=0o666)


def is_unfinished(folder: Path) -> bool:
    return (folder / UNFINISHED).exists()


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name not in (UNFINISHED, _CLAIM)]


def is_free(folder: Path) -> bool:
    """Whether a folder is missing, is empty, or was left unfinished."""
    return not folder.is_dir() or is_unfinished(folder) or not _contents(folder)


def _clear(folder: Path) -> None:
    for path in _contents(folder):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Keep other writers out of a free folder. If it was made here and stays empty, it goes."""
    taken = GalleryError(f"{folder} already exists and is not an empty folder.")
    existed = folder.exists()
    claim = lock_file(folder / _CLAIM, 0)
    try:
        if not is_free(folder):
            raise taken
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        claim.acquire()
    except Timeout:
        raise GalleryError(f"Another process is writing {folder}.") from None
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise GalleryError(f"Cannot create {folder}: {error.strerror}.") from None
    try:
        if not is_free(folder):
            raise taken
        yield
    finally:
        with suppress(OSError):
            (folder / _CLAIM).unlink()
        claim.release()
        if not existed:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def new_folder(
    folder: Path, prefixes: tuple[str, ...] = ("",), undo: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Fill a new or empty folder. What a failure or a killed earlier run wrote is taken away.

    Args:
        folder: The folder.
        prefixes: How the names that will be written begin. Anything else is someone's own, so an
            unfinished folder that holds it is refused.
        undo: Called before an unfinished folder is cleared.
    """
    marker = folder / UNFINISHED
    with _claimed(folder):
        for path in _contents(folder):
            if not path.name.startswith(prefixes):
                raise GalleryError(f"{folder} already exists and holds {path.name}.")
        try:
            if marker.exists():
                undo()
                _clear(folder)
            marker.touch()
            sync_folder(folder)
            yield
            for written in [*folder.glob("*/"), folder, folder.parent]:
                sync_folder(written)
        except BaseException as error:
            undo()
            _clear(folder)
            marker.unlink(missing_ok=True)
            if isinstance(error, OSError):
                raise GalleryError(f"Cannot write {folder}: {error.strerror}.") from None
            raise
        marker.unlink()
        sync_folder(folder)
