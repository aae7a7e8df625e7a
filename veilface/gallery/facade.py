"""The Gallery class."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from veilface.errors import SecretError, VeilfaceError
from veilface.gallery.inputs import Location, by_eye, eyes_to_try, subject_id
from veilface.gallery.keys.subject_secrets import TokenSource, create_token_file, secret_from
from veilface.gallery.results import Candidate, Identification, Verification, decide
from veilface.gallery.stores import places
from veilface.gallery.stores.store import Enrolment, Store
from veilface.gallery.stores.surrogate import transfer, vault
from veilface.gallery.stores.surrogate.store import SurrogateStore
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.packs.samples import Samples, probe_of, reference_of
from veilface.plumbing.workers import side_by_side

CANDIDATES = 5


class Gallery:
    """People enrolled by face and iris. Threads and processes can share one."""

    def __init__(
        self, path: Location, key_file: Location | None = None, access_token: str | None = None
    ) -> None:
        self._store: Store
        if places.is_encrypted(path):
            from veilface.gallery.stores.encrypted.client import EncryptedStore
            from veilface.gallery.stores.encrypted.transport import connect

            self._store = EncryptedStore(connect(path, access_token), key_file)
        else:
            self._store = SurrogateStore(vault.Vault(path, key_file))

    @classmethod
    def create(
        cls,
        path: Location,
        key_file: Location | None = None,
        *,
        pack: Location | None = None,
        encrypted: bool = False,
    ) -> Self:
        """Make a gallery and its key. The key goes to the user's config folder unless `key_file` is given."""
        models = ModelPack(Path(pack or DEFAULT_PACK))
        if encrypted:
            from veilface.gallery.stores.encrypted.creation import create

            create(path, key_file, models)
        else:
            vault.create(path, key_file, models)
        return cls(path, key_file)

    @classmethod
    def open(
        cls, path: Location, key_file: Location | None = None, *, access_token: str | None = None
    ) -> Self:
        """`path` is a folder, a PostgreSQL URL, or the URL of an encrypted gallery's server."""
        return cls(path, key_file, access_token)

    @classmethod
    def from_export(
        cls, path: Location, export: Location, key_file: Location | None = None
    ) -> Self:
        """Rebuild a gallery at `path` from an export and the key that it was made under."""
        transfer.rebuild(path, Path(export), key_file)
        return cls(path, key_file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def key_file(self) -> Path:
        return self._store.keyring.path

    def enroll(
        self,
        subject: str,
        *,
        face: Samples,
        iris: Samples | Mapping[str, Samples],
        eye: str | None = None,
        replace: bool = False,
        token: TokenSource | None = None,
        passphrase: str | None = None,
    ) -> None:
        """Store a subject. `iris` is one eye's samples, or `{"left": ..., "right": ...}`.

        Naming an eye leaves the subject's other eye enrolled, and the face must then match the one stored.
        With a token file (made if it is missing) or a passphrase, the subject needs that to be verified.
        """
        subject, codes = (
            subject_id(subject),
            reference_of(self._store.pack, face, by_eye(iris, eye), side_by_side).codes,
        )
        if token is not None and not isinstance(token, bytes):
            if places.holds(self._surrogates("subjects' secrets").vault.location, Path(token)):
                raise SecretError(
                    "A token file must be outside the gallery: it is the subject's to keep."
                )
            create_token_file(Path(token))
        self._store.enroll(
            [Enrolment(subject, codes, replace, secret_from(token, passphrase, is_new=True))]
        )

    def verify(
        self,
        subject: str,
        *,
        face: Samples,
        iris: Samples,
        eye: str | None = None,
        token: TokenSource | None = None,
        passphrase: str | None = None,
    ) -> Verification:
        """Compare a probe with the subject's stored reference: that of `eye`, or else of each eye."""
        subject = subject_id(subject)
        scores = self._store.scores(
            subject, self._probe(face, iris), secret_from(token, passphrase)
        )
        return decide(
            self._store.pack.rule, [scores[side] for side in eyes_to_try(subject, scores, eye)]
        )

    def identify(self, *, face: Samples, iris: Samples) -> Identification:
        """Search everyone who holds no secret. The larger the gallery, the higher the score needed to be named."""
        found, rule = self._store.search(self._probe(face, iris), CANDIDATES), self._store.pack.rule
        results = {
            subject: decide(rule, scores, found.searched)
            for subject, scores in found.scores.items()
        }
        return Identification.among(
            [Candidate(**vars(r), subject=s) for s, r in results.items()], found.not_searched
        )

    def subjects(self, *, with_secret: bool | None = None) -> list[str]:
        """Everyone, or only those with (True) or without (False) a secret of their own."""
        return sorted(
            name
            for name, has_secret in self._store.subjects().items()
            if with_secret in (None, has_secret)
        )

    def remove(self, subject: str) -> None:
        """Erase the subject's references."""
        self._store.remove(subject_id(subject))

    def rotate_key(self) -> None:
        """Protect every reference again under a new key. The key file then opens no earlier copy or export."""
        self._store.rotate_key()

    def surrogate(self, subject: str, *, eye: str | None = None) -> bytes:
        """The stored picture, as PNG. With two eyes enrolled and none named, the left one's."""
        return self._surrogates().picture(subject_id(subject), eye)

    def probe_surrogate(
        self, subject: str, *, face: Samples, iris: Samples, eye: str | None = None
    ) -> bytes:
        """The probe, drawn under the rotation of `surrogate(subject, eye=eye)`, as PNG.

        For studies with other face matchers. About 100 of these, with their inputs, give the rotation away.
        """
        return self._surrogates().draw_probe(subject_id(subject), eye, self._probe(face, iris))

    def renew(self, subject: str) -> None:
        """Draw new surrogates for the subject, with no new capture. The old ones stop working."""
        self._surrogates().renew(subject_id(subject))

    def export(self, folder: Location) -> None:
        """Write the surrogates and the model pack to a new folder. The key is not included."""
        transfer.export(self._surrogates().vault, Path(folder))

    def import_records(self, export: Location) -> None:
        """Take in an export of this gallery. Stale subjects are left as they are, and named in an error."""
        transfer.import_into(self._surrogates().vault, Path(export))

    def encrypted_copy(self, path: Location, key_file: Location | None = None) -> list[str]:
        """Make an encrypted gallery of the same people. Returns those left out, since they hold secrets."""
        from veilface.gallery.stores.encrypted.creation import create

        left_out: list[str] = []
        create(path, key_file, self._store.pack, self._surrogates().enrolments(left_out))
        return sorted(left_out)

    def _probe(self, face: Samples, iris: Samples) -> np.ndarray:
        return probe_of(self._store.pack, face, iris, side_by_side).code

    def _surrogates(self, needed: str = "surrogates") -> SurrogateStore:
        if not isinstance(self._store, SurrogateStore):
            raise VeilfaceError(f"An encrypted gallery has no {needed}, which this needs.")
        return self._store
