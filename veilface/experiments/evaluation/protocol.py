"""Enrols each subject's first face and iris in a real gallery, and probes with their others."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.errors import CaptureError, ManifestError
from veilface.experiments.datasets import Subject, paired, subjects_in
from veilface.fusion.code import CodeShape
from veilface.fusion.decision import Scores
from veilface.fusion.own_scores import Learned
from veilface.gallery import Accepted, Gallery
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.surrogate.records import Protector, Record
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.manifest import Sample, people
from veilface.packs.extractor import Attempt
from veilface.plumbing.progress import track
from veilface.plumbing.workers import LOCAL, Workers


def subjects_of(samples: Sequence[Sample]) -> list[Subject]:
    """Of a subject's two eyes, the first one listed is used."""
    samples = paired(samples, seed=0)
    first: dict[str, Subject] = {}
    for subject in subjects_in(samples):
        first.setdefault(subject.name, subject)
    short = [name for name in people(samples) if name not in first]
    if short:
        raise ManifestError(
            "Each subject needs two faces and two images of one eye. "
            f"{len(short)} lack them, such as {short[0]!r}."
        )
    if len(first) < 3:
        raise ManifestError("An evaluation needs at least three subjects.")
    return list(first.values())


@dataclass(frozen=True)
class Probes:
    """One trait's codes, NaN where a capture was refused, and each one's subject by number."""

    codes: np.ndarray
    subjects: np.ndarray
    refusals: list[str]


def encode(
    paths: Sequence[Sequence[Path]],
    to_code: Callable[[Path], np.ndarray],
    what: str,
    workers: Workers = LOCAL,
) -> Probes:
    """`paths` has a list for each subject."""
    found = list(workers.map(Attempt(to_code), [path for own in paths for path in own], what))
    refusals = [str(result) for result in found if isinstance(result, CaptureError)]
    usable = {row: code for row, code in enumerate(found) if not isinstance(code, CaptureError)}
    if not usable:
        raise ManifestError(f"{what}: no image can be used. {''.join(refusals[:1])}")
    codes = np.full((len(found), len(next(iter(usable.values())))), np.nan, np.float32)
    codes[list(usable)] = list(usable.values())
    subjects = np.repeat(np.arange(len(paths)), [len(own) for own in paths])
    return Probes(codes, subjects, refusals)


@dataclass(frozen=True)
class ScratchGallery:
    """What a gallery held once everyone was enrolled.

    Attributes:
        records: Each subject's, or None after a failure to enrol.
        accepted: Likewise, the quality of what they were enrolled from.
        refusals: Why each failure happened.
        learned: What the gallery had learned from them.
    """

    protector: Protector
    records: list[Record | None]
    accepted: list[Accepted | None]
    refusals: list[str]
    learned: Learned

    def codes(self, decode: Callable[[Record], np.ndarray]) -> np.ndarray:
        """As they are stored, so not centred. NaN after a failure to enrol."""
        missing = np.full(self.protector.pack.shape.length, np.nan, np.float32)
        return np.array([decode(record) if record else missing for record in self.records])


def enrol(subjects: Sequence[Subject], pack: Path | None) -> ScratchGallery:
    """In a gallery that is then thrown away."""
    accepted: list[Accepted | None] = []
    refusals = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "gallery")
        key_file = Path(scratch, "key")
        with Gallery.create(folder, key_file, pack=pack) as gallery:
            for subject in track(subjects, "Enrolling"):
                try:
                    # Stopping those who resemble another would hide false matches.
                    face, iris = subject.faces[0], subject.irises[0]
                    stored = gallery.enroll(
                        subject.name, face=face, iris=iris, allow_duplicate=True
                    )
                    accepted.append(stored)
                except CaptureError as error:
                    accepted.append(None)
                    refusals.append(str(error))
        with closing(Vault(place_of(folder), key_file)) as vault, vault.reading() as ledger:
            records = [
                ledger.records(subject.name)[0] if quality else None
                for subject, quality in zip(subjects, accepted, strict=True)
            ]
            learned = vault.judge(ledger).learned
    return ScratchGallery(ledger.protector, records, accepted, refusals, learned)


def pairs(faces: Probes, irises: Probes) -> tuple[np.ndarray, np.ndarray]:
    """The face and the iris of each probe: every pair from one subject."""
    face, iris = np.nonzero(faces.subjects[:, None] == irises.subjects)
    return face, iris


def trait_scores(faces: Probes, irises: Probes, references: np.ndarray) -> Scores:
    """Each probe face, and each probe iris, against every reference. The caller centres them."""
    shape = CodeShape(faces.codes.shape[1], irises.codes.shape[1])
    reference_faces, reference_irises = shape.halves(references)
    return Scores(faces.codes @ reference_faces.T, irises.codes @ reference_irises.T)
