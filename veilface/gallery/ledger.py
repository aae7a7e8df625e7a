"""Reads and writes records within one transaction, checking that each is the subject's current one.

The ledger has an entry for every subject, removed ones too. Entries fall into buckets by their token's first
digits, and the header's tag covers each bucket's digest. So an old or missing row is caught by reading one
bucket, not the whole gallery.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from veilface.errors import EditedError, StaleRecordError, UnknownSubjectError
from veilface.gallery.database import HEADER, LEDGER, RECORDS
from veilface.gallery.keyring import encode
from veilface.gallery.records import Protector, Record

BUCKET_DIGITS = 3
DIGEST_BYTES = 16
NO_BUCKETS = bytes(16**BUCKET_DIGITS * DIGEST_BYTES)

# SQLite keeps any value in any column. The casts let an edited one fail its tag, not raise a TypeError.
_RECORD_COLUMNS = [sql.cast(RECORDS.c[f.name], RECORDS.c[f.name].type) for f in fields(Record)]


class Entry(NamedTuple):
    generation: int
    fingerprint: str  # of the subject's records; empty once they are removed


NEVER_ENROLLED = Entry(0, "")


def _digest(*parts: str | bytes) -> bytes:
    return hashlib.sha256(encode(*parts)).digest()[:DIGEST_BYTES]


def fingerprint(records: Sequence[Record]) -> str:
    return _digest(*sorted(record.tag for record in records)).hex() if records else ""


def _bucket_digest(entries: dict[str, Entry]) -> bytes:
    lines = sorted(f"{token} {generation} {mark}" for token, (generation, mark) in entries.items())
    return _digest(*lines) if entries else bytes(DIGEST_BYTES)


def _starts_with(column: sql.Column, prefix: str) -> sql.ColumnElement[bool]:
    return column.between(prefix, prefix + "g")


def changed_buckets(before: bytes, after: bytes) -> list[str]:
    differs = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
    return [f"{n:0{BUCKET_DIGITS}x}" for n in np.flatnonzero(differs.reshape(-1, DIGEST_BYTES).any(axis=1))]


class Ledger:
    def __init__(self, connection: sql.Connection, protector: Protector, bucket_digests: bytes) -> None:
        self.connection, self.protector, self.digests = connection, protector, bytearray(bucket_digests)

    def buckets(self) -> list[str]:
        return changed_buckets(NO_BUCKETS, bytes(self.digests))

    def entries(self, token: str) -> dict[str, Entry]:
        """The checked entries of the bucket that a token falls in."""
        rows = self.connection.execute(sql.select(LEDGER).where(_starts_with(LEDGER.c.token, token[:BUCKET_DIGITS])))
        entries = {row.token: Entry(row.generation, row.fingerprint) for row in rows}
        if _bucket_digest(entries) != self.digests[self._place(token)]:
            raise StaleRecordError(
                "The gallery's ledger is stale or edited: rows were put back, changed or deleted. "
                "Restore the gallery from a backup or an export."
            )
        return entries

    def entry(self, token: str) -> Entry:
        return self.entries(token).get(token, NEVER_ENROLLED)

    def is_enrolled(self, subject: str) -> bool:
        return bool(self.entry(self.protector.token(subject)).fingerprint)

    def records(self, subject: str) -> list[Record]:
        query = sql.select(*_RECORD_COLUMNS).where(RECORDS.c.subject == subject).order_by(RECORDS.c.eye)
        records = [Record(*row) for row in self.connection.execute(query)]
        self._check(records, self.entry(self.protector.token(subject)), repr(subject))
        if not records:
            raise UnknownSubjectError(f"{subject!r} is not enrolled.")
        return records

    def subjects_in(self, bucket: str) -> Iterator[list[Record]]:
        """The checked records of each subject in a bucket."""
        found, entries = defaultdict(list), self.entries(bucket)
        query = sql.select(*_RECORD_COLUMNS).where(_starts_with(RECORDS.c.token, bucket))
        for row in self.connection.execute(query).all():
            found[self.protector.token(row[0])].append(Record(*row))
        for token, records in found.items():
            self._check(records, entries.pop(token, NEVER_ENROLLED), repr(records[0].subject))
        for entry in entries.values():
            self._check([], entry, "a subject")
        yield from found.values()

    def subjects(self) -> Iterator[list[Record]]:
        for bucket in self.buckets():
            yield from self.subjects_in(bucket)

    def write(self, subject: str, codes: dict[str, np.ndarray]) -> None:
        """Make these, by eye, the subject's only references."""
        token = self.protector.token(subject)
        generation = self.entry(token).generation + 1
        self.put(token, generation, [self.protector.protect(subject, eye, generation, codes[eye]) for eye in codes])

    def remove(self, subject: str) -> None:
        """Also clears a record that fails its check."""
        erased = self.connection.execute(RECORDS.delete().where(RECORDS.c.subject == subject)).rowcount
        if not erased and not self.is_enrolled(subject):
            raise UnknownSubjectError(f"{subject!r} is not enrolled.")
        self.write(subject, {})

    def put(self, token: str, generation: int, records: Sequence[Record]) -> None:
        entry = Entry(generation, fingerprint(records))
        self.digests[self._place(token)] = _bucket_digest(self.entries(token) | {token: entry})
        subjects = [record.subject for record in records]
        self.connection.execute(RECORDS.delete().where((RECORDS.c.token == token) | RECORDS.c.subject.in_(subjects)))
        self.connection.execute(LEDGER.delete().where(LEDGER.c.token == token))
        self.connection.execute(LEDGER.insert(), {"token": token, **entry._asdict()})
        for record in records:
            self.connection.execute(RECORDS.insert(), {"token": token, **asdict(record)})

    def save_header(self) -> None:
        digests = bytes(self.digests)
        tag = self.protector.tag("header tag", digests)
        self.connection.execute(
            HEADER.update(), {"key_id": self.protector.key.id, "bucket_digests": digests, "tag": tag}
        )

    def _place(self, token: str) -> slice:
        start = int(token[:BUCKET_DIGITS], 16) * DIGEST_BYTES
        return slice(start, start + DIGEST_BYTES)

    def _check(self, records: list[Record], entry: Entry, whose: str) -> None:
        for record in records:
            self.protector.check(record)
        if fingerprint(records) == entry.fingerprint:
            return
        if any(record.generation != entry.generation for record in records):
            raise StaleRecordError(f"The record of {whose} is stale: it was since renewed, replaced or removed.")
        raise EditedError(f"The gallery was edited: a record of {whose} is missing.")
