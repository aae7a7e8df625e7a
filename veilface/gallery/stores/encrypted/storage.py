"""The server's tables, and what one transaction does with them."""

from collections import defaultdict

import msgspec
import sqlalchemy as sql
from sqlalchemy import Column, Integer, LargeBinary, Text

from veilface.errors import GalleryError
from veilface.gallery.stores.encrypted import scheme
from veilface.gallery.stores.encrypted.messages import Directory, Slots, Unit
from veilface.gallery.stores.encrypted.scheme import BLOCK, LAYOUTS
from veilface.gallery.stores.surrogate.tables import header_table

TABLES = sql.MetaData()
HEADER = header_table(
    TABLES,
    Column("revision", Integer, nullable=False, default=0),
    Column("used", Integer, nullable=False, default=0),
    Column("end", Integer, nullable=False, default=0),
)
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
    Column("key_id", Text, primary_key=True),
    Column("layout", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("ciphertexts", LargeBinary, nullable=False),
)

_HEADER_QUERY = HEADER.select()
_SLOTS_QUERY = SLOTS.select().where(SLOTS.c.subject.in_(sql.bindparam("subjects", expanding=True)))
_UNIT_QUERY = sql.select(UNITS.c.ciphertexts).where(
    *(c == sql.bindparam(c.name) for c in UNITS.primary_key)
)


class Storage:
    def __init__(self, connection: sql.Connection) -> None:
        self.connection, self.header = connection, connection.execute(_HEADER_QUERY).one()

    def slots(self, subjects: list[str]) -> dict[str, Slots]:
        found: dict[str, Slots] = defaultdict(dict)
        for slot, subject, eye in self.connection.execute(_SLOTS_QUERY, {"subjects": subjects}):
            found[subject][eye] = slot
        return dict(found)

    def subjects(self) -> list[str]:
        return list(
            self.connection.scalars(
                sql.select(SLOTS.c.subject).where(SLOTS.c.subject.is_not(None)).distinct()
            )
        )

    def free_slots(self, count: int) -> list[int]:
        query = (
            sql.select(SLOTS.c.slot)
            .where(SLOTS.c.subject.is_(None))
            .order_by(SLOTS.c.slot)
            .limit(count)
        )
        return [*self.connection.scalars(query), *range(self.header.end, self.header.end + count)][
            :count
        ]

    def unit(self, layout: str, number: int) -> list[bytes]:
        """Empty if there is none."""
        stored = self.connection.scalar(
            _UNIT_QUERY, {"key_id": self.header.key_id, "layout": layout, "number": number}
        )
        try:
            return [] if stored is None else msgspec.msgpack.decode(stored, type=list[bytes])
        except msgspec.DecodeError:
            raise GalleryError(
                f"The server's {layout} {number} is damaged. Restore it from a backup."
            ) from None

    def block_revisions(self) -> dict[int, int]:
        query = sql.select(UNITS.c.number, UNITS.c.revision).filter_by(
            key_id=self.header.key_id, layout="block"
        )
        return {row.number: row.revision for row in self.connection.execute(query)}

    def directories(self) -> list[bytes]:
        return list(
            self.connection.scalars(sql.select(DIRECTORIES.c.entries).order_by(DIRECTORIES.c.block))
        )

    def count_units(self, key_id: str) -> int:
        return (
            self.connection.scalar(sql.select(sql.func.count()).where(UNITS.c.key_id == key_id))
            or 0
        )

    def put(self, key_id: str, unit: Unit) -> None:
        count, ciphertexts = LAYOUTS[unit.layout].ciphertexts, unit.ciphertexts
        loaded = scheme.load(ciphertexts, count)
        if not unit.replaces and (stored := self.unit(unit.layout, unit.number)):
            ciphertexts = scheme.add(scheme.load(stored, count), loaded)
        place = {"key_id": key_id, "layout": unit.layout, "number": unit.number}
        content = {
            "revision": self.header.revision + 1,
            "ciphertexts": msgspec.msgpack.encode(ciphertexts),
        }
        if not self.connection.execute(UNITS.update().filter_by(**place), content).rowcount:
            self.connection.execute(UNITS.insert(), place | content)

    def assign(self, slots: dict[str, Slots]) -> None:
        """Free these subjects' slots, and give them the new ones."""
        freed = [slot for own in self.slots(list(slots)).values() for slot in own.values()]
        taken = {
            slot: (subject, eye) for subject, own in slots.items() for eye, slot in own.items()
        }
        if sorted(taken) != self.free_slots(sum(map(len, slots.values()))):
            raise ValueError("the slots are not the first free ones")
        rows = [(slot, None, None) for slot in freed] + [
            (slot, *owner) for slot, owner in taken.items()
        ]
        if rows:
            self.connection.exec_driver_sql("INSERT OR REPLACE INTO slots VALUES (?, ?, ?)", rows)
        for block in {slot // BLOCK.capacity for slot, _, _ in rows}:
            stored = self.connection.scalar(
                sql.select(DIRECTORIES.c.entries).filter_by(block=block)
            )
            entries: Directory = (
                msgspec.msgpack.decode(stored) if stored else [None] * BLOCK.capacity
            )
            for slot, subject, _ in rows:
                if slot // BLOCK.capacity == block:
                    entries[slot % BLOCK.capacity] = (
                        (subject, list(slots[subject].values())) if subject else None
                    )
            row = {"block": block, "entries": msgspec.msgpack.encode(entries)}
            self.connection.execute(DIRECTORIES.insert().prefix_with("OR REPLACE"), row)
        end = max(self.header.end, max(taken, default=-1) + 1)
        self.connection.execute(
            HEADER.update(), {"used": self.header.used + len(taken) - len(freed), "end": end}
        )

    def advance(self, key_id: str, tag: bytes) -> None:
        """End a change. Units under any other key go: they could hold someone who was just removed."""
        self.connection.execute(
            UNITS.delete().where((UNITS.c.key_id < key_id) | (UNITS.c.key_id > key_id))
        )
        self.connection.execute(
            HEADER.update(), {"key_id": key_id, "tag": tag, "revision": self.header.revision + 1}
        )
