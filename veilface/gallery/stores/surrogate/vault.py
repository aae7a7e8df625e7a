"""A gallery's database with its key: reading, writing, and changing the key or the pack."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import sqlalchemy as sql

from veilface.errors import ConflictError, GalleryError, IntegrityError
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Key, Keyring
from veilface.gallery.migrations import surrogate as migrations
from veilface.gallery.stores.common_tables import header_row
from veilface.gallery.stores.places import Place
from veilface.gallery.stores.state import Judge
from veilface.gallery.stores.surrogate import header, learning, redrawing
from veilface.gallery.stores.surrogate.header import Header
from veilface.gallery.stores.surrogate.ledger import NO_BUCKETS, Ledger, changed_buckets
from veilface.gallery.stores.surrogate.records import GALLERY_FORMAT, Context, Protector
from veilface.packs.pack import ModelPack

Result = TypeVar("Result")

READ_SECONDS = 0.05  # a longer read goes in steps, so that writers get their turn
_BUCKETS_IN_A_STEP = 128


class Vault:
    """Opening migrates a gallery of an earlier format. One that cannot be written is only read."""

    def __init__(self, place: Place, key_file: Location | None) -> None:
        self.place = place
        self._database = place.database()
        self._checked: tuple[sql.Row | None, Header] | None = None
        self._judged: tuple[object, Judge] | None = None
        try:
            with self._database.transaction() as connection:
                self.id = header.checked_values(place, header_row(connection))["gallery_id"]
                self.keyring = Keyring(key_file, self.id)
                self.mark = place.mark(connection)
                found = self._header(connection)
            if found.format < GALLERY_FORMAT or found.state.must_learn(self.pack):
                with suppress(GalleryError), self.writing():
                    pass
        except BaseException:
            self.close()
            raise

    @property
    def pack(self) -> ModelPack:
        assert self._checked
        return self._checked[1].protector.pack

    def close(self) -> None:
        self._database.close()

    def snapshot(self) -> Header:
        with self._database.transaction() as connection:
            return self._header(connection)

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        with self._database.transaction() as connection:
            yield Ledger(connection, self._header(connection))

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        with self._database.writing() as connection:
            ledger = self._up_to_date(connection)
            yield ledger
            self._finish(ledger)

    def end_step(self, ledger: Ledger) -> None:
        """Within a long write whose steps may each be kept alone."""
        ledger.save_header()
        self._database.let_readers_in(ledger.connection)

    def sweep(self, start: Header, read: Callable[[Ledger, str], Result]) -> Iterator[Result]:
        """What `read` gives for each bucket of `start`, in short transactions.

        Raises ConflictError if the key or the pack changes meanwhile.
        """
        buckets = deque(changed_buckets(NO_BUCKETS, start.digests))
        while buckets:
            results = []
            with self.reading() as ledger:
                if not ledger.protector.draws_like(start.protector):
                    raise ConflictError("The gallery's key or pack changed meanwhile. Try again.")
                deadline = time.monotonic() + READ_SECONDS
                while buckets and time.monotonic() < deadline:
                    results.append(read(ledger, buckets.popleft()))
            yield from results

    def judge(self, ledger: Ledger) -> Judge:
        pack = ledger.protector.pack
        is_stored = ledger.state.has_learned(pack)
        name = pack, ledger.state.learned if is_stored else bytes(ledger.digests)
        judged = self._judged
        if judged is None or judged[0] != name:
            judged = self._judged = name, Judge(pack, learning.learned_in(ledger))
        return judged[1]

    def rotate_key(self, revoke_copies: bool) -> None:
        key = Key()
        with self.keyring.rotating(key, self.mark, revoke_copies):
            self._change(lambda old: Protector(key, old.context, old.pack))

    def upgrade(self, pack: ModelPack) -> None:
        self._change(lambda old: Protector(old.key, old.context, pack))

    def _change(self, next_protector: Callable[[Protector], Protector]) -> None:
        """Saving the header makes the change. The next write mends what a kill leaves around it."""
        with self._database.writing() as connection:
            old = self._up_to_date(connection)
            protector = next_protector(old.protector)
            self.place.stage_pack(connection, protector.pack, old.protector.pack.digest)
            if protector.draws_like(old.protector):
                state = replace(old.state, learned=None)
                new = Ledger(connection, Header(protector, bytes(old.digests), state))
            else:
                new = redrawing.redraw(self._database, old, protector)
            if new.state.centring == protector.pack.centring.digest:
                learning.learn_if_due(new)
            self.end_step(new)
            self._tidy(new)
            self._finish(new)
        self.snapshot()  # so that `pack` is the new one

    def _up_to_date(self, connection: sql.Connection) -> Ledger:
        ledger = Ledger(connection, self._header(connection))
        if ledger.format < GALLERY_FORMAT:
            migrations.migrate(self.place, self._database, ledger)
        self._tidy(ledger)
        return ledger

    def _tidy(self, ledger: Ledger) -> None:
        pack = ledger.protector.pack
        self.place.settle_pack(pack.digest)
        redrawing.erase_leftovers(self._database, ledger.connection)
        if ledger.state.centring != pack.centring.digest:
            self._centre_blocks(ledger)
            ledger.state = replace(ledger.state, centring=pack.centring.digest, learned=None)

    def _centre_blocks(self, ledger: Ledger) -> None:
        buckets = ledger.buckets()
        for start in range(0, len(buckets), _BUCKETS_IN_A_STEP):
            rows = {}
            for bucket in buckets[start : start + _BUCKETS_IN_A_STEP]:
                with suppress(IntegrityError):  # a search will report it
                    rows[bucket] = ledger.search_rows(bucket)
            ledger.save_blocks(rows)
            self._database.let_readers_in(ledger.connection)

    def _finish(self, ledger: Ledger) -> None:
        learning.learn_if_due(ledger)
        ledger.save_header()

    def _header(self, connection: sql.Connection) -> Header:
        """Checked once for each change of it."""
        row = header_row(connection)
        checked = self._checked
        if checked is not None and row == checked[0]:
            return checked[1]
        last = checked[1].protector if checked else None

        def protector_for(context: Context, key_id: str, pack_digest: str) -> Protector:
            if context.gallery_id != self.id:
                raise GalleryError(f"{self.place.shown} now holds another gallery. Open it again.")
            if last is None or last.pack.digest != pack_digest:
                key = self.keyring.key(key_id, self.mark)
                return Protector(key, context, self.place.read_pack(connection, pack_digest))
            if last.key.id != key_id or last.context != context:
                return Protector(self.keyring.key(key_id, self.mark), context, last.pack)
            return last

        found = header.read(self.place, row, protector_for)
        self._checked = row, found
        return found
