"""The tables that every kind of gallery has."""

import sqlalchemy as sql
from sqlalchemy import Column, Integer, LargeBinary, Text

from veilface.gallery.stores import lookalikes

_LEARNED = sql.Table("learned", sql.MetaData(), Column("sealed", LargeBinary, nullable=False))
_WHOLE_HEADER = sql.text("SELECT * FROM header")  # its columns depend on its format


def header_table(*own_columns: Column) -> sql.Table:
    return sql.Table(
        "header",
        sql.MetaData(),
        Column("format", Integer, nullable=False),
        Column("gallery_id", Text, nullable=False),
        Column("pack_digest", Text, nullable=False),
        Column("key_id", Text, nullable=False),
        Column("tag", LargeBinary, nullable=False),
        *own_columns,
    )


def header_row(connection: sql.Connection) -> sql.Row | None:
    return connection.execute(_WHOLE_HEADER).first()


def create(connection: sql.Connection) -> None:
    """All but the header."""
    _LEARNED.create(connection, checkfirst=True)
    lookalikes.TABLE.create(connection, checkfirst=True)


def read_learned(connection: sql.Connection) -> bytes:
    """Sealed. It is empty if there is none."""
    return connection.scalar(sql.select(sql.cast(_LEARNED.c.sealed, LargeBinary))) or b""


def write_learned(connection: sql.Connection, sealed: bytes) -> None:
    connection.execute(_LEARNED.delete())
    connection.execute(_LEARNED.insert(), {"sealed": sealed})
