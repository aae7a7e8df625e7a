"""Which face and which iris make each reference and each probe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from veilface.experiments.datasets import Subject

Pair = tuple[Path, Path]  # a face and an iris


def _others(count: int, seed: int) -> np.ndarray:
    """For each subject, another one."""
    order = np.random.default_rng(seed).permutation(count)
    others = np.empty(count, int)
    others[order] = np.roll(order, 1)
    return others


@dataclass(frozen=True)
class Trial:
    """The references and probes of the subjects with one side's eye."""

    eye: str
    subjects: Sequence[Subject]
    claims: list[tuple[int, Path, Path]]  # each probe's subject, face and iris

    @classmethod
    def of(cls, eye: str, subjects: Sequence[Subject]) -> "Trial":
        """A subject's first face and iris are the reference. Each pair of the others probes."""
        claims = []
        for number, subject in enumerate(subjects):
            for face in subject.faces[1:]:
                claims += [(number, face, iris) for iris in subject.irises[1:]]
        return cls(eye, subjects, claims)

    @property
    def references(self) -> list[Pair]:
        return [(subject.faces[0], subject.irises[0]) for subject in self.subjects]

    @property
    def probes(self) -> list[Pair]:
        return [(face, iris) for _, face, iris in self.claims]

    @property
    def owners(self) -> np.ndarray:
        """The number of each probe's own reference."""
        return np.array([owner for owner, _, _ in self.claims])

    def with_shared_face(self) -> "Trial":
        """Every probe has the very photo that its reference has."""
        claims = [(owner, self.subjects[owner].faces[0], iris) for owner, _, iris in self.claims]
        return replace(self, claims=list(dict.fromkeys(claims)))

    def re_paired(self, seed: int) -> "Trial":
        """New subjects, each with one subject's faces and another's irises."""
        subjects = []
        for subject, other in zip(self.subjects, _others(len(self.subjects), seed), strict=True):
            subjects.append(replace(subject, irises=self.subjects[other].irises))
        return Trial.of(self.eye, subjects)

    def swapped(self, trait: str, seed: int) -> "Trial":
        """The same references. In each probe, the "face" or the "iris" is someone else's."""
        claims = []
        for owner, other in enumerate(_others(len(self.subjects), seed)):
            faces = self.subjects[other if trait == "face" else owner].faces
            irises = self.subjects[other if trait == "iris" else owner].irises
            for face, iris in zip(faces[1:], irises[1:], strict=False):
                claims.append((owner, face, iris))
        return replace(self, claims=claims)
