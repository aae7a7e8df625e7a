"""An encrypted gallery's client: keys, the model pack, and taking turns with other writers."""

import hashlib
import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from cryptography.hazmat.primitives.constant_time import bytes_eq
from filelock import FileLock

from veilface.errors import ConflictError, EditedError, SecretError, WrongKeyError
from veilface.fusion.decision import Scores
from veilface.gallery.inputs import Location
from veilface.gallery.keys.keyring import Key, Keyring
from veilface.gallery.keys.subject_secrets import Secret
from veilface.gallery.stores.database import LOCK_WAIT_SECONDS
from veilface.gallery.stores.encrypted import messages as m
from veilface.gallery.stores.encrypted.scheme import new_secret_key
from veilface.gallery.stores.encrypted.session import Session, ask, header_tag
from veilface.gallery.stores.store import Enrolment, Shortlist
from veilface.packs.pack import CARD, DEFAULT_PACK, ModelPack

Result = TypeVar("Result")


def _refuse(secret: Secret | None) -> None:
    if secret:
        raise SecretError(
            f"An encrypted gallery cannot keep a subject under a {secret.kind} of their own."
        )


class EncryptedStore:
    def __init__(self, channel: m.Channel, key_file: Location | None) -> None:
        self._channel, self._writing = channel, threading.Lock()
        try:
            description = ask(channel, "", m.Describe(), m.Description)
            self.id = description.gallery_id
            self.keyring = Keyring(key_file, description.gallery_id)
            self._pack_digest = description.pack_digest
            self._session = self._open_session(description)
            is_default = (
                self._pack_digest == hashlib.sha256((DEFAULT_PACK / CARD).read_bytes()).hexdigest()
            )
            files = (
                DEFAULT_PACK if is_default else self._session.ask(m.GetPack(), m.PackFiles).files
            )
            self.pack = ModelPack(files, self._pack_digest)
        except BaseException:
            channel.close()
            raise

    def enroll(self, enrolments: Sequence[Enrolment]) -> None:
        for enrolment in enrolments:
            _refuse(enrolment.secret)
        with self._writing:
            self._attempt(lambda session: session.enroll(enrolments, self.pack.rule))

    def scores(
        self, subject: str, probe: np.ndarray, secret: Secret | None = None
    ) -> dict[str, Scores]:
        _refuse(secret)
        return self._attempt(lambda session: session.scores(subject, probe))

    def search(self, probe: np.ndarray, count: int) -> Shortlist:
        return self._attempt(lambda session: session.search(probe, count, self.pack.rule))

    def subjects(self) -> dict[str, bool]:
        return dict.fromkeys(
            self._attempt(lambda session: session.ask(m.ListSubjects(), m.Subjects)).names, False
        )

    def remove(self, subject: str) -> None:
        with self._writing:
            self._attempt(lambda session: session.remove(subject))

    def rotate_key(self) -> None:
        """The key file gains the new key first and loses the old one last, so it opens the gallery throughout."""
        successor = Session(self._channel, Key(new_secret_key()))
        with self._writing, FileLock(f"{self.keyring.path}.lock"):
            self.keyring.replace([*self.keyring.keys(), successor.key])
            tag = header_tag(successor.key, self.id, self._pack_digest)
            self._attempt(lambda session: session.hand_over(successor, tag))
            self.keyring.replace([successor.key])
            self._session = successor

    def close(self) -> None:
        self._channel.close()

    def _open_session(self, description: m.Description) -> Session:
        key = self.keyring.key(description.key_id)
        if not bytes_eq(description.tag, header_tag(key, self.id, self._pack_digest)):
            raise EditedError(
                "The encrypted gallery's header, or its model pack, was edited or damaged."
            )
        return Session(self._channel, key)

    def _attempt(self, work: Callable[[Session], Result]) -> Result:
        """Again, if another client wrote or changed the key meanwhile."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                return work(self._session)
            except (WrongKeyError, ConflictError):
                if time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0, 0.1))
            self._session = self._open_session(ask(self._channel, "", m.Describe(), m.Description))
