"""Makes an encrypted gallery: a folder for the server, and a key file for the client."""

import secrets
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

from veilface.errors import GalleryError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Key
from veilface.gallery.stores import places
from veilface.gallery.stores.encrypted.messages import Description
from veilface.gallery.stores.encrypted.scheme import BLOCK, new_secret_key
from veilface.gallery.stores.encrypted.server import Server, create_store
from veilface.gallery.stores.encrypted.session import Session, header_tag
from veilface.gallery.stores.store import Enrolment
from veilface.packs.pack import ModelPack
from veilface.plumbing.files import new_folder


def create(
    location: Location, key_file: Location | None, pack: ModelPack, people: Iterable[Enrolment] = ()
) -> None:
    """The key is written last, so a gallery that was cut short never opens."""
    if not places.is_folder(location):
        raise GalleryError(
            "An encrypted gallery is made in a folder. Move that to the server afterwards."
        )
    folder, gallery_id, key, people = (
        Path(location),
        secrets.token_hex(16),
        Key(new_secret_key()),
        iter(people),
    )
    keyring = places.new_keyring(folder, key_file, gallery_id)
    with new_folder(folder):
        create_store(
            folder,
            Description(gallery_id, pack.digest, key.id, header_tag(key, gallery_id, pack.digest)),
            pack,
        )
        with closing(Server(folder)) as server:
            session = Session(server, key)
            while batch := list(islice(people, BLOCK.capacity)):
                session.enroll(batch, pack.rule)
        keyring.create(key)
