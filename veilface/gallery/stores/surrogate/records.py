"""Turns a code into a protected record, and back. docs/format.md specifies every byte."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import EditedError, SwappedRecordError
from veilface.fusion.rotation import rotation
from veilface.gallery.keys.keyring import Key, Part, encode, mac
from veilface.generators import surrogate
from veilface.packs.pack import ModelPack

GALLERY_FORMAT = 1
OWNER_BYTES = 16


@dataclass(frozen=True)
class References:
    """A subject's codes by eye. With a lock, they are under its inner rotation."""

    codes: dict[str, np.ndarray] = field(repr=False)
    lock: str = ""


@dataclass(frozen=True)
class Record:
    """One eye of one subject."""

    subject: str
    eye: str
    generation: int
    lock: str = field(repr=False)
    salt: bytes = field(repr=False)
    tag: bytes = field(repr=False)
    sealed_code: bytes | None = field(repr=False)
    surrogate: bytes = field(repr=False)


class Protector:
    """Everything that is done with one key, for one gallery and its model pack."""

    def __init__(self, key: Key, gallery_id: str, pack: ModelPack) -> None:
        self.key, self._pack = key, pack
        self._context = (gallery_id, GALLERY_FORMAT, pack.digest)
        labels = ("subject token", "record owner", "record tag", "header tag", "export tag")
        self._mac_keys = {label: key.derive(label, *self._context) for label in labels}

    def tag(self, label: str, *parts: Part) -> bytes:
        return mac(self._mac_keys[label], *parts)

    def token(self, subject: str) -> str:
        """The subject's name in the ledger, which outlives the record and so must not hold the id."""
        return self.tag("subject token", subject)[:16].hex()

    def protect(
        self, subject: str, eye: str, generation: int, lock: str, code: np.ndarray
    ) -> Record:
        record = Record(subject, eye, generation, lock, secrets.token_bytes(32), b"", None, b"")
        record = replace(record, surrogate=self.draw(record, code))
        owner = self._owner(record)
        record = replace(record, tag=owner + self._content_tag(record, owner))
        sealed = self._seal(record).encrypt(
            bytes(12), code.astype("<f4").tobytes(), encode(record.tag)
        )
        return replace(record, sealed_code=sealed)

    def check(self, record: Record) -> None:
        owner, content_tag = record.tag[:OWNER_BYTES], record.tag[OWNER_BYTES:]
        if not bytes_eq(content_tag, self._content_tag(record, owner)):
            raise EditedError(
                f"The record of {record.subject!r} was edited or damaged: it fails its check."
            )
        if not bytes_eq(owner, self._owner(record)):
            raise SwappedRecordError(
                f"The record of {record.subject!r} was swapped: it belongs to another subject or eye."
            )

    def draw(self, record: Record, code: np.ndarray) -> bytes:
        """The face that a code gives under this record's rotation."""
        return surrogate.draw(self._pack.networks["generator"], self.rotation(record) @ code)

    def read(self, record: Record) -> np.ndarray:
        """The code, as the stored picture gives it."""
        return surrogate.read(self._pack.networks["reader"], record.surrogate) @ self.rotation(
            record
        )

    def exact_code(self, record: Record) -> np.ndarray:
        """The sealed code, which adds no error when it is drawn again. Without one, the picture's."""
        if record.sealed_code is None:
            return self.read(record)
        try:
            return np.frombuffer(
                self._seal(record).decrypt(bytes(12), record.sealed_code, encode(record.tag)), "<f4"
            )
        except InvalidTag:
            raise EditedError(
                f"The sealed code of {record.subject!r} was edited or damaged."
            ) from None

    def references(self, records: Sequence[Record]) -> References:
        return References(
            {record.eye: self.exact_code(record) for record in records}, records[0].lock
        )

    def cipher(self, label: str, salt: bytes, *parts: Part) -> ChaCha20Poly1305:
        """Each salt gives a key that seals one message, so the nonce can be zero."""
        return ChaCha20Poly1305(self.key.derive(label, *self._context, *parts, salt=salt))

    def _owner(self, record: Record) -> bytes:
        return self.tag("record owner", record.subject, record.eye, record.salt)[:OWNER_BYTES]

    def _content_tag(self, record: Record, owner: bytes) -> bytes:
        return self.tag(
            "record tag", owner, record.generation, record.lock, record.salt, record.surrogate
        )

    def rotation(self, record: Record) -> np.ndarray:
        return rotation(
            self.key.derive(
                "rotation", *self._context, record.subject, record.eye, salt=record.salt
            )
        )

    def _seal(self, record: Record) -> ChaCha20Poly1305:
        return self.cipher("seal", record.salt, record.subject, record.eye)
