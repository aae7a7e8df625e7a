"""The store of an ordinary gallery: each reference is a surrogate face."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from veilface.errors import SecretError
from veilface.fusion.decision import Scores, compare
from veilface.gallery.inputs import eyes_to_try
from veilface.gallery.keys.subject_secrets import Lock, Secret, open_lock
from veilface.gallery.stores.store import Codes, Enrolment, Shortlist
from veilface.gallery.stores.surrogate.ledger import Ledger
from veilface.gallery.stores.surrogate.records import Record, References
from veilface.gallery.stores.surrogate.search import SearchIndex
from veilface.gallery.stores.surrogate.vault import Vault


def _unlocked(subject: str, references: References, secret: Secret | None) -> Codes:
    lock = open_lock(subject, references.lock, secret)
    return {
        eye: code @ lock.rotation(subject, eye) if lock else code
        for eye, code in references.codes.items()
    }


def _locked(subject: str, codes: Codes, lock: Lock | None) -> References:
    if lock is None:
        return References(codes)
    return References(
        {eye: lock.rotation(subject, eye) @ code for eye, code in codes.items()}, lock.text
    )


def _stored_codes(ledger: Ledger, enrolment: Enrolment) -> Codes:
    references = ledger.protector.references(ledger.records(enrolment.subject))
    return _unlocked(enrolment.subject, references, enrolment.secret)


def _record(ledger: Ledger, subject: str, eye: str | None) -> Record:
    records = {record.eye: record for record in ledger.records(subject)}
    return records[eyes_to_try(subject, records, eye)[0]]


class SurrogateStore:
    def __init__(self, vault: Vault) -> None:
        self.vault, self.keyring, self.pack = vault, vault.keyring, vault.pack
        self._index = SearchIndex(vault.pack.rule)

    def enroll(self, enrolments: Sequence[Enrolment]) -> None:
        locks = [Lock(enrolment.secret) if enrolment.secret else None for enrolment in enrolments]
        with self.vault.writing() as ledger:
            references = {}
            for enrolment, lock in zip(enrolments, locks, strict=True):
                subject, codes = enrolment.subject, enrolment.codes
                if ledger.is_enrolled(subject):
                    codes = enrolment.merged_with(
                        partial(_stored_codes, ledger, enrolment), self.pack.rule
                    )
                references[subject] = _locked(subject, codes, lock)
            ledger.write(references)

    def scores(
        self, subject: str, probe: np.ndarray, secret: Secret | None = None
    ) -> dict[str, Scores]:
        with self.vault.reading() as ledger:
            records = ledger.records(subject)
        if secret and not records[0].lock:
            raise SecretError(f"{subject!r} was enrolled without a {secret.kind}.")
        pictured = References(
            {record.eye: ledger.protector.read(record) for record in records}, records[0].lock
        )
        return {
            eye: compare(probe, code) for eye, code in _unlocked(subject, pictured, secret).items()
        }

    def search(self, probe: np.ndarray, count: int) -> Shortlist:
        """Sealed codes give the shortlist. Its scores come from the pictures."""
        with self.vault.reading() as ledger:
            tokens, searched, not_searched = self._index.shortlist(ledger, probe, count)
            found = [records for token in tokens for records in ledger.subjects_in(token)]
        scores = {
            own[0].subject: [compare(probe, ledger.protector.read(record)) for record in own]
            for own in found
        }
        return Shortlist(scores, searched, not_searched)

    def subjects(self) -> dict[str, bool]:
        with self.vault.reading() as ledger:
            return {records[0].subject: bool(records[0].lock) for records in ledger.subjects()}

    def remove(self, subject: str) -> None:
        with self.vault.writing() as ledger:
            ledger.remove(subject)

    def rotate_key(self) -> None:
        self.vault.rotate_key()

    def close(self) -> None:
        self.vault.close()

    def renew(self, subject: str) -> None:
        with self.vault.writing() as ledger:
            ledger.write({subject: ledger.protector.references(ledger.records(subject))})

    def picture(self, subject: str, eye: str | None) -> bytes:
        with self.vault.reading() as ledger:
            return _record(ledger, subject, eye).surrogate

    def draw_probe(self, subject: str, eye: str | None, probe: np.ndarray) -> bytes:
        with self.vault.reading() as ledger:
            record = _record(ledger, subject, eye)
        if record.lock:
            raise SecretError(
                f"{subject!r} holds a secret of their own, so there are no probe surrogates."
            )
        return ledger.protector.draw(record, probe)

    def enrolments(self, left_out: list[str]) -> Iterator[Enrolment]:
        """Everyone's exact codes. Subjects who hold a secret are added to `left_out` instead."""
        with self.vault.reading() as ledger:
            for records in ledger.subjects():
                if records[0].lock:
                    left_out.append(records[0].subject)
                else:
                    yield Enrolment(records[0].subject, ledger.protector.references(records).codes)
