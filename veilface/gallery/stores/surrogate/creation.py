"""Writes a new gallery of surrogates."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sql

from veilface.errors import GalleryError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Key, Keyring
from veilface.gallery.stores import common_tables
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.state import History, State
from veilface.gallery.stores.surrogate import header, learning
from veilface.gallery.stores.surrogate.header import Header
from veilface.gallery.stores.surrogate.ledger import NO_BUCKETS, Ledger
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Context, Protector
from veilface.gallery.stores.surrogate.tables import HEADER, LIVE
from veilface.packs.pack import ModelPack


def create(place: Place, key_file: Location | None, pack: ModelPack) -> None:
    """An empty gallery, and its key file."""
    context = Context(secrets.token_hex(16), GALLERY_FORMAT, pack.digest)
    protector = Protector(Key(), context, pack)
    keyring = Keyring(key_file, context.gallery_id)
    with place.creating(pack, keyring) as connection, _filling(place, connection, protector):
        place.note_new_key(protector.key.id)
        keyring.create(protector.key)


@contextmanager
def building(place: Place, protector: Protector) -> Iterator[Ledger]:
    """A gallery to fill, in a vacant place or over one that never held anybody. All or nothing."""
    if not is_blank(place):
        with (
            place.building(protector.pack) as connection,
            _filling(place, connection, protector) as ledger,
        ):
            yield ledger
        return
    with closing(place.database()) as database, database.writing() as connection:
        if not _is_unused(place, connection):
            raise GalleryError(f"{place.shown} already holds a gallery.")
        present = header.checked_values(place, common_tables.header_row(connection))["pack_digest"]
        place.stage_pack(connection, protector.pack, present)
        HEADER.drop(connection)
        LIVE.metadata.drop_all(connection)
        with _filling(place, connection, protector) as ledger:
            yield ledger
        database.let_readers_in(connection)
        place.settle_pack(protector.pack.digest)


def is_blank(place: Place) -> bool:
    """Whether this is an ordinary gallery with nobody in it, present or removed."""
    if place.is_encrypted or not place.has_gallery():
        return False
    with closing(place.database()) as database, database.transaction() as connection:
        return _is_unused(place, connection)


def _is_unused(place: Place, connection: sql.Connection) -> bool:
    values = header.checked_values(place, common_tables.header_row(connection))
    return values["bucket_digests"] == NO_BUCKETS and not connection.scalar(LIVE.ids.limit(1))


@contextmanager
def _filling(place: Place, connection: sql.Connection, protector: Protector) -> Iterator[Ledger]:
    HEADER.create(connection)
    LIVE.metadata.create_all(connection, checkfirst=False)
    common_tables.create(connection)
    state = State(protector.pack.centring.digest, history=History(place.mark(connection)))
    ledger = Ledger(connection, Header(protector, NO_BUCKETS, state))
    yield ledger
    learning.learn_if_due(ledger)
    ledger.save_header()
