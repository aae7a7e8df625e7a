"""The keyless side: it stores ciphertexts and computes on them. Bytes come in, and bytes go out."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sql

from veilface.errors import (
    ConflictError,
    GalleryError,
    MessageError,
    NewerFormatError,
    WrongKeyError,
)
from veilface.gallery.stores.database import Database
from veilface.gallery.stores.encrypted import messages as m
from veilface.gallery.stores.encrypted import scheme
from veilface.gallery.stores.encrypted.scheme import PAGE
from veilface.gallery.stores.encrypted.shards import Shards
from veilface.gallery.stores.encrypted.storage import HEADER, TABLES, Storage
from veilface.gallery.stores.places import ENCRYPTED_DATABASE_FILE, open_database
from veilface.packs.pack import PACK_FOLDER, ModelPack


def create_store(folder: Path, description: m.Description, pack: ModelPack) -> None:
    pack.copy_to(folder / PACK_FOLDER)
    with (
        closing(Database(folder / ENCRYPTED_DATABASE_FILE, create=True)) as db,
        db.transaction(write=True) as connection,
    ):
        TABLES.create_all(connection)
        connection.execute(
            HEADER.insert(), {"format": m.ENCRYPTED_FORMAT, **msgspec.structs.asdict(description)}
        )


class Server:
    def __init__(self, folder: Path) -> None:
        self._database, self._shards = open_database(folder), Shards()
        try:
            with self._database.transaction() as connection:
                if (
                    found := connection.scalar(sql.select(HEADER.c.format)) or 0
                ) > m.ENCRYPTED_FORMAT:
                    raise NewerFormatError(f"The gallery {folder}", found, m.ENCRYPTED_FORMAT)
                header = Storage(connection).header
            self._pack = ModelPack(folder / PACK_FOLDER, header.pack_digest)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()
        self._shards.close()

    def handle(
        self, message: bytes, note: Callable[[dict[str, Any]], object] = lambda facts: None
    ) -> bytes:
        """A request that fails changes nothing, and its reply says why. `note` hears what an audit log needs."""
        key_id = ""
        try:
            key_id, request = m.read(message, m.Request)
            note(_facts(request))
            with self._database.transaction(
                write=isinstance(request, m.Write | m.Stage | m.Commit)
            ) as connection:
                reply = self._answer(Storage(connection), key_id, request)
        except (MessageError, WrongKeyError, GalleryError) as error:
            name: Any = type(error).__name__
            reply = m.Failure(name, str(error))
        except (ValueError, RuntimeError) as error:  # what SEAL raises for a bad ciphertext
            reply = m.Failure("MessageError", f"A message is malformed: {error}.")
        if isinstance(reply, m.Failure):
            note({"error": reply.error})
        return m.write(key_id, reply)

    def _answer(self, storage: Storage, key_id: str, request: m.Request) -> m.Body:
        header = storage.header
        if isinstance(request, m.Describe):
            return m.Description(header.gallery_id, header.pack_digest, header.key_id, header.tag)
        if key_id != header.key_id:
            raise WrongKeyError(
                f"Wrong key: a message is for key {key_id[:16]!r}, and the gallery's is {header.key_id}."
            )
        if getattr(request, "revision", header.revision) != header.revision:
            raise ConflictError(
                "Other writers kept changing the gallery. Try again when it is quieter."
            )
        match request:
            case m.GetPack():
                return m.PackFiles(self._pack.files)
            case m.ListSubjects():
                return m.Subjects(storage.subjects())
            case m.Look(subjects, count):
                return m.State(
                    header.revision, storage.slots(subjects), storage.free_slots(count), header.end
                )
            case m.Fetch(_, layout, number):
                return m.Fetched(storage.unit(layout, number))
            case m.Verify(subject, probe):
                return _verify(storage, subject, probe)
            case m.Search(probe):
                replies = self._shards.search(
                    probe, storage.block_revisions(), lambda n: storage.unit("block", n)
                )
                return m.Searched(
                    header.used,
                    [(names, *replies[n]) for n, names in enumerate(storage.directories())],
                )
            case m.Write():
                _write(storage, request)
            case m.Stage(_, next_key_id, units):
                if next_key_id == key_id:
                    raise MessageError("A message is malformed: the next key is the present one.")
                for unit in units:
                    storage.put(next_key_id, unit)
            case m.Commit(_, next_key_id, tag):
                if storage.count_units(next_key_id) != storage.count_units(key_id):
                    raise MessageError(
                        "The key cannot change: not every ciphertext has been replaced."
                    )
                storage.advance(next_key_id, tag)
        return m.Done()


def _facts(request: m.Request) -> dict[str, Any]:
    facts: dict[str, Any] = {"action": f"encrypted {type(request).__name__.lower()}"}
    if isinstance(request, m.Verify):
        facts["subject"] = request.subject
    if isinstance(request, m.Write):
        facts["enrolled"] = [subject for subject, slots in request.slots.items() if slots]
        facts["removed"] = [subject for subject, slots in request.slots.items() if not slots]
    return facts


def _verify(storage: Storage, subject: str, probe: bytes) -> m.Verified:
    (loaded,), replies = scheme.load([probe], 1), {}
    for eye, slot in storage.slots([subject]).get(subject, {}).items():
        number, position = divmod(slot, PAGE.capacity)
        (page,) = scheme.load(storage.unit("page", number), 1)
        replies[eye] = position, scheme.score_page(page, loaded, position)
    return m.Verified(replies)


def _write(storage: Storage, request: m.Write) -> None:
    def units_of(slots: dict[str, m.Slots]) -> set[tuple[str, int]]:
        every = [slot for own in slots.values() for slot in own.values()]
        return {
            (name, slot // layout.capacity)
            for name, layout in scheme.LAYOUTS.items()
            for slot in every
        }

    vacated = units_of(storage.slots(list(request.slots)))
    needed = sorted((*unit, unit in vacated) for unit in vacated | units_of(request.slots))
    if sorted((unit.layout, unit.number, unit.replaces) for unit in request.units) != needed:
        raise MessageError("A message is malformed: its ciphertexts are not those of its slots.")
    storage.assign(request.slots)
    for unit in request.units:
        storage.put(storage.header.key_id, unit)
    storage.advance(storage.header.key_id, storage.header.tag)
