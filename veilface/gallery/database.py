"""The gallery's tables, and transactions on them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Column, Connection, Integer, LargeBinary, Text

from veilface.errors import GalleryError

LOCK_WAIT_SECONDS = 60

TABLES = sql.MetaData()
HEADER = sql.Table(
    "header",
    TABLES,
    Column("format", Integer, nullable=False),
    Column("gallery_id", Text, nullable=False),
    Column("pack_digest", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("tag", LargeBinary, nullable=False),
    Column("bucket_digests", LargeBinary, nullable=False),
)
LEDGER = sql.Table(
    "ledger",
    TABLES,
    Column("token", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
    sqlite_with_rowid=False,
)
RECORDS = sql.Table(
    "records",
    TABLES,
    Column("token", Text, nullable=False, index=True),
    Column("subject", Text, primary_key=True),
    Column("eye", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Column("tag", LargeBinary, nullable=False),
    Column("sealed_code", LargeBinary),
    Column("surrogate", LargeBinary, nullable=False),
)


class Database:
    def __init__(self, file: Path, create: bool = False) -> None:
        self._file, self._closed = file, False
        address = f"{file.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(
                address, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            # With the default rollback journal, these make a commit durable and leave no deleted bytes behind.
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            return connection

        self._engine = sql.create_engine(
            "sqlite://", creator=connect, poolclass=sql.QueuePool, max_overflow=-1, hide_parameters=True
        )

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Connection]:
        """All or nothing. Writers take turns, and a reader sees one state throughout."""
        if self._closed:
            raise GalleryError("The gallery is closed.")
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except sql.exc.DBAPIError as error:
            raise GalleryError(f"Cannot {'write to' if write else 'read'} {self._file}: {error.orig}.") from None

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()
