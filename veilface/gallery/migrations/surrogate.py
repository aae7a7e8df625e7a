"""Migrates a gallery of surrogates. No picture is redrawn, so earlier exports stay good."""

from dataclasses import replace

import sqlalchemy as sql

from veilface.gallery.migrations.schema import add_missing_columns
from veilface.gallery.stores import common_tables, lookalikes
from veilface.gallery.stores.database import Database
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.surrogate.ledger import Ledger
from veilface.gallery.stores.surrogate.records import Record
from veilface.gallery.stores.surrogate.tables import HEADER, LIVE


def migrate(place: Place, database: Database, ledger: Ledger) -> None:
    """From format 1 to 2, within a write."""
    connection = ledger.connection
    add_missing_columns(connection, HEADER)
    common_tables.create(connection)
    place.drop_side_database(connection, "failures")  # it held an unkeyed hash of each id

    subjects = connection.scalars(LIVE.ids).all()
    lookalikes.update(connection, subjects)
    ledger.state = replace(ledger.state, people=len(subjects), writes=len(subjects))

    has_passphrases = _seal_locks(ledger)
    ledger.save_header()
    if has_passphrases:
        database.scrub(connection)


def _seal_locks(ledger: Ledger) -> bool:
    """Format 1 let a passphrase be tested without the key. Returns whether there was one."""
    has_passphrases = False
    sealed = []
    for row in ledger.connection.execute(LIVE.locked_records):
        record = Record(*row)
        has_passphrases |= record.lock.startswith("passphrase")
        lock = ledger.protector.with_sealed_lock(record).lock
        sealed.append({"whose": record.subject, "side": record.eye, "lock": lock})
    if sealed:
        update = LIVE.records.update()
        update = update.filter_by(subject=sql.bindparam("whose"), eye=sql.bindparam("side"))
        ledger.connection.execute(update, sealed)
    return has_passphrases
