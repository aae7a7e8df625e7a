"""Reads and writes records within one transaction, checking that each is the subject's current one.

The ledger has an entry for every subject, removed ones too. Entries fall into buckets by their token's first
digits, and the header's tag covers each bucket's digest. So an old or missing row is caught by reading one
bucket, not the whole gallery.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from veilface.errors import EditedError, StaleRecordError, UnknownSubjectError
from veilface.gallery.keys.keyring import encode
from veilface.gallery.stores.surrogate import blocks
from veilface.gallery.stores.surrogate.records import Protector, Record, References
from veilface.gallery.stores.surrogate.tables import HEADER, LEDGER, RECORDS

BUCKET_DIGITS = 3
DIGEST_BYTES = 16
BATCH = 256  # subjects to write at once, where there are many
NO_BUCKETS = bytes(16**BUCKET_DIGITS * DIGEST_BYTES)

# SQLite keeps any value in any column. The casts let an edited one fail its tag, not raise a TypeError.
_RECORD_COLUMNS = [sql.cast(RECORDS.c[f.name], RECORDS.c[f.name].type) for f in fields(Record)]


class Entry(NamedTuple):
    generation: int
    fingerprint: str  # of the subject's records; empty once they are removed


class Change(NamedTuple):
    generation: int
    records: Sequence[Record]


NEVER_ENROLLED = Entry(0, "")


def _digest(*parts: str | bytes) -> bytes:
    return hashlib.sha256(encode(*parts)).digest()[:DIGEST_BYTES]


def fingerprint(records: Sequence[Record]) -> str:
    return _digest(*sorted(record.tag for record in records)).hex() if records else ""


def _digest_of(entries: dict[str, Entry]) -> bytes:
    lines = sorted(f"{token} {generation} {mark}" for token, (generation, mark) in entries.items())
    return _digest(*lines) if entries else bytes(DIGEST_BYTES)


def _starts_with(column: sql.Column, prefix: str) -> sql.ColumnElement[bool]:
    return column.between(sql.literal(prefix), sql.literal(prefix + "g"))


def changed_buckets(before: bytes, after: bytes) -> list[str]:
    differs = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
    return [
        f"{n:0{BUCKET_DIGITS}x}"
        for n in np.flatnonzero(differs.reshape(-1, DIGEST_BYTES).any(axis=1))
    ]


class Ledger:
    def __init__(
        self, connection: sql.Connection, protector: Protector, bucket_digests: bytes
    ) -> None:
        self.connection = connection
        self.protector = protector
        self.digests = bytearray(bucket_digests)
        self._last_read: tuple[str, dict[str, Entry]] = "", {}

    def buckets(self) -> list[str]:
        return changed_buckets(NO_BUCKETS, bytes(self.digests))

    def entries(self, token: str) -> dict[str, Entry]:
        """The checked entries of the bucket that a token falls in."""
        if (bucket := token[:BUCKET_DIGITS]) == self._last_read[0]:
            return self._last_read[1]
        rows = self.connection.execute(
            sql.select(LEDGER).where(_starts_with(LEDGER.c.token, bucket))
        ).all()
        entries = {token: Entry(generation, mark) for token, generation, mark in rows}
        if _digest_of(entries) != self._bucket_digest(bucket):
            raise StaleRecordError(
                "The gallery's ledger is stale or edited: rows were put back, changed or deleted. "
                "Restore the gallery from a backup or an export."
            )
        self._last_read = bucket, entries
        return entries

    def entry(self, token: str) -> Entry:
        return self.entries(token).get(token, NEVER_ENROLLED)

    def is_enrolled(self, subject: str) -> bool:
        return bool(self.entry(self.protector.token(subject)).fingerprint)

    def records(self, subject: str) -> list[Record]:
        query = (
            sql.select(*_RECORD_COLUMNS).where(RECORDS.c.subject == subject).order_by(RECORDS.c.eye)
        )
        records = [Record(*row) for row in self.connection.execute(query)]
        self._check(records, self.entry(self.protector.token(subject)), repr(subject))
        if not records:
            raise UnknownSubjectError(subject)
        return records

    def subjects_in(self, prefix: str) -> Iterator[list[Record]]:
        """The checked records of each subject in a bucket, or of the one with this whole token."""
        entries = {
            token: entry
            for token, entry in self.entries(prefix).items()
            if token.startswith(prefix)
        }
        found = defaultdict(list)
        query = sql.select(*_RECORD_COLUMNS).where(_starts_with(RECORDS.c.token, prefix))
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

    def search_rows(self, bucket: str) -> np.ndarray:
        rows = blocks.load(self.connection, self.protector, bucket, self._bucket_digest(bucket))
        return (
            blocks.rows_of(self.protector, list(self.subjects_in(bucket))) if rows is None else rows
        )

    def write(self, references: Mapping[str, References]) -> None:
        """Make these each subject's only references."""
        changes = {}
        for subject, own in references.items():
            token = self.protector.token(subject)
            generation = self.entry(token).generation + 1
            records = [
                self.protector.protect(subject, eye, generation, own.lock, own.codes[eye])
                for eye in own.codes
            ]
            changes[token] = Change(generation, records)
        self.put(changes)

    def remove(self, subject: str) -> None:
        """Also clears a record that fails its check."""
        erased = self.connection.execute(
            RECORDS.delete().where(RECORDS.c.subject == subject)
        ).rowcount
        if not erased and not self.is_enrolled(subject):
            raise UnknownSubjectError(subject)
        self.write({subject: References({})})

    def put(self, changes: Mapping[str, Change]) -> None:
        """By token."""
        for bucket, tokens in groupby(sorted(changes), lambda token: token[:BUCKET_DIGITS]):
            self._put_in(bucket, {token: changes[token] for token in tokens})

    def _put_in(self, bucket: str, changes: dict[str, Change]) -> None:
        entries = {
            token: Entry(generation, fingerprint(records))
            for token, (generation, records) in changes.items()
        }
        records = [
            {"token": token, **vars(record)}
            for token, change in changes.items()
            for record in change.records
        ]
        rows = blocks.load(self.connection, self.protector, bucket, self._bucket_digest(bucket))
        if rows is not None:
            kept = rows[~np.isin(rows["token"], np.array(list(changes), "S"))]
            rows = np.r_[
                kept,
                blocks.rows_of(self.protector, [change.records for change in changes.values()]),
            ]
        self._last_read = bucket, self.entries(bucket) | entries
        self.digests[self._place(bucket)] = _digest_of(self._last_read[1])
        blocks.save(self.connection, self.protector, bucket, self._bucket_digest(bucket), rows)
        subjects = [record["subject"] for record in records]
        self.connection.execute(
            RECORDS.delete().where(RECORDS.c.token.in_(changes) | RECORDS.c.subject.in_(subjects))
        )
        self.connection.execute(LEDGER.delete().where(LEDGER.c.token.in_(changes)))
        self.connection.execute(
            LEDGER.insert(), [{"token": token, **e._asdict()} for token, e in entries.items()]
        )
        if records:
            self.connection.execute(RECORDS.insert(), records)

    def save_header(self) -> None:
        digests = bytes(self.digests)
        tag = self.protector.tag("header tag", digests)
        self.connection.execute(
            HEADER.update(),
            {"key_id": self.protector.key.id, "bucket_digests": digests, "tag": tag},
        )

    def _bucket_digest(self, bucket: str) -> bytes:
        return bytes(self.digests[self._place(bucket)])

    def _place(self, token: str) -> slice:
        start = int(token[:BUCKET_DIGITS], 16) * DIGEST_BYTES
        return slice(start, start + DIGEST_BYTES)

    def _check(self, records: list[Record], entry: Entry, whose: str) -> None:
        for record in records:
            self.protector.check(record)
        if fingerprint(records) == entry.fingerprint:
            return
        if any(record.generation != entry.generation for record in records):
            raise StaleRecordError(
                f"The record of {whose} is stale: it was since renewed, replaced or removed."
            )
        raise EditedError(f"The gallery was edited: a record of {whose} is missing.")
