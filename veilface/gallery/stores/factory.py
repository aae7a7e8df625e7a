"""Makes and opens the store that a place holds. The encrypted one needs an extra, so loads late."""

from collections.abc import Iterable

from veilface.gallery.inputs import Location
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.store import Enrolment, Store
from veilface.gallery.stores.surrogate import creation
from veilface.gallery.stores.surrogate.store import SurrogateStore
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.packs.pack import ModelPack


def open_store(place: Place, key_file: Location | None, access_token: str | None = None) -> Store:
    if place.is_encrypted:
        from veilface.gallery.stores.encrypted.client import EncryptedStore

        return EncryptedStore(place, key_file, place.connect(access_token))
    return SurrogateStore(Vault(place, key_file))


def create_surrogate_store(place: Place, key_file: Location | None, pack: ModelPack) -> None:
    creation.create(place, key_file, pack)


def create_encrypted_store(
    place: Place, key_file: Location | None, pack: ModelPack, people: Iterable[Enrolment] = ()
) -> None:
    from veilface.gallery.stores.encrypted.creation import create

    create(place.folder_for_encrypted(), key_file, pack, people)
