"""Exports: a folder of surrogates with their salts and tags, and the model pack."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import EditedError, GalleryError, NewerFormatError, StaleRecordError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Keyring
from veilface.gallery.stores.surrogate.ledger import BATCH, Change, Entry, Ledger, fingerprint
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Protector, Record
from veilface.gallery.stores.surrogate.vault import Vault, build
from veilface.packs.pack import PACK_FOLDER, ModelPack
from veilface.plumbing.files import new_folder, write_new

INDEX_FILE = "export.json"
_HEX_FIELDS = ("salt", "tag", "sealed_code")


def _index_tag(protector: Protector, index: dict[str, Any]) -> bytes:
    content = {name: value for name, value in index.items() if name != "tag"}
    return (
        protector.tag("export tag", json.dumps(content, sort_keys=True, separators=(",", ":")))
        .hex()
        .encode()
    )


def export(vault: Vault, folder: Path) -> None:
    with new_folder(folder), vault.reading() as ledger:
        vault.pack.copy_to(folder / PACK_FOLDER)
        (folder / "surrogates").mkdir()
        rows: list[dict[str, Any]] = []
        for record in (record for records in ledger.subjects() for record in records):
            file = f"surrogates/{len(rows) + 1:07}.png"
            write_new(folder / file, record.surrogate)
            row = {"subject": record.subject, "eye": record.eye, "file": file, "lock": record.lock}
            rows.append(row | {name: (getattr(record, name) or b"").hex() for name in _HEX_FIELDS})
        index = {
            "format": GALLERY_FORMAT,
            "gallery_id": vault.id,
            "key_id": ledger.protector.key.id,
            "pack_digest": vault.pack.digest,
            "records": rows,
            "generations": {
                t: e.generation for b in ledger.buckets() for t, e in ledger.entries(b).items()
            },
        }
        index["tag"] = _index_tag(ledger.protector, index).decode()
        write_new(folder / INDEX_FILE, json.dumps(index, indent=1).encode())


def _read_index(folder: Path) -> dict[str, Any]:
    try:
        index = json.loads((folder / INDEX_FILE).read_bytes())
        if index["format"] > GALLERY_FORMAT:
            raise NewerFormatError(f"The export {folder}", index["format"], GALLERY_FORMAT)
        for name in ("gallery_id", "key_id", "pack_digest", "tag"):
            bytes.fromhex(index[name])
    except OSError as error:
        raise GalleryError(f"{folder} is not an export: {INDEX_FILE}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise EditedError(f"{folder / INDEX_FILE} was edited or damaged.") from None
    return index


def _record(folder: Path, row: dict[str, str], generation: int) -> Record:
    try:
        picture = (folder / row["file"]).read_bytes()
    except OSError as error:
        raise GalleryError(
            f"The export is incomplete: {folder / row['file']}: {error.strerror}."
        ) from None
    salt, tag, sealed_code = (bytes.fromhex(row[name]) for name in _HEX_FIELDS)
    return Record(
        row["subject"], row["eye"], generation, row["lock"], salt, tag, sealed_code or None, picture
    )


def _merge(ledger: Ledger, folder: Path, index: dict[str, Any]) -> list[str]:
    """Take each subject that the gallery has no later word on. Returns the others."""
    if not bytes_eq(index["tag"].encode(), _index_tag(ledger.protector, index)):
        raise EditedError(f"{folder / INDEX_FILE} was edited or damaged.")
    rows, stale, changes = defaultdict(list), [], {}
    for row in index["records"]:
        rows[ledger.protector.token(row["subject"])].append(row)
    for token, generation in sorted(index["generations"].items()):
        records = [_record(folder, row, generation) for row in rows[token]]
        current = ledger.entry(token)
        for record in records:
            ledger.protector.check(record)
        if generation > current.generation or Entry(generation, fingerprint(records)) == current:
            changes[token] = Change(generation, records)
        elif records:
            stale.append(records[0].subject)
        if len(changes) == BATCH:
            ledger.put(changes)
            changes = {}
    ledger.put(changes)
    return sorted(stale)


def import_into(vault: Vault, folder: Path) -> None:
    index = _read_index(folder)
    if index["gallery_id"] != vault.id:
        raise GalleryError(
            f"{folder} is an export of another gallery. Import it into a new folder."
        )
    with vault.writing() as ledger:
        if index["key_id"] != ledger.protector.key.id:
            raise StaleRecordError(
                f"The export {folder} is stale, or this gallery is: their keys differ."
            )
        stale = _merge(ledger, folder, index)
    if stale:
        raise StaleRecordError(
            f"The export is stale for {len(stale)} subjects, renewed, replaced or removed since: "
            f"{', '.join(map(repr, stale[:20]))}. They were left as they are. Any others were imported."
        )


def rebuild(location: Location, export_folder: Path, key_file: Location | None) -> None:
    index = _read_index(export_folder)
    key = Keyring(key_file, index["gallery_id"]).key(index["key_id"])
    pack = ModelPack(export_folder / PACK_FOLDER, index["pack_digest"])
    build(
        location,
        index["gallery_id"],
        key,
        pack,
        lambda ledger: _merge(ledger, export_folder, index),
    )
