"""Transactions on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql

from veilface.errors import GalleryError

LOCK_WAIT_SECONDS = 60
WRITERS_LOCK = int.from_bytes(b"veilface")  # the number of PostgreSQL's advisory lock

# How a reader, and then a writer, begins.
_BEGIN = {
    "sqlite": ("BEGIN", "BEGIN IMMEDIATE"),
    "postgresql": (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
        f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
        f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})",
    ),
}


def shown(location: object) -> str:
    """For messages: a URL loses its user, password and options."""
    scheme, is_url, rest = str(location).partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}" if is_url else str(location)


def _sqlite(file: Path, create: bool) -> sql.Engine:
    address = f"{file.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        # With the default rollback journal, these make a commit durable and leave no deleted bytes behind.
        connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
        return connection

    return sql.create_engine(
        "sqlite://", creator=connect, poolclass=sql.QueuePool, max_overflow=-1, hide_parameters=True
    )


def _postgres(url: str) -> sql.Engine:
    try:
        address = sql.make_url(url).set(drivername="postgresql+psycopg")
    except (ValueError, sql.exc.ArgumentError):
        raise GalleryError(f"{shown(url)} is not a valid PostgreSQL URL.") from None
    return sql.create_engine(address, max_overflow=-1, pool_pre_ping=True, hide_parameters=True)


class Database:
    def __init__(self, source: Path | str, create: bool = False) -> None:
        """`source` is a SQLite file, or a PostgreSQL URL."""
        self._name, self._closed = shown(source), False
        self._engine = _sqlite(source, create) if isinstance(source, Path) else _postgres(source)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sql.Connection]:
        """All or nothing. Writers take turns, and a reader sees one state throughout."""
        if self._closed:
            raise GalleryError("The gallery is closed.")
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(_BEGIN[self._engine.name][write])
                yield connection
        except sql.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # later lines can quote the data
            raise GalleryError(
                f"Cannot {'write to' if write else 'read'} {self._name}: {cause}."
            ) from None

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()
