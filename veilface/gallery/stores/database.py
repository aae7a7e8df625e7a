"""Transactions on SQLite or PostgreSQL."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy as sql
from filelock import Timeout

from veilface.errors import GalleryError
from veilface.gallery.stores.forks import PerProcess
from veilface.gallery.stores.urls import postgres_url, shown
from veilface.plumbing.files import lock_file

LOCK_WAIT_SECONDS = 60
_GALLERY_LOCK = int.from_bytes(b"veilface")  # the number of PostgreSQL's advisory lock
_ROWS_IN_A_STEP = 512
_PATIENCE_MS = 200  # the longest that a writer who is waiting for one reader holds up the others

# With the default rollback journal, the first three make a commit durable and leave no deleted
# bytes behind. The last keeps up to 64 MB of changes in memory, so readers go on until the commit.
_SQLITE_SETTINGS = """
    PRAGMA synchronous = EXTRA;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA cache_spill = 16383;
"""


def _sqlite(file: Path, create: bool) -> sql.Engine:
    address = f"{file.as_uri()}?mode={'rwc' if create else 'rw'}"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(_SQLITE_SETTINGS)
        return connection

    return sql.create_engine(
        "sqlite://", creator=connect, poolclass=sql.QueuePool, max_overflow=-1, hide_parameters=True
    )


def _postgres(url: str) -> sql.Engine:
    try:
        return sql.create_engine(
            postgres_url(url), max_overflow=-1, pool_pre_ping=True, hide_parameters=True
        )
    except (ValueError, sql.exc.ArgumentError):
        raise GalleryError(f"{shown(url)} is not a valid PostgreSQL URL.") from None


def _lock_number(name: str | None) -> int:
    if name is None:
        return _GALLERY_LOCK
    return int.from_bytes(hashlib.sha256(f"veilface {name}".encode()).digest()[:7])


class Database:
    """Threads can share one, and a forked child makes connections of its own.

    Args:
        source: A SQLite file, or a PostgreSQL URL.
        create: Whether to make a SQLite file that is missing.
        lock_name: In PostgreSQL, writers wait only for those who gave the same name.

    Attributes:
        has_snapshots: Whether readers go on while a long write is under way.
    """

    def __init__(
        self, source: Path | str, create: bool = False, lock_name: str | None = None
    ) -> None:
        self._name = shown(source)
        self._is_closed = False
        self.has_snapshots = not isinstance(source, Path)
        if isinstance(source, Path):
            self._file = source.resolve()
            self._engine = PerProcess(partial(_sqlite, self._file, create))
            self._begin_reading = "BEGIN"
            self._begin_writing = "BEGIN IMMEDIATE"
        else:
            self._engine = PerProcess(partial(_postgres, source))
            self._begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            self._begin_writing = (
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
                f"SELECT pg_advisory_xact_lock({_lock_number(lock_name)})"
            )

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sql.Connection]:
        """All or nothing. Writers take turns, and a reader sees one state throughout."""
        with self._connection(write) as connection:
            connection.exec_driver_sql(self._begin_writing if write else self._begin_reading)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """A write that keeps no reader waiting behind another, and can `let_readers_in`."""
        if self.has_snapshots:
            with self.transaction(write=True) as connection:
                yield connection
        else:
            with self._writers_turn(), self._connection(write=True) as connection:
                self._begin_between_readers(connection)
                yield connection

    def let_readers_in(self, connection: sql.Connection) -> None:
        """A step of a long `writing`. SQLite commits here, and other writers still wait."""
        if not self.has_snapshots:
            start = time.monotonic()
            connection.exec_driver_sql("COMMIT")
            time.sleep(min(time.monotonic() - start, _PATIENCE_MS / 1000))
            self._begin_between_readers(connection)

    def delete_in_steps(
        self, connection: sql.Connection, table: str, *only: sql.ColumnElement[bool]
    ) -> None:
        """Within `writing`, on SQLite: delete a table's rows, or `only` some, however many."""
        rows = sql.table(table, sql.column("rowid"))
        some = sql.select(rows.c.rowid).where(*only).limit(_ROWS_IN_A_STEP)
        while connection.execute(rows.delete().where(rows.c.rowid.in_(some))).rowcount:
            self.let_readers_in(connection)

    def scrub(self, connection: sql.Connection) -> None:
        """Within `writing`: SQLite commits, and rewrites its file with no trace of old rows."""
        if not self.has_snapshots:
            connection.exec_driver_sql("COMMIT")
            connection.exec_driver_sql("VACUUM")
            self._begin_between_readers(connection)

    def close(self) -> None:
        self._is_closed = True
        self._engine.get().dispose()

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sql.Connection]:
        if self._is_closed:
            raise GalleryError("The gallery is closed.")
        try:
            with self._engine.get().begin() as connection:
                yield connection
        except sql.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # later lines can quote the data
            verb = "write to" if write else "read"
            raise GalleryError(f"Cannot {verb} {self._name}: {cause}.") from None

    @contextmanager
    def _writers_turn(self) -> Iterator[None]:
        """SQLite's own lock would end at each commit."""
        lock = lock_file(Path(f"{self._file}.lock"), LOCK_WAIT_SECONDS)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock.acquire(poll_interval=0.005))
            except OSError as error:
                cause = "another writer holds it" if isinstance(error, Timeout) else error.strerror
                raise GalleryError(f"Cannot write to {self._name}: {cause}.") from None
            yield

    def _begin_between_readers(self, connection: sql.Connection) -> None:
        """A commit that waits for a long read shuts new readers out, so wait for that read here."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        try:
            while not _is_quiet(connection) and time.monotonic() < deadline:
                time.sleep(2 * _PATIENCE_MS / 1000)
            if time.monotonic() >= deadline:
                raise GalleryError(f"Cannot write to {self._name}: a long read holds it.")
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * LOCK_WAIT_SECONDS}")
        connection.exec_driver_sql(self._begin_writing)


def _is_quiet(connection: sql.Connection) -> bool:
    """Whether every read of a SQLite file that was under way has ended."""
    try:
        connection.exec_driver_sql("BEGIN EXCLUSIVE")
    except sql.exc.OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            raise
        return False
    connection.exec_driver_sql("COMMIT")
    return True
