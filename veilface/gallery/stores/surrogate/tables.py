"""The tables of a gallery of surrogates."""

import sqlalchemy as sql
from sqlalchemy import Column, Integer, LargeBinary, Text

# Buckets are ranges of tokens, so tokens must sort by their bytes.
Token = Text().with_variant(Text(collation="C"), "postgresql")


def header_table(tables: sql.MetaData, *own_columns: Column) -> sql.Table:
    """Every kind of gallery begins its header alike."""
    return sql.Table(
        "header",
        tables,
        Column("format", Integer, nullable=False),
        Column("gallery_id", Text, nullable=False),
        Column("pack_digest", Text, nullable=False),
        Column("key_id", Text, nullable=False),
        Column("tag", LargeBinary, nullable=False),
        *own_columns,
    )


TABLES = sql.MetaData()
HEADER = header_table(TABLES, Column("bucket_digests", LargeBinary, nullable=False))
LEDGER = sql.Table(
    "ledger",
    TABLES,
    Column("token", Token, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
    sqlite_with_rowid=False,
)
RECORDS = sql.Table(
    "records",
    TABLES,
    Column("token", Token, nullable=False, index=True),
    Column("subject", Text, primary_key=True),
    Column("eye", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("lock", Text, nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Column("tag", LargeBinary, nullable=False),
    Column("sealed_code", LargeBinary),
    Column("surrogate", LargeBinary, nullable=False),
)
SEARCH_BLOCKS = sql.Table(
    "search_blocks",
    TABLES,
    Column("bucket", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
# In PostgreSQL alone, which has no folder for the model pack.
MODEL = sql.Table(
    "model",
    sql.MetaData(),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
