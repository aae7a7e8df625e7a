"""Migrates an encrypted gallery, in two parts.

The server adds the tables of format 2, which format 1 passes over. A client, which has the key,
then writes a new edition of the ciphertexts with the sealed codes, and commits it as format 2.
"""

import sqlalchemy as sql

from veilface.gallery.migrations.schema import add_missing_columns
from veilface.gallery.stores import common_tables, lookalikes
from veilface.gallery.stores.encrypted.tables import HEADER, IDS, SEALED_CODES


def add_tables(connection: sql.Connection) -> None:
    add_missing_columns(connection, HEADER)
    common_tables.create(connection)
    SEALED_CODES.create(connection, checkfirst=True)


def list_lookalikes(connection: sql.Connection) -> None:
    """In the transaction that commits format 2."""
    lookalikes.update(connection, connection.scalars(IDS).all())
