"""Keeps a new id from looking like one that is enrolled, through characters that cannot be seen.

Ids are stored and found exactly as they are given. A table lists the few that differ from their
skeleton, which is what is left of an id without such characters.
"""

import re
import unicodedata
from collections.abc import Iterable

import sqlalchemy as sql

from veilface.errors import SubjectExistsError, VeilfaceError

# Joiners and variation selectors, which Persian, Indic, Mongolian and Japanese names need.
_SHAPERS = re.compile("[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# What is drawn as nothing, though Unicode does not class it as a format character.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u2065\u2800\u3164\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)

TABLE = sql.Table(
    "lookalikes",
    sql.MetaData(),
    sql.Column("subject", sql.Text, primary_key=True),
    sql.Column("skeleton", sql.Text, nullable=False, index=True),
)
_SKELETONS = sql.bindparam("skeletons", expanding=True, type_=sql.Text)
_QUERY = sql.select(TABLE.c.subject).where(TABLE.c.skeleton.in_(_SKELETONS))
_DELETE = TABLE.delete().where(TABLE.c.subject == sql.bindparam("id"))


def _is_invisible(letter: str) -> bool:
    is_listed = _SHAPERS.match(letter) or _BLANKS.match(letter)
    return bool(is_listed) or unicodedata.category(letter) in ("Cf", "Zl", "Zp")


def skeleton(subject: str) -> str:
    if subject.isascii():
        return subject
    visible = "".join(letter for letter in subject if not _is_invisible(letter))
    return unicodedata.normalize("NFC", re.sub(r"\s", " ", visible)).strip()


def check_new(subject: str, alike: Iterable[str]) -> None:
    """Raises unless an id can be enrolled. `alike` holds the enrolled ids with its skeleton."""
    for other in alike:
        raise SubjectExistsError(
            f"{subject!a} looks like {other!a}, who is already enrolled: "
            "they differ only in characters that cannot be seen."
        )
    for before, letter in zip(" " + subject, subject, strict=False):
        can_shape = _SHAPERS.match(letter) and not before.isascii() and skeleton(subject)
        if _is_invisible(letter) and not can_shape:
            name = unicodedata.name(letter, "with no name")
            raise VeilfaceError(
                f"The subject id {subject!a} holds a character that cannot be seen: "
                f"U+{ord(letter):04X} {name}. Type the id again without it."
            )


def listed_like(connection: sql.Connection, subjects: Iterable[str]) -> list[str]:
    """The listed ids with these ones' skeletons. A skeleton itself is never listed."""
    return list(connection.scalars(_QUERY, {"skeletons": list(map(skeleton, subjects))}))


def update(connection: sql.Connection, added: Iterable[str], removed: Iterable[str] = ()) -> None:
    new = {subject for subject in added if skeleton(subject) != subject}
    old = {subject for subject in removed if skeleton(subject) != subject}
    if new or old:
        connection.execute(_DELETE, [{"id": subject} for subject in new | old])
    if new:
        rows = [{"subject": subject, "skeleton": skeleton(subject)} for subject in new]
        connection.execute(TABLE.insert(), rows)
