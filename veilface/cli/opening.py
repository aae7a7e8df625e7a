"""How the commands open a gallery, and name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

import veilface
from veilface.cli.service import logged_change
from veilface.manifest import normal_id
from veilface.service.audit_log import Entry


def shown(place: str) -> str:
    from veilface.gallery.stores.urls import shown

    return shown(place)


def open_gallery(place: str, key_file: Path | None) -> "veilface.Gallery":
    """Says on standard error if it is a restored one that leaves subjects out."""
    gallery = veilface.Gallery.open(place, key_file)
    if gallery.left_out:
        typer.echo(
            f"{shown(place)} is a copy from before {len(gallery.left_out)} of its subjects were "
            "removed. They are left out, and its next change erases them. "
            "`veilface restore-removed` takes them back.",
            err=True,
        )
    return gallery


@contextmanager
def open_logged(
    place: str,
    key_file: Path | None,
    action: str,
    subject: str | None = None,
    new_subject: str | None = None,
) -> Iterator[tuple["veilface.Gallery", Entry]]:
    """For a command that changes or copies a gallery. It does not run unless it can be logged."""
    facts: Entry = {} if subject is None else {"subject": normal_id(subject)}
    if new_subject is not None:
        facts["new_subject"] = normal_id(new_subject)
    with open_gallery(place, key_file) as gallery:
        if gallery.left_out:
            facts["left_out"] = gallery.left_out
        with logged_change(place, action, **facts) as entry:
            yield gallery, entry
