"""Enrols each subject's first face and iris in a real gallery, and probes with every pair of the others."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.errors import CaptureError, ManifestError
from veilface.experiments.datasets import Subject, paired, subjects_in
from veilface.fusion.code import CODE_LENGTH, HALF_LENGTH, halves
from veilface.fusion.decision import Scores
from veilface.gallery import Gallery
from veilface.gallery.stores.surrogate.records import Protector, Record
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.manifest import Sample, people
from veilface.packs.extractor import Attempt
from veilface.plumbing.progress import track
from veilface.plumbing.workers import LOCAL, Workers


def subjects_of(samples: Sequence[Sample]) -> list[Subject]:
    """Of a subject's two eyes, the first one listed is used."""
    samples, first = paired(samples, seed=0), dict[str, Subject]()
    for subject in subjects_in(samples):
        first.setdefault(subject.name, subject)
    if short := [name for name in people(samples) if name not in first]:
        raise ManifestError(
            f"Each subject needs two faces and two images of one eye. {len(short)} lack them, such as {short[0]!r}."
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
    codes = [
        np.full(HALF_LENGTH, np.nan, np.float32) if isinstance(r, CaptureError) else r
        for r in found
    ]
    return Probes(
        np.array(codes), np.repeat(np.arange(len(paths)), [len(own) for own in paths]), refusals
    )


@dataclass(frozen=True)
class Enrolment:
    """Each subject's stored record, None after a failure to enrol."""

    protector: Protector
    records: list[Record | None]
    refusals: list[str]

    def codes(self, decode: Callable[[Record], np.ndarray]) -> np.ndarray:
        return np.array(
            [decode(r) if r else np.full(CODE_LENGTH, np.nan, np.float32) for r in self.records]
        )


@contextmanager
def _scratch_gallery(pack: Path | None) -> Iterator[tuple[Gallery, Vault]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, key_file = Path(scratch, "gallery"), Path(scratch, "key")
        with (
            Gallery.create(folder, key_file, pack=pack) as gallery,
            closing(Vault(folder, key_file)) as vault,
        ):
            yield gallery, vault


def enrol(subjects: Sequence[Subject], pack: Path | None) -> Enrolment:
    records: list[Record | None] = []
    refusals = []
    with _scratch_gallery(pack) as (gallery, vault):
        for subject in track(subjects, "Enrolling"):
            try:
                gallery.enroll(subject.name, face=subject.faces[0], iris=subject.irises[0])
            except CaptureError as error:
                records.append(None)
                refusals.append(str(error))
                continue
            with vault.reading() as ledger:
                records += ledger.records(subject.name)
        with vault.reading() as ledger:
            return Enrolment(ledger.protector, records, refusals)


def pairs(faces: Probes, irises: Probes) -> tuple[np.ndarray, np.ndarray]:
    """The face and the iris of each probe: every pair from one subject."""
    face, iris = np.nonzero(faces.subjects[:, None] == irises.subjects)
    return face, iris


def trait_scores(faces: Probes, irises: Probes, references: np.ndarray) -> Scores:
    """Each probe face, and each probe iris, against every reference."""
    reference_faces, reference_irises = halves(references)
    return Scores(faces.codes @ reference_faces.T, irises.codes @ reference_irises.T)
