"""From samples to the subjects of an experiment: pairing separate sets, and keeping training people apart."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from veilface.demo import synthetic
from veilface.errors import ManifestError
from veilface.manifest import EYE_OF_TRAIT, Sample, people

MOST_SAMPLES = 10  # of one trait of one subject; every face meets every iris
TRAINING_SHARE = 1 / 3


@dataclass(frozen=True)
class Subject:
    name: str
    faces: list[Path]
    irises: list[Path]
    eye: str  # an eye of unknown side counts as left
    person: str  # shared by two virtual subjects made from one person's eyes

    def with_images(self, usable: Container[Path]) -> "Subject":
        return replace(
            self,
            faces=[p for p in self.faces if p in usable],
            irises=[p for p in self.irises if p in usable],
        )


def subjects_in(samples: Sequence[Sample]) -> list[Subject]:
    """One for each eye that has two images and two faces to go with them."""
    found = [
        Subject(name, person.faces, paths, eye or "left", name)
        for name, person in people(samples).items()
        for eye, paths in person.irises.items()
        if min(len(person.faces), len(paths)) >= 2
    ]
    # One left eye and one right eye in a folder of their own are one person's.
    eyes_in = Counter((subject.irises[0].parent, subject.eye) for subject in found)
    folders = {
        folder for folder, _ in eyes_in if eyes_in[folder, "left"] == eyes_in[folder, "right"] == 1
    }
    return [
        replace(s, person=str(s.irises[0].parent)) if s.irises[0].parent in folders else s
        for s in found
    ]


def paired(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """Virtual subjects, if the faces and the eyes are of different people. Otherwise the samples as they are."""
    listed = people(samples)
    with_faces = sorted(name for name, person in listed.items() if len(person.faces) >= 2)
    with_eyes = sorted(
        name for name, person in listed.items() if any(len(p) >= 2 for p in person.irises.values())
    )
    if 2 * len({*with_faces} & {*with_eyes}) >= min(len(with_faces), len(with_eyes)):
        return list(samples)
    rng = np.random.default_rng(seed)
    pairs = list(
        zip(rng.permutation(with_faces).tolist(), rng.permutation(with_eyes).tolist(), strict=False)
    )
    by_face, by_eye = ({pair[side]: " + ".join(pair) for pair in pairs} for side in (0, 1))
    renamed = (
        (by_face if sample.trait == "face" else by_eye).get(sample.subject) for sample in samples
    )
    return [
        replace(sample, subject=name) for sample, name in zip(samples, renamed, strict=True) if name
    ]


def by_trait(samples: Sequence[Sample]) -> dict[str, list[list[Path]]]:
    """For "face", "left" and "right": the images of each person who has two or more."""
    found: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for sample in dict.fromkeys(samples):
        found[EYE_OF_TRAIT.get(sample.trait, "face") or "left"][sample.subject].append(sample.path)
    usable = {
        trait: [p[:MOST_SAMPLES] for p in own.values() if len(p) >= 2]
        for trait, own in found.items()
    }
    return {trait: own for trait, own in usable.items() if len(own) >= 2}


@dataclass(frozen=True)
class DataSet:
    subjects: list[Subject]  # who are measured
    training: list[Sample]  # of other people, on whom things are fitted
    notes: list[str]  # how it was put together

    @classmethod
    def of(
        cls, samples: Sequence[Sample], training: Sequence[Sample] | None, seed: int
    ) -> "DataSet":
        """Without `training`, a third of the people are set aside for it."""
        joined = paired(samples, seed)
        subjects, notes = subjects_in(joined), []
        if joined != list(samples):
            notes.append(
                f"Faces and eyes are of different people, and were paired into virtual subjects with seed {seed}."
            )
        if left_out := len({s.subject for s in samples}) - len(_owners(samples, subjects)):
            notes.append(
                f"{left_out} people are not measured: each subject needs two faces and two images of one eye."
            )
        if any(sample.trait == "iris" for sample in samples):
            notes.append("Eyes of unknown side count as left eyes.")
        if training is None:
            persons = np.random.default_rng(seed).permutation(
                sorted({subject.person for subject in subjects})
            )
            aside = set(persons[: round(TRAINING_SHARE * len(persons))].tolist())
            subjects = [subject for subject in subjects if subject.person not in aside]
            measured = _owners(samples, subjects)
            training = [sample for sample in samples if sample.subject not in measured]
            notes.append(
                f"A third of the people ({len(aside)}), drawn with seed {seed}, were set aside for training."
            )
        else:
            _refuse_overlap(samples, training)
        if len({subject.name for subject in subjects}) < 3:
            raise ManifestError(
                "At least three subjects must be measured, each with two faces and two images of one eye."
            )
        capped = [
            replace(s, faces=s.faces[:MOST_SAMPLES], irises=s.irises[:MOST_SAMPLES])
            for s in subjects
        ]
        return cls(capped, list(training), notes)

    def training_images(self, trait: str, most: int, rng: np.random.Generator) -> list[Path]:
        """Of "face" or "iris"."""
        paths = list(
            dict.fromkeys(s.path for s in self.training if (s.trait == "face") == (trait == "face"))
        )
        return [paths[n] for n in rng.permutation(len(paths))[:most]]


def _owners(samples: Sequence[Sample], subjects: Sequence[Subject]) -> set[str]:
    used = {path for subject in subjects for path in (*subject.faces, *subject.irises)}
    return {sample.subject for sample in samples if sample.path in used}


def _refuse_overlap(samples: Sequence[Sample], training: Sequence[Sample]) -> None:
    names, files = {s.subject for s in samples}, {s.path.resolve() for s in samples}
    if shared := next(
        (s for s in training if s.subject in names or s.path.resolve() in files), None
    ):
        raise ManifestError(
            f"The training people must be others, but {shared.subject!r} or {shared.path} is in both sets."
        )


def demo_samples(folder: Path) -> tuple[list[Sample], list[Sample]]:
    """Synthetic subjects to measure, and others to train on, written as files."""
    folder.mkdir(parents=True, exist_ok=True)
    measured, training = list[Sample](), list[Sample]()
    for subject in range(len(synthetic.PORTRAITS)):
        group, faces, eyes = (measured, 3, 3) if subject < 6 else (training, 10, 5)
        for trait, count in [("face", faces), ("left_iris", eyes), ("right_iris", eyes)]:
            for capture in range(count):
                if not (file := folder / f"{subject}-{trait}-{capture}.png").exists():
                    side = EYE_OF_TRAIT.get(trait)
                    image = (
                        synthetic.eye(subject, capture, side)
                        if side
                        else synthetic.face(subject, capture)
                    )
                    image.save(file.with_suffix(".partial"), "PNG", compress_level=1)
                    file.with_suffix(".partial").replace(file)
                group.append(Sample(f"synthetic-{subject}", trait, file))
    return measured, training
