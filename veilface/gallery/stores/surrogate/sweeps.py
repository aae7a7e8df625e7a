"""Goes through a whole gallery of surrogates in short reads, while others may write."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from veilface.errors import ConflictError, IntegrityError, UnknownSubjectError
from veilface.gallery.stores.store import Census
from veilface.gallery.stores.surrogate import blocks
from veilface.gallery.stores.surrogate.ledger import Ledger
from veilface.gallery.stores.surrogate.records import Record
from veilface.gallery.stores.surrogate.tables import LIVE
from veilface.gallery.stores.surrogate.vault import Vault


def census(vault: Vault) -> Census:
    """From the search blocks. Whoever is enrolled or removed meanwhile may be missing."""
    start = vault.snapshot()
    protector = start.protector
    rows = np.concatenate([blocks.no_rows(protector), *vault.sweep(start, Ledger.search_rows)])
    with vault.reading() as ledger:
        if ledger.protector.pack.digest != protector.pack.digest:
            raise ConflictError("The gallery's pack changed meanwhile. Try again.")
        judge = vault.judge(ledger)
        ids = ledger.connection.scalars(LIVE.ids).all()
    id_of = {protector.pseudonym(subject).encode(): subject for subject in ids}
    is_present = np.array([name in id_of for name in rows["pseudonym"].tolist()], bool)
    searched = rows[is_present & ~rows["locked"]]
    subjects = [id_of[name] for name in searched["pseudonym"].tolist()]
    return Census(subjects, searched["code"].astype(np.float32), judge, int(rows["locked"].sum()))


def faults(vault: Vault) -> list[str]:
    """A sentence for each record, or part of the ledger, that fails its check."""
    sound: set[str] = set()
    found: list[str] = []

    def check(ledger: Ledger, read: Callable[[], list[list[Record]]]) -> bool:
        try:
            for records in read():
                ledger.protector.references(records)
                sound.add(records[0].subject)
        except UnknownSubjectError:  # they were removed meanwhile
            pass
        except IntegrityError as error:
            found.append(str(error))
            return False
        return True

    def check_bucket(ledger: Ledger, bucket: str) -> None:
        if not check(ledger, partial(ledger.subjects_in, bucket)):  # which stops at its first fault
            for pseudonym in _pseudonyms(ledger, bucket):
                check(ledger, partial(ledger.subjects_in, pseudonym))

    def check_id(subject: str) -> None:
        with vault.reading() as ledger:
            check(ledger, lambda: [ledger.records(subject)])

    list(vault.sweep(vault.snapshot(), check_bucket))
    with vault.reading() as ledger:
        ids = ledger.connection.scalars(LIVE.ids).all()
    for subject in set(ids) - sound:  # such as an old row that was put back, in no bucket in use
        check_id(subject)
    return found


def _pseudonyms(ledger: Ledger, bucket: str) -> Iterator[str]:
    """None if the bucket itself is damaged."""
    with suppress(IntegrityError):
        yield from ledger.entries(bucket)
