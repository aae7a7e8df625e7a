"""What a gallery asks of the place that keeps its references, whether as surrogates or as ciphertexts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from veilface.errors import SubjectExistsError
from veilface.fusion.code import halves
from veilface.fusion.decision import DecisionRule, Scores
from veilface.gallery.inputs import UNSPECIFIED
from veilface.gallery.keys.keyring import Keyring
from veilface.gallery.keys.subject_secrets import Secret
from veilface.packs.pack import ModelPack

Codes = dict[str, np.ndarray]  # by eye


@dataclass(frozen=True)
class Enrolment:
    subject: str
    codes: Codes = field(repr=False)
    replace: bool = False
    secret: Secret | None = None

    def merged_with(self, read_stored: Callable[[], Codes], rule: DecisionRule) -> Codes:
        """The references of a subject who is enrolled already. Naming one eye keeps the other."""
        is_whole = UNSPECIFIED in self.codes or len(self.codes) == 2
        stored = {} if is_whole else read_stored()
        kept = {eye: code for eye, code in stored.items() if eye not in {*self.codes, UNSPECIFIED}}
        if not self.replace and (is_whole or len(kept) < len(stored)):
            raise SubjectExistsError(
                f"{self.subject!r} is already enrolled. To replace, use --replace (replace=True)."
            )
        face = halves(next(iter(self.codes.values())))[0]
        if any(halves(code)[0] @ face < rule.face_threshold() for code in kept.values()):
            raise SubjectExistsError(
                f"{self.subject!r} is already enrolled by the other eye, with a face that does not match this one. "
                "Use another photo, or remove the subject first."
            )
        return self.codes | kept


@dataclass(frozen=True)
class Shortlist:
    scores: dict[str, list[Scores]]  # by subject, for each eye
    searched: int  # references
    not_searched: int = 0  # subjects


class Store(Protocol):
    keyring: Keyring
    pack: ModelPack

    def enroll(self, enrolments: Sequence[Enrolment]) -> None:
        """All or nothing, and durable on return."""

    def scores(
        self, subject: str, probe: np.ndarray, secret: Secret | None = None
    ) -> dict[str, Scores]:
        """By eye."""

    def search(self, probe: np.ndarray, count: int) -> Shortlist: ...

    def subjects(self) -> dict[str, bool]:
        """Each subject, and whether they hold a secret of their own."""

    def remove(self, subject: str) -> None: ...

    def rotate_key(self) -> None: ...

    def close(self) -> None: ...
