"""The header: one row, whose tag vouches for all else that a gallery holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from cryptography.hazmat.primitives.constant_time import bytes_eq

from veilface.errors import NewerFormatError
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.state import State
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Context, Protector
from veilface.gallery.stores.surrogate.tables import HEADER


@dataclass(frozen=True)
class Header:
    protector: Protector
    digests: bytes  # of the ledger's buckets
    state: State
    format: int = GALLERY_FORMAT


def context_in(values: Mapping[str, Any]) -> Context:
    """Of a header or an export. Format 1 could change neither its format nor its pack."""
    if values["format"] == 1:
        return Context(values["gallery_id"], 1, values["pack_digest"])
    return Context(values["gallery_id"], values["first_format"], values["first_pack_digest"])


def checked_values(place: Place, row: sql.Row | None) -> dict[str, Any]:
    """By column, if they have the right types. That needs no key."""
    values = row._asdict() if row else {}
    found = values.get("format")
    if isinstance(found, int) and found > GALLERY_FORMAT:
        raise NewerFormatError(f"The gallery {place.shown}", found, GALLERY_FORMAT)
    for column in HEADER.c:
        is_needed = found != 1 or not column.nullable
        if is_needed and not isinstance(values.get(column.name), column.type.python_type):
            raise place.edited_header()
    place.checked_id(values["gallery_id"])
    return values


def read(
    place: Place, row: sql.Row | None, protector_for: Callable[[Context, str, str], Protector]
) -> Header:
    """`protector_for` takes the context, the key's id and the pack's digest."""
    values = checked_values(place, row)
    protector = protector_for(context_in(values), values["key_id"], values["pack_digest"])
    if not bytes_eq(values["tag"], _tag(protector, values)):
        raise place.edited_header()
    state = State() if values["format"] == 1 else State.open(protector.sealer, values["state"])
    return Header(protector, values["bucket_digests"], state, values["format"])


def write(connection: sql.Connection, header: Header) -> None:
    protector = header.protector
    values = protector.context._asdict() | {
        "format": GALLERY_FORMAT,
        "pack_digest": protector.pack.digest,
        "key_id": protector.key.id,
        "bucket_digests": header.digests,
        "state": header.state.seal(protector.sealer),
    }
    values["tag"] = _tag(protector, values)
    if not connection.execute(HEADER.update(), values).rowcount:
        connection.execute(HEADER.insert(), values)


def _tag(protector: Protector, values: Mapping[str, Any]) -> bytes:
    covered = ["bucket_digests"]
    if values["format"] != 1:
        covered += ["format", "pack_digest", "state"]
    return protector.tag("header tag", *(values[name] for name in covered))
