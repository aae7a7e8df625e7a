"""Limits failed attempts. They are counted in a database, so that neither a restart nor a second process gives more."""

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import sqlalchemy as sql

from veilface.errors import VeilfaceError
from veilface.gallery.stores import places
from veilface.gallery.stores.database import Database
from veilface.service.limits import SUBJECT_LIMITS, TOKEN_LIMITS, Limit

_LONGEST = max(limit.seconds for limit in SUBJECT_LIMITS + TOKEN_LIMITS)

FAILURES = sql.Table(
    "failures",
    sql.MetaData(),
    sql.Column("who", sql.Text, nullable=False, index=True),
    sql.Column("time", sql.Double, nullable=False, index=True),
)
_TIMES = (
    sql.select(FAILURES)
    .where(FAILURES.c.who.in_(sql.bindparam("who", expanding=True)))
    .order_by(FAILURES.c.time)
)


class TooManyFailuresError(VeilfaceError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many failed attempts. Try again in {seconds} seconds.")
        self.seconds = seconds


class Limiter:
    def __init__(self, location: str) -> None:
        self._database = Database(
            location if places.is_postgres(location) else Path(location, "failures.sqlite"),
            create=True,
        )
        with self._database.transaction(write=True) as connection:
            FAILURES.create(connection, checkfirst=True)

    def close(self) -> None:
        self._database.close()

    def settle(self, token_name: str, subject: str | None, failed: bool) -> None:
        """Count an attempt's outcome, or raise if it may not be told. Attempts made at once take turns here."""
        limits = {_who("token", token_name): TOKEN_LIMITS} | (
            {_who("subject", subject): SUBJECT_LIMITS} if subject else {}
        )
        with (
            self._database.transaction() as connection
        ):  # the same work for either outcome, so time tells nothing
            _check(connection, limits)
        if failed:
            with self._database.transaction(write=True) as connection:
                _check(connection, limits)
                connection.execute(
                    FAILURES.delete().where(FAILURES.c.time < time.time() - _LONGEST)
                )
                connection.execute(
                    FAILURES.insert(), [{"who": who, "time": time.time()} for who in limits]
                )


def _check(connection: sql.Connection, limits: Mapping[str, Sequence[Limit]]) -> None:
    now, rows = time.time(), connection.execute(_TIMES, {"who": list(limits)}).all()
    for who, own in limits.items():
        times = [row.time for row in rows if row.who == who]
        ends = [
            times[-limit.failures] + limit.seconds for limit in own if len(times) >= limit.failures
        ]
        if max(ends, default=0) > now:
            raise TooManyFailuresError(math.ceil(max(ends) - now))


def _who(kind: str, name: str) -> str:
    return hashlib.sha256(f"{kind} {name}".encode()).hexdigest()
