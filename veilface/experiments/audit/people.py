"""The audit's people, as codes: those who are attacked, and those whom tuning and the attacker may use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.errors import ManifestError
from veilface.experiments.datasets import DataSet, Subject, paired, subjects_in
from veilface.experiments.evaluation.cache import Cache, half_codes
from veilface.fusion.code import join
from veilface.packs.pack import ModelPack
from veilface.training.data import TrainingData

PUBLIC_IMAGES = 1000
PUBLIC_CODES = 2000
TUNING_SUBJECTS = 60


@dataclass(frozen=True)
class Cohort:
    """Subjects, with the images that could be used. The first face and iris are enrolled."""

    subjects: list[Subject]
    faces: list[np.ndarray]
    irises: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.subjects)

    def sample(self, number: int) -> np.ndarray:
        """One code for each subject. Sample 0 is the enrolled one, and sample 1 shares no image with it."""
        pairs = zip(self.faces, self.irises, strict=True)
        return np.array(
            [join(f[number % len(f)], i[(number + number // len(f)) % len(i)]) for f, i in pairs]
        )

    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of each subject's other images, and whose each is."""
        own = [
            [join(f, i) for f in faces[1:] for i in irises[1:]]
            for faces, irises in zip(self.faces, self.irises, strict=True)
        ]
        return np.concatenate(own), np.repeat(np.arange(len(own)), [len(codes) for codes in own])


def _cohort(subjects: Sequence[Subject], pack: ModelPack, cache: Cache, what: str) -> Cohort:
    usable: dict[Path, np.ndarray] = {}
    for trait, paths in [
        ("face", [p for s in subjects for p in s.faces]),
        ("iris", [p for s in subjects for p in s.irises]),
    ]:
        codes = half_codes(cache, pack, trait, paths)
        usable |= {
            path: code for path, code in zip(paths, codes, strict=True) if not np.isnan(code[0])
        }
    first = {
        subject.name: subject for subject in reversed(subjects)
    }  # a subject's second eye shares their face
    trimmed = [s.with_images(usable) for s in subjects if first[s.name] is s]
    if len(kept := [s for s in trimmed if min(len(s.faces), len(s.irises)) >= 2]) < 3:
        raise ManifestError(
            f"The audit needs three {what}, each with two usable faces and two usable images of one eye."
        )
    faces, irises = (
        [np.array([usable[path] for path in getattr(s, trait)]) for s in kept]
        for trait in ("faces", "irises")
    )
    return Cohort(kept, faces, irises)


@dataclass(frozen=True)
class People:
    targets: Cohort
    tuning: Cohort
    public_codes: np.ndarray  # training faces with training irises, at random
    public_eyes: list[Path]

    @classmethod
    def of(cls, data: DataSet, pack: ModelPack, cache: Cache, rng: np.random.Generator) -> "People":
        # Tuning takes the people whom `veilface train` holds out, since the networks flatter the others.
        training, halves, images = TrainingData(data.training), {}, {}
        held_out = subjects_in(
            paired(training.faces(held_out=True) + training.eyes(held_out=True), seed=0)
        )
        tuning = (
            held_out
            if len({s.name for s in held_out}) >= 10
            else subjects_in(paired(data.training, seed=0))
        )
        cohorts = (
            _cohort(data.subjects, pack, cache, "subjects"),
            _cohort(tuning[:TUNING_SUBJECTS], pack, cache, "training people"),
        )
        for trait in ("face", "iris"):
            images[trait] = data.training_images(trait, PUBLIC_IMAGES, rng)
            codes = half_codes(cache, pack, trait, images[trait])
            halves[trait] = rng.choice(codes[~np.isnan(codes[:, 0])], PUBLIC_CODES)
        return cls(*cohorts, join(halves["face"], halves["iris"]), images["iris"])
