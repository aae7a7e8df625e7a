"""Draws every record again, under another key or generator, while readers go on with the old.

PostgreSQL shows readers the old rows until the commit. SQLite would shut them out, so there the
new rows go into a second set of tables in short steps, and the two sets then change names.
"""

from dataclasses import replace
from functools import partial

import sqlalchemy as sql

from veilface.gallery.stores.database import Database
from veilface.gallery.stores.references import References
from veilface.gallery.stores.surrogate.header import Header
from veilface.gallery.stores.surrogate.ledger import NO_BUCKETS, Change, Ledger, drawn
from veilface.gallery.stores.surrogate.records import Draft, Protector
from veilface.gallery.stores.surrogate.tables import LIVE, Tables
from veilface.plumbing.workers import LOCAL

_BATCH = 32  # subjects whom one thread draws at once
_SUBJECTS_IN_A_STEP = 512
_NEXT = "next_"
_OLD = "old_"
_LEFTOVERS = sql.text(
    f"SELECT name FROM sqlite_master WHERE type = 'table' "
    f"AND (name GLOB '{_NEXT}*' OR name GLOB '{_OLD}*')"
)


def redraw(database: Database, old: Ledger, protector: Protector) -> Ledger:
    """The ledger of the new records. Saving its header and committing makes them the gallery's."""
    connection = old.connection
    state = replace(old.state, people=0, learned=None, centring=protector.pack.centring.digest)
    batches = _in_batches(_drafts(old, protector))
    new = Ledger(connection, Header(protector, NO_BUCKETS, state), _empty_tables(database, old))
    changes: dict[str, Change] = {}
    for batch in LOCAL.map(partial(drawn, protector), batches):
        changes |= batch
        if len(changes) >= _SUBJECTS_IN_A_STEP:
            new.put(changes)
            database.let_readers_in(connection)
            changes = {}
    new.put(changes)
    if not database.has_snapshots:
        for name in LIVE.metadata.tables:
            connection.exec_driver_sql(f"ALTER TABLE {name} RENAME TO {_OLD}{name}")
            connection.exec_driver_sql(f"ALTER TABLE {_NEXT}{name} RENAME TO {name}")
    return Ledger(connection, Header(protector, bytes(new.digests), new.state))


def erase_leftovers(database: Database, connection: sql.Connection) -> None:
    """The old tables after a redrawing, or the new ones of one that was cut short."""
    if database.has_snapshots:
        return
    own = {prefix + name for prefix in (_NEXT, _OLD) for name in LIVE.metadata.tables}
    for name in own.intersection(connection.scalars(_LEFTOVERS).all()):
        if not name.endswith(LIVE.ledger.name):  # which is small, and has no rowid
            database.delete_in_steps(connection, name)
        connection.exec_driver_sql(f"DROP TABLE {name}")


def _drafts(old: Ledger, protector: Protector) -> dict[str, Draft]:
    """Everyone's, by their pseudonym under the new key."""
    drafts = {}
    has_same_key = protector.key.id == old.protector.key.id
    for bucket in old.buckets():
        # Under a new key no old row can come back, so those who were removed need no entry.
        if has_same_key:
            for pseudonym, entry in old.entries(bucket).items():
                drafts[pseudonym] = Draft("", entry.generation, References({}))
        for records in old.subjects_in(bucket):
            subject = records[0].subject
            generation = records[0].generation + 1 if has_same_key else 1
            references = old.protector.references(records)
            drafts[protector.pseudonym(subject)] = Draft(subject, generation, references)
    return drafts


def _in_batches(drafts: dict[str, Draft]) -> list[dict[str, Draft]]:
    in_order = sorted(drafts)  # so that a step fills few buckets
    return [
        {pseudonym: drafts[pseudonym] for pseudonym in in_order[start : start + _BATCH]}
        for start in range(0, len(in_order), _BATCH)
    ]


def _empty_tables(database: Database, old: Ledger) -> Tables:
    if database.has_snapshots:
        for table in LIVE.metadata.tables.values():
            old.connection.execute(table.delete())
        return LIVE
    tables = Tables(_NEXT)
    tables.metadata.create_all(old.connection, checkfirst=False)
    return tables
