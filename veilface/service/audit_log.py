"""The audit log, which the service and the command line share. It needs only the base install."""

import getpass
import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any

import platformdirs

from veilface.service.statuses import BEGUN, ServiceFileError, status_of

PATH_VARIABLE = "VEILFACE_AUDIT_LOG"

Entry = dict[str, Any]


class AuditLog:
    """Lines of JSON that say who did what to whom. Never an image, a score or a secret.

    A change has two lines: `begin` writes one before it is made, and `finish` one after.

    Args:
        gallery_id: Names the default file, in the user's log folder.
        path: Another file. Without it, `VEILFACE_AUDIT_LOG` may name one.
    """

    def __init__(self, gallery_id: str, path: Path | None = None) -> None:
        default = platformdirs.user_log_path("veilface") / f"{gallery_id}.jsonl"
        self.path = Path(path or os.environ.get(PATH_VARIABLE) or default)
        self._is_failing = False

    def write(self, entry: Entry, durable: bool = False) -> None:
        """Add a line, or raise ServiceFileError. A durable line is on the disk on return."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"time": time, **entry}, default=str) + "\n"
        with self._opened() as file:
            _append(file, line.encode())
            if durable and stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a pipe has no disk
                os.fsync(file.fileno())
        self._is_failing = False

    def begin(self, entry: Entry) -> None:
        """Say that a change is about to be made. If this raises, it must not be made."""
        self.write(entry | {"status": BEGUN}, durable=True)

    def finish(self, entry: Entry) -> None:
        """Say how something ended that cannot be taken back. A lost line goes to standard error."""
        try:
            self.write(entry)
        except ServiceFileError as error:
            with suppress(OSError):  # it may be on the same full disk
                print(f"{error} It lacks: {json.dumps(entry, default=str)}", file=sys.stderr)

    def check(self) -> None:
        """Raise ServiceFileError if the file cannot be opened, or still takes no lines."""
        if self._is_failing:
            self.write({"action": "ready"})
        with self._opened():
            pass

    @contextmanager
    def command(self, action: str, **facts: object) -> Iterator[Entry]:
        """Log a change that the command line makes inside the block.

        Args:
            action: The command, such as `remove`.
            facts: What else both lines say, such as `subject`.

        Yields:
            The entry, for facts that only the second line can hold.

        Raises:
            ServiceFileError: The log cannot be written. The block has not run.
        """
        entry: Entry = {"who": _user(), "from": "command line", "action": action, **facts}
        self.begin(entry)
        try:
            yield entry
        except BaseException as error:
            self.finish(entry | {"status": status_of(error), "error": type(error).__name__})
            raise
        self.finish(entry | {"status": 200})

    @contextmanager
    def _opened(self) -> Iterator[FileIO]:
        """The file is opened for each line, so that it can be rotated."""
        try:
            if not self.path.parent.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileIO(self.path, "a", opener=_open_privately) as file:
                yield file
        except OSError as error:
            self._is_failing = True
            raise ServiceFileError(
                f"Cannot write the audit log {self.path}: {error.strerror}. "
                f"Mend that, or name another file in {PATH_VARIABLE}."
            ) from None


def _open_privately(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _append(file: FileIO, line: bytes) -> None:
    """One write, so that processes do not mix their lines. A full disk leaves no half line."""
    written = 0
    try:
        while written < len(line):
            written += file.write(line[written:])
    except OSError:
        if written:
            file.truncate(file.tell() - written)
        raise


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
