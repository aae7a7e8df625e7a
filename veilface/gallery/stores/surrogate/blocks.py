"""Each bucket's codes in one sealed block, so that a search starts without reading every record.

A block is bound to its bucket's digest. One that is missing, stale or damaged is passed over for the records.
"""

import secrets
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql
from cryptography.exceptions import InvalidTag

from veilface.fusion.code import CODE_LENGTH
from veilface.gallery.stores.surrogate.records import Protector, Record
from veilface.gallery.stores.surrogate.tables import SEARCH_BLOCKS

ROW = np.dtype([("token", "S32"), ("locked", "?"), ("code", "<f2", CODE_LENGTH)])
NO_ROWS = np.empty(0, ROW)
_QUERY = sql.select(sql.cast(SEARCH_BLOCKS.c.sealed, sql.LargeBinary)).where(
    SEARCH_BLOCKS.c.bucket == sql.bindparam("bucket")
)


def rows_of(protector: Protector, subjects: Sequence[Sequence[Record]]) -> np.ndarray:
    """A row for each reference, and one without a code for each subject who holds a secret."""
    rows: list[tuple[str, bool, object]] = []
    for records in filter(None, subjects):
        token = protector.token(records[0].subject)
        rows += (
            [(token, True, 0)]
            if records[0].lock
            else [(token, False, protector.exact_code(r)) for r in records]
        )
    return np.array(rows, ROW)


def load(
    connection: sql.Connection, protector: Protector, bucket: str, digest: bytes
) -> np.ndarray | None:
    if not any(digest):
        return NO_ROWS
    sealed = connection.scalar(_QUERY, {"bucket": bucket}) or b""
    try:
        return np.frombuffer(
            protector.cipher("search block", sealed[:32]).decrypt(bytes(12), sealed[32:], digest),
            ROW,
        )
    except InvalidTag:
        return None


def save(
    connection: sql.Connection,
    protector: Protector,
    bucket: str,
    digest: bytes,
    rows: np.ndarray | None,
) -> None:
    connection.execute(SEARCH_BLOCKS.delete().where(SEARCH_BLOCKS.c.bucket == bucket))
    if rows is not None:
        salt = secrets.token_bytes(32)
        sealed = salt + protector.cipher("search block", salt).encrypt(
            bytes(12), rows.tobytes(), digest
        )
        connection.execute(SEARCH_BLOCKS.insert(), {"bucket": bucket, "sealed": sealed})
