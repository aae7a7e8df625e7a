"""Makes and opens the store that a place holds. The encrypted one needs an extra, so loads late."""

from collections.abc import Iterable
from pathlib import Path

from veilface.gallery.inputs import Location
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.store import Enrolment, Store
from veilface.gallery.stores.surrogate import creation
from veilface.gallery.stores.surrogate.store import SurrogateStore
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.packs.pack import ModelPack


def open_store(place: Place, key_file: Location | None, access_token: str | None = None) -> Store:
    if not place.is_encrypted:
        return SurrogateStore(Vault(place, key_file))

    from veilface.gallery.stores.encrypted.client import EncryptedStore
    from veilface.gallery.stores.encrypted.server import Server
    from veilface.gallery.stores.encrypted.transport import HttpChannel

    if place.is_remote:
        return EncryptedStore(place, key_file, HttpChannel(place.location, access_token))
    return EncryptedStore(place, key_file, Server(Path(place.location)))


def create_surrogate_store(place: Place, key_file: Location | None, pack: ModelPack) -> None:
    creation.create(place, key_file, pack)


def create_encrypted_store(
    place: Place, key_file: Location | None, pack: ModelPack, people: Iterable[Enrolment] = ()
) -> None:
    from veilface.gallery.stores.encrypted.creation import create

    create(place.folder_for_encrypted(), key_file, pack, people)
