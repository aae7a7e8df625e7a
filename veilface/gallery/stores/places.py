"""Where a gallery lives: in a folder, in PostgreSQL, or behind the server of an encrypted gallery."""

import re
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql

from veilface.errors import EditedError, GalleryError, KeyFileError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Keyring
from veilface.gallery.stores.database import Database, shown

DATABASE_FILE = "gallery.sqlite"
ENCRYPTED_DATABASE_FILE = "encrypted.sqlite"


def is_postgres(location: Location) -> bool:
    return str(location).startswith(("postgresql://", "postgres://"))


def is_server(location: Location) -> bool:
    return str(location).startswith(("http://", "https://"))


def is_folder(location: Location) -> bool:
    return "://" not in str(location)


def is_encrypted(location: Location) -> bool:
    return is_server(location) or (
        is_folder(location) and Path(location, ENCRYPTED_DATABASE_FILE).is_file()
    )


def is_vacant(location: Location) -> bool:
    """Whether a gallery can be built here."""
    if is_postgres(location):
        with closing(Database(str(location))) as database, database.transaction() as connection:
            return not sql.inspect(connection).has_table("header")
    return not (Path(location).is_dir() and any(Path(location).iterdir()))


def open_database(location: Location) -> Database:
    file = Path(location, ENCRYPTED_DATABASE_FILE if is_encrypted(location) else DATABASE_FILE)
    if is_vacant(location) if is_postgres(location) else not file.is_file():
        raise GalleryError(
            f"{shown(location)} is not a gallery. Make one with `veilface init` (Gallery.create)."
        )
    return Database(str(location) if is_postgres(location) else file)


def gallery_id(location: Location) -> str:
    """Read without the key."""
    with closing(open_database(location)) as database, database.transaction() as connection:
        return checked_id(connection.scalar(sql.text("SELECT gallery_id FROM header")), location)


def checked_id(found: object, location: Location) -> str:
    """The id goes into file names."""
    if not isinstance(found, str) or not re.fullmatch("[0-9a-f]{32}", found):
        raise EditedError(f"The header of {shown(location)} was edited or damaged.")
    return found


def holds(location: Location, file: Path) -> bool:
    return is_folder(location) and file.resolve().is_relative_to(Path(location).resolve())


def new_keyring(location: Location, key_file: Location | None, gallery_id: str) -> Keyring:
    keyring = Keyring(key_file, gallery_id)
    if holds(location, keyring.path):
        raise KeyFileError(
            "The key file must be outside the gallery: whoever has both can read every code."
        )
    return keyring
