"""Each bucket's centred codes in one sealed block, so that a search need not read every record.

A block is bound to its bucket's digest and to the centring. One that is missing, stale or damaged
is passed over for the records.
"""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from cryptography.exceptions import InvalidTag

from veilface.gallery.stores.surrogate.records import ZERO_NONCE, Protector, Record

PSEUDONYM_TYPE = np.dtype("S32")
_SALT_BYTES = 32


@cache
def _row_type(length: int) -> np.dtype:
    return np.dtype([("pseudonym", PSEUDONYM_TYPE), ("locked", "?"), ("code", "<f2", length)])


def no_rows(protector: Protector) -> np.ndarray:
    return np.empty(0, _row_type(protector.pack.shape.length))


def rows_of(protector: Protector, subjects: Iterable[Sequence[Record]]) -> np.ndarray:
    """A row for each reference, and one without a code for each subject who holds a secret."""
    names: list[tuple[str, bool, int]] = []
    codes = []
    for records in filter(None, subjects):
        pseudonym = protector.pseudonym(records[0].subject)
        if records[0].lock:
            names.append((pseudonym, True, 0))
        else:
            names += [(pseudonym, False, 0)] * len(records)
            codes += [protector.exact_code(record) for record in records]
    return _with_centred(protector, np.array(names, no_rows(protector).dtype), np.array(codes))


def _with_centred(protector: Protector, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if len(codes):
        rows["code"][~rows["locked"]] = protector.pack.centring(codes.astype(np.float32))
    return rows


def seal(protector: Protector, digest: bytes, rows: np.ndarray) -> bytes:
    salt = secrets.token_bytes(_SALT_BYTES)
    bound_to = digest + protector.pack.centring.digest.encode()
    cipher = protector.cipher("search block", salt)
    return salt + cipher.encrypt(ZERO_NONCE, rows.tobytes(), bound_to)


def unseal(protector: Protector, digest: bytes, sealed: bytes) -> np.ndarray | None:
    """The centred rows, or None if the block cannot give them."""
    cipher = protector.cipher("search block", sealed[:_SALT_BYTES])

    def rows_under(centring: str) -> np.ndarray:
        content = cipher.decrypt(ZERO_NONCE, sealed[_SALT_BYTES:], digest + centring.encode())
        return np.frombuffer(content, no_rows(protector).dtype)

    with suppress(InvalidTag):
        return rows_under(protector.pack.centring.digest)
    with suppress(InvalidTag):
        rows = rows_under("")  # not centred, as in format 1
        return _with_centred(protector, rows.copy(), rows["code"][~rows["locked"]])
    return None
