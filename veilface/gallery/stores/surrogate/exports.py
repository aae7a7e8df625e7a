"""An export: a folder of surrogates with their salts and tags, and the model pack."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import EditedError, GalleryError, NewerFormatError
from veilface.gallery.stores.state import History
from veilface.gallery.stores.surrogate.header import context_in
from veilface.gallery.stores.surrogate.ledger import Change, Ledger
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Protector, Record
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.packs.pack import PACK_FOLDER, ModelPack
from veilface.plumbing.files import new_folder, write_new

INDEX_FILE = "export.json"
_PICTURES = "surrogates"
_HEX_FIELDS = ("salt", "tag", "sealed_code")


def _index_tag(protector: Protector, index: dict[str, Any]) -> str:
    content = {name: value for name, value in index.items() if name != "tag"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return protector.tag("export tag", text).hex()


def _read_bucket(ledger: Ledger, bucket: str) -> tuple[dict[str, int], list[Record]]:
    generations = {name: entry.generation for name, entry in ledger.entries(bucket).items()}
    return generations, [record for records in ledger.subjects_in(bucket) for record in records]


def write(vault: Vault, folder: Path, left_out: Collection[str]) -> None:
    """Others can write meanwhile. Each subject is exported as they were at some moment of it."""
    start = vault.snapshot()
    protector = start.protector
    with new_folder(folder, (PACK_FOLDER, _PICTURES, INDEX_FILE)):
        protector.pack.copy_to(folder / PACK_FOLDER)
        (folder / _PICTURES).mkdir()
        rows: list[dict[str, str]] = []
        generations: dict[str, int] = {}
        for own_generations, records in vault.sweep(start, _read_bucket):
            generations |= own_generations
            for record in records:
                if record.subject in left_out:
                    generations.pop(protector.pseudonym(record.subject), None)
                    continue
                file = f"{_PICTURES}/{len(rows) + 1:07}.png"
                write_new(folder / file, record.surrogate)
                rows.append(_row(protector.with_sealed_lock(record), file))
        index = protector.context._asdict() | {
            "format": GALLERY_FORMAT,
            "key_id": protector.key.id,
            "pack_digest": protector.pack.digest,
            "history": {"home": vault.mark, "seen": start.state.history.seen},
            "records": rows,
            "generations": generations,
        }
        index["tag"] = _index_tag(protector, index)
        write_new(folder / INDEX_FILE, json.dumps(index, indent=1).encode())


def _row(record: Record, file: str) -> dict[str, str]:
    row = {"subject": record.subject, "eye": record.eye, "file": file, "lock": record.lock}
    for name in _HEX_FIELDS:
        row[name] = (getattr(record, name) or b"").hex()
    return row


class Export:
    """One of any format, to read. Nothing in it is vouched for until `check` has passed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._index = index = json.loads((folder / INDEX_FILE).read_bytes())
            if index["format"] > GALLERY_FORMAT:
                raise NewerFormatError(f"The export {folder}", index["format"], GALLERY_FORMAT)
            self.context = context_in(index)
            self.history = History(**index.get("history", {}))
            for name in ("gallery_id", "key_id", "pack_digest", "tag"):
                bytes.fromhex(index[name])
        except OSError as error:
            raise GalleryError(
                f"{folder} is not an export: {INDEX_FILE}: {error.strerror}."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise self._edited() from None
        self.key_id: str = index["key_id"]
        self.pack_digest: str = index["pack_digest"]

    def pack(self) -> ModelPack:
        return ModelPack(self.folder / PACK_FOLDER, self.pack_digest)

    def check(self, protector: Protector) -> None:
        if not bytes_eq(self._index["tag"].encode(), _index_tag(protector, self._index).encode()):
            raise self._edited()

    def subjects(self, protector: Protector) -> Iterator[tuple[str, Change]]:
        """Each pseudonym in order, with its checked records. A removed subject has none."""
        rows = defaultdict(list)
        for row in self._index["records"]:
            rows[protector.pseudonym(row["subject"])].append(row)
        for pseudonym, generation in sorted(self._index["generations"].items()):
            records = [self._record(row, generation) for row in rows[pseudonym]]
            for record in records:
                protector.check(record)
            yield pseudonym, Change(generation, list(map(protector.with_sealed_lock, records)))

    def _record(self, row: dict[str, str], generation: int) -> Record:
        file = self.folder / row["file"]
        try:
            picture = file.read_bytes()
        except OSError as error:
            raise GalleryError(f"The export is incomplete: {file}: {error.strerror}.") from None
        salt, tag, sealed_code = (bytes.fromhex(row[name]) for name in _HEX_FIELDS)
        whose = row["subject"], row["eye"]
        return Record(*whose, generation, row["lock"], salt, tag, sealed_code or None, picture)

    def _edited(self) -> EditedError:
        return EditedError(f"{self.folder / INDEX_FILE} was edited or damaged.")
