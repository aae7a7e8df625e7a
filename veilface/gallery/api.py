"""The Gallery class and its results."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np

from veilface.errors import CaptureError, SubjectExistsError, UnknownSubjectError, VeilfaceError
from veilface.fusion.code import halves, join, unit
from veilface.fusion.decision import compare, outsiders, ranking
from veilface.gallery import transfer, vault
from veilface.gallery.ledger import Ledger
from veilface.gallery.records import UNSPECIFIED, Record
from veilface.gallery.search import SearchIndex
from veilface.images import Capture, ImageSource, load_eye, load_face
from veilface.manifest import normal_id
from veilface.pack import DEFAULT_PACK, ModelPack

Location = str | os.PathLike[str]
Samples = ImageSource | Sequence[ImageSource]

CANDIDATES = 5
MOST_SAMPLES = 1000
LONGEST_SUBJECT = 256


@dataclass(frozen=True)
class Verification:
    """True only on a match. Scores are cosines: higher means more alike."""

    match: bool
    score: float
    face_score: float
    iris_score: float

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Candidate(Verification):
    subject: str


@dataclass(frozen=True)
class Identification:
    """True only if someone was named. Candidates come best first, whether or not they match."""

    subject: str | None
    candidates: tuple[Candidate, ...]

    def __bool__(self) -> bool:
        return self.subject is not None


class Gallery:
    """People enrolled by face and iris. Threads and processes can share one."""

    def __init__(self, path: Location, key_file: Location | None = None) -> None:
        self._vault = vault.Vault(Path(path), _optional_path(key_file))
        self._pack = self._vault.pack
        self._index = SearchIndex(self._pack.rule)

    @classmethod
    def create(cls, path: Location, key_file: Location | None = None, *, pack: Location | None = None) -> Self:
        """Make a gallery and its key. The key goes to the user's config folder unless `key_file` is given."""
        vault.create(Path(path), _optional_path(key_file), ModelPack(Path(pack or DEFAULT_PACK)))
        return cls(path, key_file)

    @classmethod
    def open(cls, path: Location, key_file: Location | None = None) -> Self:
        return cls(path, key_file)

    @classmethod
    def from_export(cls, path: Location, export: Location, key_file: Location | None = None) -> Self:
        """Rebuild a gallery at `path` from an export and the key that it was made under."""
        transfer.rebuild(Path(path), Path(export), _optional_path(key_file))
        return cls(path, key_file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._vault.close()

    @property
    def key_file(self) -> Path:
        return self._vault.keyring.path

    def enroll(
        self,
        subject: str,
        *,
        face: Samples,
        iris: Samples | Mapping[str, Samples],
        eye: str | None = None,
        replace: bool = False,
    ) -> None:
        """Store a surrogate. `iris` is one eye's samples, or `{"left": ..., "right": ...}`.

        Naming an eye leaves the subject's other eye enrolled, and the face must then match the one stored.
        """
        subject, irises = _subject_id(subject), _by_eye(iris, eye)
        face_code = self._face_code(face)
        codes = {side: join(face_code, self._iris_code(samples)) for side, samples in irises.items()}
        with self._vault.writing() as ledger:
            if ledger.is_enrolled(subject):
                codes |= self._other_eye(ledger, subject, set(codes), face_code, replace)
            ledger.write(subject, codes)

    def verify(self, subject: str, *, face: Samples, iris: Samples, eye: str | None = None) -> Verification:
        """Compare a probe with the subject's stored surrogate: that of `eye`, or else of each eye."""
        subject, probe = _subject_id(subject), self._probe(face, iris)
        with self._vault.reading() as ledger:
            return self._compare(ledger, _records(ledger, subject, eye), probe)

    def identify(self, *, face: Samples, iris: Samples) -> Identification:
        """Search everyone. The larger the gallery, the higher the score needed to be named."""
        probe, candidates = self._probe(face, iris), []
        with self._vault.reading() as ledger:
            subjects, searched = self._index.shortlist(ledger, probe, CANDIDATES)
            for subject in subjects:
                result = self._compare(ledger, ledger.records(subject), probe, searched)
                candidates.append(Candidate(**vars(result), subject=subject))
        candidates.sort(key=lambda candidate: (candidate.match, candidate.score), reverse=True)
        return Identification(next((c.subject for c in candidates if c.match), None), tuple(candidates))

    def surrogate(self, subject: str, *, eye: str | None = None) -> bytes:
        """The stored picture, as PNG. With two eyes enrolled and none named, the left one's."""
        with self._vault.reading() as ledger:
            return _records(ledger, _subject_id(subject), eye)[0].surrogate

    def probe_surrogate(self, subject: str, *, face: Samples, iris: Samples, eye: str | None = None) -> bytes:
        """The probe, drawn under the rotation of `surrogate(subject, eye=eye)`, as PNG.

        For studies with other face matchers. About 100 of these, with their inputs, give the rotation away.
        """
        subject, probe = _subject_id(subject), self._probe(face, iris)
        with self._vault.reading() as ledger:
            return ledger.protector.draw(_records(ledger, subject, eye)[0], probe)

    def subjects(self) -> list[str]:
        with self._vault.reading() as ledger:
            return sorted(records[0].subject for records in ledger.subjects())

    def renew(self, subject: str) -> None:
        """Draw new surrogates for the subject, with no new capture. The old ones stop working."""
        subject = _subject_id(subject)
        with self._vault.writing() as ledger:
            ledger.write(subject, {r.eye: ledger.protector.exact_code(r) for r in ledger.records(subject)})

    def remove(self, subject: str) -> None:
        """Erase the subject's records from the gallery's files."""
        subject = _subject_id(subject)
        with self._vault.writing() as ledger:
            ledger.remove(subject)

    def export(self, folder: Location) -> None:
        """Write the surrogates and the model pack to a new folder. The key is not included."""
        transfer.export(self._vault, Path(folder))

    def import_records(self, export: Location) -> None:
        """Take in an export of this gallery. Stale subjects are left as they are, and named in an error."""
        transfer.import_into(self._vault, Path(export))

    def rotate_key(self) -> None:
        """Draw every surrogate again under a new key. The key file then opens no earlier copy or export."""
        self._vault.rotate_key()

    def _probe(self, face: Samples, iris: Samples) -> np.ndarray:
        return join(self._face_code(face), self._iris_code(iris))

    def _face_code(self, samples: Samples) -> np.ndarray:
        return _mean_code(samples, "face", load_face, self._pack.face_code, self._pack.rule.face_threshold())

    def _iris_code(self, samples: Samples) -> np.ndarray:
        return _mean_code(samples, "iris", load_eye, self._pack.iris_code, self._pack.rule.iris_threshold())

    def _compare(self, ledger: Ledger, records: list[Record], probe: np.ndarray, searched: int = 1) -> Verification:
        scores = compare(probe, np.stack([ledger.protector.read(record) for record in records]))
        accepted = self._pack.rule.accepts(scores, len(records), searched)
        best = ranking(scores, accepted).argmax()
        return Verification(bool(accepted[best]), *(float(s[best]) for s in (scores.fused, scores.face, scores.iris)))

    def _other_eye(
        self, ledger: Ledger, subject: str, eyes: set[str], face_code: np.ndarray, replace: bool
    ) -> dict[str, np.ndarray]:
        """The reference that stays when an enrolled subject enrols `eyes`."""
        is_whole = UNSPECIFIED in eyes or len(eyes) == 2
        records = [] if is_whole else ledger.records(subject)
        kept = {r.eye: ledger.protector.exact_code(r) for r in records if r.eye not in {*eyes, UNSPECIFIED}}
        if not replace and (is_whole or len(kept) < len(records)):
            raise SubjectExistsError(f"{subject!r} is already enrolled. To replace, use --replace (replace=True).")
        if any(halves(code)[0] @ face_code < self._pack.rule.face_threshold() for code in kept.values()):
            raise SubjectExistsError(
                f"{subject!r} is already enrolled by the other eye, with a face that does not match this one. "
                "Use another photo, or remove the subject first."
            )
        return kept


def _optional_path(path: Location | None) -> Path | None:
    return None if path is None else Path(path)


def _subject_id(subject: str) -> str:
    name = normal_id(subject) if isinstance(subject, str) else ""
    if not 0 < len(name) <= LONGEST_SUBJECT or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise VeilfaceError(f"A subject id is text of 1 to {LONGEST_SUBJECT} characters, with no control codes.")
    return name


def _eye_name(eye: str) -> str:
    if (name := str(eye).strip().lower()) not in ("left", "right"):
        raise VeilfaceError(f"An eye is 'left' or 'right', not {eye!r}.")
    return name


def _by_eye(iris: Samples | Mapping[str, Samples], eye: str | None) -> dict[str, Samples]:
    if not isinstance(iris, Mapping):
        return {UNSPECIFIED if eye is None else _eye_name(eye): iris}
    if eye is not None or not iris:
        raise VeilfaceError("Give iris={'left': ..., 'right': ...} with at least one eye, and without eye=.")
    return {_eye_name(side): samples for side, samples in iris.items()}


def _records(ledger: Ledger, subject: str, eye: str | None) -> list[Record]:
    records = ledger.records(subject)
    if eye is not None and not (records := [r for r in records if r.eye in (_eye_name(eye), UNSPECIFIED)]):
        raise UnknownSubjectError(f"The {_eye_name(eye)} eye of {subject!r} is not enrolled.")
    return records


def _mean_code(
    samples: Samples,
    trait: str,
    load: Callable[[ImageSource, str], Capture],
    encode: Callable[[Capture], np.ndarray],
    threshold: np.ndarray,
) -> np.ndarray:
    """One half of a code, from one sample of a trait or from several that agree."""
    if not isinstance(samples, list | tuple):
        return encode(load(cast(ImageSource, samples), f"the {trait} image"))
    if not 0 < len(samples) <= MOST_SAMPLES:
        raise VeilfaceError(f"Give 1 to {MOST_SAMPLES} {trait} images, not {len(samples)}.")
    captures = (load(sample, f"{trait} image {number}") for number, sample in enumerate(samples, start=1))
    names, codes = zip(*((capture.name, encode(capture)) for capture in captures), strict=True)
    if strays := outsiders(np.stack(codes), threshold):
        cause = f"the {trait} samples disagree: this does not match the others"
        raise CaptureError(", ".join(names[number] for number in strays), cause)
    return unit(np.sum(codes, axis=0))
