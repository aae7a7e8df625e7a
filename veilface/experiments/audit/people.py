"""The audit's people, as codes: those who are attacked, and those whom the attacker may use.

Every code here is centred, as a gallery compares it, so all schemes protect the same numbers and
none centres again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.errors import ManifestError
from veilface.experiments.datasets import DataSet, Subject, paired, subjects_in
from veilface.experiments.evaluation.cache import Cache, centred_halves, is_usable
from veilface.fusion.code import CodeShape, join
from veilface.manifest import Sample
from veilface.packs.pack import ModelPack
from veilface.training.data import TrainingData

PUBLIC_IMAGES = 1000
PUBLIC_CODES = 2000
TUNING_SUBJECTS = 60
LEAST_HELD_OUT = 10


@dataclass(frozen=True)
class Cohort:
    """Subjects, with the centred half codes of their usable images. The first are enrolled."""

    subjects: list[Subject]
    faces: list[np.ndarray]
    irises: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def shape(self) -> CodeShape:
        return CodeShape(self.faces[0].shape[1], self.irises[0].shape[1])

    def sample(self, number: int) -> np.ndarray:
        """A code for each subject. Sample 0 is the enrolled one, and 1 shares no image with it."""
        codes = []
        for faces, irises in zip(self.faces, self.irises, strict=True):
            # Each time the faces come round again, they meet other irises.
            rounds, face = divmod(number, len(faces))
            iris = (number + rounds) % len(irises)
            codes.append(join(faces[face], irises[iris]))
        return np.array(codes)

    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """The code of every pair of each subject's other images, and whose each is."""
        codes = []
        owners = []
        for subject, (faces, irises) in enumerate(zip(self.faces, self.irises, strict=True)):
            own = [join(face, iris) for face in faces[1:] for iris in irises[1:]]
            codes += own
            owners += [subject] * len(own)
        return np.array(codes), np.array(owners)


def _usable_codes(
    trait: str, paths: Sequence[Path], pack: ModelPack, cache: Cache
) -> dict[Path, np.ndarray]:
    codes = centred_halves(cache, pack, trait, paths)
    usable = np.flatnonzero(is_usable(codes)).tolist()
    return {paths[number]: codes[number] for number in usable}


def _cohort(subjects: Sequence[Subject], pack: ModelPack, cache: Cache, what: str) -> Cohort:
    first_eyes: dict[str, Subject] = {}  # a subject's second eye shares their face
    for subject in subjects:
        first_eyes.setdefault(subject.name, subject)
    subjects = list(first_eyes.values())
    face_codes = _usable_codes("face", [path for s in subjects for path in s.faces], pack, cache)
    iris_codes = _usable_codes("iris", [path for s in subjects for path in s.irises], pack, cache)
    usable = {*face_codes, *iris_codes}

    trimmed = [subject.with_images(usable) for subject in subjects]
    kept = [subject for subject in trimmed if subject.can_be_measured]
    if len(kept) < 3:
        raise ManifestError(
            f"The audit needs three {what}, "
            "each with two usable faces and two usable images of one eye."
        )
    faces = [np.array([face_codes[path] for path in subject.faces]) for subject in kept]
    irises = [np.array([iris_codes[path] for path in subject.irises]) for subject in kept]
    return Cohort(kept, faces, irises)


def _tuning_subjects(samples: list[Sample]) -> list[Subject]:
    """Those whom `veilface train` holds out, if enough: the networks flatter the others."""
    training = TrainingData(samples)
    held_out = training.faces(held_out=True) + training.eyes(held_out=True)
    subjects = subjects_in(paired(held_out, seed=0))
    if len({subject.name for subject in subjects}) < LEAST_HELD_OUT:
        subjects = subjects_in(paired(samples, seed=0))
    return subjects[:TUNING_SUBJECTS]


@dataclass(frozen=True)
class People:
    targets: Cohort
    tuning: Cohort
    public_codes: np.ndarray  # training faces with training irises, at random
    public_eyes: list[Path]

    @classmethod
    def of(cls, data: DataSet, pack: ModelPack, cache: Cache, rng: np.random.Generator) -> "People":
        """Raises ManifestError if too few of either set's images can be used."""
        targets = _cohort(data.subjects, pack, cache, "subjects")
        tuning = _cohort(_tuning_subjects(data.training), pack, cache, "training people")
        images = {}
        halves = {}
        for trait in ("face", "iris"):
            images[trait] = data.training_images(trait, PUBLIC_IMAGES, rng)
            codes = centred_halves(cache, pack, trait, images[trait])
            halves[trait] = rng.choice(codes[is_usable(codes)], PUBLIC_CODES)
        return cls(targets, tuning, join(halves["face"], halves["iris"]), images["iris"])
