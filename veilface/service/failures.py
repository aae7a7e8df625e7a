"""The table of failed attempts. It names nobody without the access file's secret.

It needs only the base install, so that the command line can clear a subject's rows.
"""

import hashlib
import hmac
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sql

from veilface.gallery.stores.places import Place
from veilface.service.access import AccessFile
from veilface.service.limits import Locked

RELEASED_NAME = "failures"  # the first release's table
RELEASED_SECONDS = 24 * 60 * 60  # and its longest limit

ATTEMPTS = sql.Table(
    "attempts",
    sql.MetaData(),
    sql.Column("who", sql.Text, nullable=False, index=True),
    sql.Column("time", sql.Double, nullable=False),
    sql.Column("expires", sql.Double, nullable=False),
)
_OF_THESE = ATTEMPTS.c.who.in_(sql.bindparam("whos", expanding=True))
_EXPIRED = ATTEMPTS.c.expires <= sql.bindparam("now")
_SELECT = sql.select(ATTEMPTS.c.who, ATTEMPTS.c.time).where(_OF_THESE).order_by(ATTEMPTS.c.time)
_SELECT_RELEASED = sql.text(f"SELECT who, time FROM {RELEASED_NAME}")
_INSERT = ATTEMPTS.insert()
_DELETE = ATTEMPTS.delete().where(_OF_THESE)
_DELETE_EXPIRED = _DELETE.where(_EXPIRED)


class Account(NamedTuple):
    """Whom a failure is counted against."""

    kind: Locked
    name: str


@dataclass(frozen=True)
class Sheet:
    """The table, inside one write transaction."""

    connection: sql.Connection
    secret: bytes

    def times(self, accounts: Collection[Account]) -> dict[Account, list[float]]:
        """When each account failed, oldest first."""
        by_who = {self._who(account): account for account in accounts}
        found = defaultdict(list)
        for who, when in self.connection.execute(_SELECT, {"whos": list(by_who)}):
            found[by_who[who]].append(when)
        return found

    def add(self, lifetimes: Iterable[tuple[Account, float]], now: float) -> None:
        """Write a row for each account, to be kept for so many seconds.

        A row with no lifetime is written too, and then deleted. So a right attempt needs the same
        room and time as a wrong one, and a store that cannot count the one refuses the other.
        """
        rows = [
            {"who": self._who(account), "time": now, "expires": now + seconds}
            for account, seconds in lifetimes
        ]
        self.connection.execute(_INSERT, rows)
        whos = list({row["who"] for row in rows})
        self.connection.execute(_DELETE_EXPIRED, {"whos": whos, "now": now})

    def clear(self, account: Account) -> int:
        """Delete an account's rows, and say how many there were."""
        return self.connection.execute(_DELETE, {"whos": [self._who(account)]}).rowcount

    def move(self, old: Account, new: Account) -> None:
        """Give one account's rows to another, in place of its own."""
        self.clear(new)
        self.connection.execute(
            ATTEMPTS.update().filter_by(who=self._who(old)).values(who=self._who(new))
        )

    def purge(self, now: float) -> None:
        """Delete everyone's expired rows."""
        self.connection.execute(ATTEMPTS.delete().where(_EXPIRED), {"now": now})

    def take_over(self, released: Iterable[sql.Row]) -> None:
        """Keep the first release's counts, under keyed names."""
        for digest, when in released:
            who = _keyed(self.secret, digest)
            # Another process, or a start that was killed, may have copied this row already.
            self.connection.execute(_DELETE.where(ATTEMPTS.c.time == when), {"whos": [who]})
            row = {"who": who, "time": when, "expires": when + RELEASED_SECONDS}
            self.connection.execute(_INSERT, row)

    def _who(self, account: Account) -> str:
        # The inner hash is what the first release stored, so that its counts can be kept.
        label = "subject" if account.kind == "subject" else "token"
        digest = hashlib.sha256(f"{label} {account.name}".encode()).hexdigest()
        return _keyed(self.secret, digest)


def _keyed(secret: bytes, digest: str) -> str:
    return hmac.digest(secret, digest.encode(), "sha256").hex()


class Failures:
    """The counts of one gallery, shared by all of its service's processes."""

    def __init__(self, place: Place, access: AccessFile) -> None:
        self._place = place
        self._access = access
        self._database = place.side_database("attempts")
        with self._database.transaction(write=True) as connection:
            ATTEMPTS.create(connection, checkfirst=True)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def editing(self) -> Iterator[Sheet]:
        """One transaction, durable at its end. Processes take turns."""
        secret = self._access.secret()
        with self._database.transaction(write=True) as connection:
            yield Sheet(connection, secret)

    def migrate(self) -> None:
        """Move in the first release's counts, whose hashes had no key, and drop their table."""
        with (
            self.editing() as sheet,
            closing(self._place.side_database(RELEASED_NAME)) as database,
            database.transaction() as connection,
        ):
            if sql.inspect(connection).has_table(RELEASED_NAME):
                sheet.take_over(connection.execute(_SELECT_RELEASED))
            sheet.purge(time.time())
        with self.editing() as sheet:  # only once the copies are committed
            self._place.drop_side_database(sheet.connection, RELEASED_NAME)

    def rename(self, old: str, new: str) -> None:
        """Let a subject's failures follow them to their new id."""
        with self.editing() as sheet:
            sheet.move(Account("subject", old), Account("subject", new))

    def clear(self, accounts: Iterable[Account]) -> int:
        """Delete the accounts' failures, and say how many there were."""
        with self.editing() as sheet:
            return sum(sheet.clear(account) for account in accounts)
