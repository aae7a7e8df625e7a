"""Reads and writes records within one transaction, checking that each is its subject's current one.

The ledger has an entry for every subject, removed ones too. Entries fall into buckets by their
pseudonym's first digits, and the header's tag covers each bucket's digest. So an old or missing
row is caught by reading one bucket, not the whole gallery.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from veilface.errors import EditedError, StaleRecordError, UnknownSubjectError
from veilface.gallery.keys.keyring import encode
from veilface.gallery.stores import lookalikes
from veilface.gallery.stores.references import References
from veilface.gallery.stores.surrogate import blocks, header
from veilface.gallery.stores.surrogate.header import Header
from veilface.gallery.stores.surrogate.records import Draft, Protector, Record
from veilface.gallery.stores.surrogate.tables import LIVE, Tables

BUCKET_DIGITS = 3
DIGEST_BYTES = 16
BATCH = 256  # subjects to write at once, where there are many
NO_BUCKETS = bytes(16**BUCKET_DIGITS * DIGEST_BYTES)


class Entry(NamedTuple):
    generation: int
    fingerprint: str  # of the subject's records; empty once they are removed


class Change(NamedTuple):
    generation: int
    records: Sequence[Record]

    def entry(self) -> Entry:
        return Entry(self.generation, _fingerprint(self.records))


NEVER_ENROLLED = Entry(0, "")


def drawn(protector: Protector, drafts: Mapping[str, Draft]) -> dict[str, Change]:
    """The changes that store these drafts. Both are by pseudonym."""
    records = protector.protect(list(drafts.values()))
    return {
        pseudonym: Change(drafts[pseudonym].generation, own)
        for pseudonym, own in zip(drafts, records, strict=True)
    }


def _digest(*parts: str | bytes) -> bytes:
    return hashlib.sha256(encode(*parts)).digest()[:DIGEST_BYTES]


def _fingerprint(records: Sequence[Record]) -> str:
    return _digest(*sorted(record.tag for record in records)).hex() if records else ""


def _digest_of(entries: dict[str, Entry]) -> bytes:
    lines = [f"{name} {entry.generation} {entry.fingerprint}" for name, entry in entries.items()]
    return _digest(*sorted(lines)) if entries else bytes(DIGEST_BYTES)


def _range_of(prefix: str) -> dict[str, str]:
    return {"first": prefix, "last": prefix + "g"}


def span_of(bucket: str) -> slice:
    """Where a bucket's digest lies among them all."""
    start = int(bucket, 16) * DIGEST_BYTES
    return slice(start, start + DIGEST_BYTES)


def changed_buckets(before: bytes | bytearray, after: bytes | bytearray) -> list[str]:
    differs = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
    numbers = np.flatnonzero(differs.reshape(-1, DIGEST_BYTES).any(axis=1))
    return [f"{number:0{BUCKET_DIGITS}x}" for number in numbers]


class Ledger:
    """Its `digests` and `state` follow its writes, and `save_header` stores them."""

    def __init__(self, connection: sql.Connection, start: Header, tables: Tables = LIVE) -> None:
        self.connection = connection
        self.protector = start.protector
        self.digests = bytearray(start.digests)
        self.state = start.state
        self.format = start.format
        self._tables = tables
        self._last_read: tuple[str, dict[str, Entry]] = "", {}

    def buckets(self) -> list[str]:
        """Those in use."""
        return changed_buckets(NO_BUCKETS, self.digests)

    def entries(self, bucket: str) -> dict[str, Entry]:
        """By pseudonym, checked."""
        if bucket == self._last_read[0]:
            return self._last_read[1]
        digest = self._bucket_digest(bucket)
        if not any(digest):
            return {}
        rows = self.connection.execute(self._tables.entries_between, _range_of(bucket))
        entries = {pseudonym: Entry(*rest) for pseudonym, *rest in rows}
        if _digest_of(entries) != digest:
            raise StaleRecordError(
                "The gallery's ledger is stale or edited: rows were put back, changed or deleted. "
                "Restore the gallery from a backup or an export."
            )
        self._last_read = bucket, entries
        return entries

    def entry(self, pseudonym: str) -> Entry:
        return self.entries(pseudonym[:BUCKET_DIGITS]).get(pseudonym, NEVER_ENROLLED)

    def is_enrolled(self, subject: str) -> bool:
        return bool(self.entry(self.protector.pseudonym(subject)).fingerprint)

    def records(self, subject: str) -> list[Record]:
        """Checked. Raises UnknownSubjectError if there are none."""
        rows = self.connection.execute(self._tables.records_of_subject, {"subject": subject})
        records = [Record(*row) for row in rows]
        self._check(records, self.entry(self.protector.pseudonym(subject)), repr(subject))
        if not records:
            raise UnknownSubjectError(subject)
        return records

    def subjects_in(self, prefix: str) -> list[list[Record]]:
        """The checked records of each subject in a bucket, or of the one with this pseudonym."""
        found = defaultdict(list)
        for row in self.connection.execute(self._tables.records_between, _range_of(prefix)):
            record = Record(*row)
            found[self.protector.pseudonym(record.subject)].append(record)
        entries = self.entries(prefix[:BUCKET_DIGITS])
        for pseudonym, records in found.items():
            self._check(records, entries.get(pseudonym, NEVER_ENROLLED), repr(records[0].subject))
        for pseudonym, entry in entries.items():
            if pseudonym.startswith(prefix) and pseudonym not in found:
                self._check([], entry, "a subject")
        return list(found.values())

    def search_rows(self, bucket: str) -> np.ndarray:
        rows = self._block(bucket)
        return blocks.rows_of(self.protector, self.subjects_in(bucket)) if rows is None else rows

    def write(self, references: Mapping[str, References]) -> None:
        """Make these each subject's only references."""
        drafts = {}
        for subject, own in references.items():
            pseudonym = self.protector.pseudonym(subject)
            drafts[pseudonym] = Draft(subject, self.entry(pseudonym).generation + 1, own)
        self.put(drawn(self.protector, drafts))

    def remove(self, subject: str) -> None:
        """Also clears a record that fails its check."""
        erased = self.connection.execute(self._tables.records.delete().filter_by(subject=subject))
        if not erased.rowcount and not self.is_enrolled(subject):
            raise UnknownSubjectError(subject)
        lookalikes.update(self.connection, [], removed=[subject])
        self.write({subject: References({})})

    def put(self, changes: Mapping[str, Change]) -> None:
        """By pseudonym."""
        if not changes:
            return
        entries = {pseudonym: change.entry() for pseudonym, change in changes.items()}
        by_bucket: dict[str, dict[str, Entry]] = defaultdict(dict)
        for pseudonym, entry in entries.items():
            by_bucket[pseudonym[:BUCKET_DIGITS]][pseudonym] = entry
        new_rows = blocks.rows_of(self.protector, (change.records for change in changes.values()))
        bucket_of_row = new_rows["pseudonym"].astype(f"S{BUCKET_DIGITS}")
        search_rows = {
            bucket: self._enter(bucket, own, new_rows[bucket_of_row == bucket.encode()])
            for bucket, own in by_bucket.items()
        }
        self.save_blocks(search_rows)
        self._save_entries(entries)
        self._save_records(changes)

    def save_blocks(self, by_bucket: Mapping[str, np.ndarray | None]) -> None:
        table = self._tables.blocks
        self.connection.execute(table.delete().where(table.c.bucket.in_(by_bucket)))
        new = []
        for bucket, rows in by_bucket.items():
            if rows is not None:
                sealed = blocks.seal(self.protector, self._bucket_digest(bucket), rows)
                new.append({"bucket": bucket, "sealed": sealed})
        if new:
            self.connection.execute(table.insert(), new)

    def save_header(self) -> None:
        header.write(self.connection, Header(self.protector, bytes(self.digests), self.state))

    def _enter(
        self, bucket: str, entries: dict[str, Entry], new_rows: np.ndarray
    ) -> np.ndarray | None:
        """Take entries into a bucket's digest. Returns its search rows, unless they are lost."""
        rows = self._block(bucket)
        before = self.entries(bucket)
        replaced = [name for name in entries if before.get(name, NEVER_ENROLLED).fingerprint]
        enrolled = [name for name in entries if entries[name].fingerprint]
        self.state = self.state.after_writes(len(entries), len(enrolled) - len(replaced))
        self._last_read = bucket, before | entries
        self.digests[span_of(bucket)] = _digest_of(before | entries)
        if rows is None:
            return None
        if replaced:
            rows = rows[~np.isin(rows["pseudonym"], np.array(replaced, blocks.PSEUDONYM_TYPE))]
        return np.concatenate([rows, new_rows]) if len(rows) else new_rows

    def _save_entries(self, entries: dict[str, Entry]) -> None:
        table = self._tables.ledger
        rows = [{"pseudonym": name, **entry._asdict()} for name, entry in entries.items()]
        self.connection.execute(table.delete().where(table.c.pseudonym.in_(entries)))
        self.connection.execute(table.insert(), rows)

    def _save_records(self, changes: Mapping[str, Change]) -> None:
        table = self._tables.records
        rows = [
            {"pseudonym": pseudonym, **vars(record)}
            for pseudonym, change in changes.items()
            for record in change.records
        ]
        subjects = [row["subject"] for row in rows]
        is_replaced = table.c.pseudonym.in_(changes) | table.c.subject.in_(subjects)
        replaced = self.connection.scalars(self._tables.ids.where(is_replaced)).all()
        if replaced:
            self.connection.execute(table.delete().where(is_replaced))
        if rows:
            self.connection.execute(table.insert(), rows)
        lookalikes.update(self.connection, subjects, replaced)

    def _block(self, bucket: str) -> np.ndarray | None:
        digest = self._bucket_digest(bucket)
        if not any(digest):
            return blocks.no_rows(self.protector)
        sealed = self.connection.scalar(self._tables.block, {"bucket": bucket})
        return blocks.unseal(self.protector, digest, sealed or b"")

    def _bucket_digest(self, bucket: str) -> bytes:
        return bytes(self.digests[span_of(bucket)])

    def _check(self, records: list[Record], entry: Entry, whose: str) -> None:
        for record in records:
            self.protector.check(record)
        if _fingerprint(records) == entry.fingerprint:
            return
        if any(record.generation != entry.generation for record in records):
            raise StaleRecordError(
                f"The record of {whose} is stale: it was since renewed, replaced or removed."
            )
        raise EditedError(f"The gallery was edited: a record of {whose} is missing.")
