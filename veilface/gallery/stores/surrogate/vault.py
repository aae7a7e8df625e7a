"""A gallery's database and its key: making it, opening it, and changing the key."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sql
from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import EditedError, GalleryError, NewerFormatError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Key, Keyring
from veilface.gallery.stores import places
from veilface.gallery.stores.database import Database, shown
from veilface.gallery.stores.places import DATABASE_FILE
from veilface.gallery.stores.surrogate.ledger import BATCH, NO_BUCKETS, Ledger
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Protector
from veilface.gallery.stores.surrogate.tables import (
    HEADER,
    LEDGER,
    MODEL,
    RECORDS,
    SEARCH_BLOCKS,
    TABLES,
)
from veilface.packs.pack import PACK_FOLDER, ModelPack
from veilface.plumbing.files import new_folder

Fill = Callable[[Ledger], object]

_FORMAT_QUERY = sql.select(sql.cast(HEADER.c.format, sql.Integer))
_HEADER_QUERY = sql.select(
    *(sql.cast(column, column.type).label(column.name) for column in HEADER.c)
)


class Vault:
    def __init__(self, location: Location, key_file: Location | None) -> None:
        self.location = location
        self._name = shown(location)
        in_postgres = places.is_postgres(location)
        self._database = places.open_database(location)
        try:
            with self._database.transaction() as connection:
                header = self._header(connection)
                self.id = places.checked_id(header.gallery_id, location)
                self.keyring = Keyring(key_file, self.id)
                key = self.keyring.key(header.key_id)
                files = (
                    {row.name: row.content for row in connection.execute(MODEL.select())}
                    if in_postgres
                    else None
                )
                self.pack = ModelPack(
                    Path(location, PACK_FOLDER) if files is None else files, header.pack_digest
                )
                self._protector = Protector(key, self.id, self.pack)
                self._ledger(connection)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        with self._database.transaction() as connection:
            yield self._ledger(connection)

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        with self._database.transaction(write=True) as connection:
            ledger = self._ledger(connection)
            yield ledger
            ledger.save_header()

    def rotate_key(self) -> None:
        """The key file gains the new key first and loses the old one last, so it opens the gallery throughout."""
        with self._database.transaction(write=True) as connection:
            old = self._ledger(connection)
            everyone = {
                records[0].subject: old.protector.references(records) for records in old.subjects()
            }
            new = Ledger(connection, Protector(Key(), self.id, self.pack), NO_BUCKETS)
            self.keyring.replace([*self.keyring.keys(), new.protector.key])
            # Entries of removed subjects go too: they guard nothing once the old key is gone.
            for table in (RECORDS, LEDGER, SEARCH_BLOCKS):
                connection.execute(table.delete())
            subjects = sorted(everyone, key=new.protector.token)  # a batch then fills few buckets
            for start in range(0, len(subjects), BATCH):
                new.write(
                    {subject: everyone[subject] for subject in subjects[start : start + BATCH]}
                )
            new.save_header()
        with self._database.transaction(write=True) as connection:
            self.keyring.replace([self._ledger(connection).protector.key])

    def _header(self, connection: sql.Connection) -> sql.Row:
        found = connection.scalar(_FORMAT_QUERY) or 0
        if found > GALLERY_FORMAT:
            raise NewerFormatError(f"The gallery {self._name}", found, GALLERY_FORMAT)
        header = connection.execute(_HEADER_QUERY).first()
        if header is None or found != GALLERY_FORMAT:
            raise EditedError(f"The header of {self._name} was edited or damaged.")
        return header

    def _ledger(self, connection: sql.Connection) -> Ledger:
        header, protector = self._header(connection), self._protector
        if header.key_id != protector.key.id:  # rotated since this process last looked
            protector = self._protector = Protector(
                self.keyring.key(header.key_id), self.id, self.pack
            )
        if not bytes_eq(header.tag, protector.tag("header tag", header.bucket_digests)):
            raise EditedError(
                f"The header of {self._name}, or its model pack, was edited or damaged."
            )
        return Ledger(connection, protector, header.bucket_digests)


def _fill(
    connection: sql.Connection, gallery_id: str, key: Key, pack: ModelPack, fill: Fill
) -> None:
    TABLES.create_all(connection, checkfirst=False)
    fixed = {"format": GALLERY_FORMAT, "gallery_id": gallery_id, "pack_digest": pack.digest}
    connection.execute(HEADER.insert(), {**fixed, "key_id": "", "tag": b"", "bucket_digests": b""})
    ledger = Ledger(connection, Protector(key, gallery_id, pack), NO_BUCKETS)
    fill(ledger)
    ledger.save_header()


def build(location: Location, gallery_id: str, key: Key, pack: ModelPack, fill: Fill) -> None:
    """Write a gallery into a new or empty folder, or into a database that has none. A failure leaves nothing."""
    if places.is_postgres(location):
        with (
            closing(Database(str(location))) as database,
            database.transaction(write=True) as connection,
        ):
            if sql.inspect(connection).has_table(HEADER.name):
                raise GalleryError(f"{shown(location)} already holds a gallery.")
            MODEL.create(connection)
            connection.execute(
                MODEL.insert(), [{"name": name, "content": pack.files[name]} for name in pack.files]
            )
            _fill(connection, gallery_id, key, pack, fill)
    elif places.is_folder(location):
        with (
            new_folder(Path(location)),
            closing(Database(Path(location, DATABASE_FILE), create=True)) as database,
        ):
            pack.copy_to(Path(location, PACK_FOLDER))
            with database.transaction(write=True) as connection:
                _fill(connection, gallery_id, key, pack, fill)
    else:
        raise GalleryError(f"{shown(location)} is neither a folder nor a postgresql:// URL.")


def create(location: Location, key_file: Location | None, pack: ModelPack) -> None:
    gallery_id, key = secrets.token_hex(16), Key()
    keyring = places.new_keyring(location, key_file, gallery_id)
    build(location, gallery_id, key, pack, lambda ledger: keyring.create(key))
