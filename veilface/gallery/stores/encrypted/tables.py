"""The tables of an encrypted gallery's server."""

import sqlalchemy as sql
from sqlalchemy import Column, Integer, LargeBinary, Text

from veilface.gallery.stores.common_tables import header_table

# Its `key_id` holds the name of the edition, as does that of `units`.
HEADER = header_table(
    Column("revision", Integer, nullable=False, default=0),
    Column("used", Integer, nullable=False, default=0),
    Column("end", Integer, nullable=False, default=0),
    Column("face_length", Integer),
    Column("iris_length", Integer),
    Column("state", LargeBinary),
)

TABLES = sql.MetaData()
SLOTS = sql.Table(
    "slots",
    TABLES,
    Column("slot", Integer, primary_key=True),
    Column("subject", Text, index=True),  # null once the slot is free again
    Column("eye", Text),
)
DIRECTORIES = sql.Table(
    "directories",
    TABLES,
    Column("block", Integer, primary_key=True),
    Column("entries", LargeBinary, nullable=False),
)
UNITS = sql.Table(
    "units",
    TABLES,
    Column("key_id", Text, key="edition", primary_key=True),
    Column("layout", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("ciphertexts", LargeBinary, nullable=False),
)
SEALED_CODES = sql.Table(
    "sealed_codes",
    TABLES,
    Column("edition", Text, primary_key=True),
    Column("slot", Integer, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

IS_TAKEN = SLOTS.c.subject.is_not(None)
IDS = sql.select(SLOTS.c.subject).where(IS_TAKEN).distinct()
