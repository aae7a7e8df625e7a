"""A gallery's folder and its key: making it, opening it, and changing the key."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import EditedError, GalleryError, KeyFileError, NewerFormatError
from veilface.files import new_folder
from veilface.gallery.database import HEADER, LEDGER, RECORDS, TABLES, Database
from veilface.gallery.keyring import Key, Keyring
from veilface.gallery.ledger import NO_BUCKETS, Ledger
from veilface.gallery.records import GALLERY_FORMAT, Protector
from veilface.pack import ModelPack

DATABASE_FILE = "gallery.sqlite"
PACK_FOLDER = "model"

_HEADER_QUERY = sql.select(*(sql.cast(column, column.type).label(column.name) for column in HEADER.c))


class Vault:
    def __init__(self, folder: Path, key_file: Path | None) -> None:
        if not (folder / DATABASE_FILE).is_file():
            raise GalleryError(f"{folder} is not a gallery. Make one with `veilface init` (Gallery.create).")
        self.folder, self._database = folder, Database(folder / DATABASE_FILE)
        try:
            with self._database.transaction() as connection:
                header = self._header(connection)
                self.id, self.keyring = header.gallery_id, Keyring(key_file, header.gallery_id)
                key = self.keyring.key(header.key_id)
                self.pack = ModelPack(folder / PACK_FOLDER, header.pack_digest)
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
            codes = {
                records[0].subject: {record.eye: old.protector.exact_code(record) for record in records}
                for records in old.subjects()
            }
            new = Ledger(connection, Protector(Key(), self.id, self.pack), NO_BUCKETS)
            self.keyring.replace([*self.keyring.keys(), new.protector.key])
            # Entries of removed subjects go too: they guard nothing once the old key is gone.
            connection.execute(RECORDS.delete())
            connection.execute(LEDGER.delete())
            for subject, by_eye in codes.items():
                new.write(subject, by_eye)
            new.save_header()
        with self._database.transaction(write=True) as connection:
            self.keyring.replace([self._ledger(connection).protector.key])

    def _header(self, connection: sql.Connection) -> sql.Row:
        found = connection.scalar(sql.select(sql.cast(HEADER.c.format, sql.Integer))) or 0
        if found > GALLERY_FORMAT:
            raise NewerFormatError(f"The gallery {self.folder}", found, GALLERY_FORMAT)
        header = connection.execute(_HEADER_QUERY).first()
        if header is None or found != GALLERY_FORMAT or not re.fullmatch("[0-9a-f]{32}", header.gallery_id):
            raise EditedError(f"The header of {self.folder} was edited or damaged.")
        return header

    def _ledger(self, connection: sql.Connection) -> Ledger:
        header, protector = self._header(connection), self._protector
        if header.key_id != protector.key.id:  # rotated since this process last looked
            protector = self._protector = Protector(self.keyring.key(header.key_id), self.id, self.pack)
        if not bytes_eq(header.tag, protector.tag("header tag", header.bucket_digests)):
            raise EditedError(f"The header of {self.folder}, or its model pack, was edited or damaged.")
        return Ledger(connection, protector, header.bucket_digests)


def build(folder: Path, gallery_id: str, key: Key, pack: ModelPack, fill: Callable[[Ledger], object]) -> None:
    """Write a gallery into an empty folder."""
    pack.copy_to(folder / PACK_FOLDER)
    database = Database(folder / DATABASE_FILE, create=True)
    try:
        with database.transaction(write=True) as connection:
            TABLES.create_all(connection)
            fixed = {"format": GALLERY_FORMAT, "gallery_id": gallery_id, "pack_digest": pack.digest}
            connection.execute(HEADER.insert(), {**fixed, "key_id": "", "tag": b"", "bucket_digests": b""})
            ledger = Ledger(connection, Protector(key, gallery_id, pack), NO_BUCKETS)
            fill(ledger)
            ledger.save_header()
    finally:
        database.close()


def create(folder: Path, key_file: Path | None, pack: ModelPack) -> None:
    gallery_id, key = secrets.token_hex(16), Key()
    keyring = Keyring(key_file, gallery_id)
    if keyring.path.is_relative_to(folder.resolve()):
        raise KeyFileError("The key file must be outside the gallery: whoever has both can read every code.")
    with new_folder(folder):
        build(folder, gallery_id, key, pack, lambda ledger: None)
        keyring.create(key)
