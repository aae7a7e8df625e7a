"""All that passes between client and server: a SHA-256 checksum, then MessagePack of a key id and a body."""

import hashlib
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from veilface.errors import MessageError

ENCRYPTED_FORMAT = 1

Number = Annotated[int, Meta(ge=0, lt=2**40)]
Slots = dict[str, Number]  # by eye
LayoutName = Literal["page", "block"]
Directory = list[
    tuple[str, list[int]] | None
]  # for each position of a block: the subject, and all their slots


class Channel(Protocol):
    def handle(self, message: bytes) -> bytes: ...

    def close(self) -> None: ...


class Body(Struct, tag=True, forbid_unknown_fields=True):
    pass


class Unit(Struct):
    """A page or a block. It replaces the stored one, or is added to it."""

    layout: LayoutName
    number: Number
    ciphertexts: list[bytes]
    replaces: bool = True


# Requests, each followed by its reply.


class Describe(Body):
    pass


class Description(Body):
    gallery_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    pack_digest: str
    key_id: str
    tag: bytes


class GetPack(Body):
    pass


class PackFiles(Body):
    files: dict[str, bytes]


class ListSubjects(Body):
    pass


class Subjects(Body):
    names: list[str]


class Look(Body):
    subjects: list[str]
    free_slots: Annotated[int, Meta(ge=0, le=10_000)]


class State(Body):
    revision: int
    slots: dict[str, Slots]  # of those subjects who are enrolled
    free: list[int]
    end: int  # no slot from here on has been used


class Fetch(Body):
    revision: int
    layout: LayoutName
    number: Number


class Fetched(Body):
    ciphertexts: list[bytes]


class Verify(Body):
    subject: str
    probe: bytes


class Verified(Body):
    replies: dict[str, tuple[int, bytes]]  # by eye: the position in its page, and the scores


class Search(Body):
    probe: list[bytes]


class Searched(Body):
    references: int
    blocks: list[tuple[bytes, bytes, bytes]]  # the directory, the face scores and the iris scores


class Write(Body):
    revision: int
    slots: dict[str, Slots]  # each subject's new ones; none removes the subject
    units: list[Unit]


class Stage(Body):
    """Units under the next key, kept aside until Commit."""

    revision: int
    next_key_id: str
    units: list[Unit]


class Commit(Body):
    revision: int
    next_key_id: str
    tag: bytes


class Done(Body):
    pass


class Failure(Body):
    error: Literal["MessageError", "WrongKeyError", "ConflictError", "GalleryError"]
    message: str


Request = (
    Describe | GetPack | ListSubjects | Look | Fetch | Verify | Search | Write | Stage | Commit
)


def write(key_id: str, body: Body) -> bytes:
    payload = msgspec.msgpack.encode((key_id, body))
    return hashlib.sha256(payload).digest() + payload


def read(message: bytes, expected: Any) -> tuple[str, Any]:
    """The key id, and a body of the expected type."""
    checksum, payload = message[:32], memoryview(message)[32:]
    if hashlib.sha256(payload).digest() != checksum:
        raise MessageError("A message is truncated or damaged: it fails its checksum.")
    try:
        return msgspec.msgpack.decode(payload, type=tuple[str, expected])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MessageError(f"A message is malformed: {error}.") from None
