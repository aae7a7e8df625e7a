"""Which face and which iris make each reference and each probe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from veilface.experiments.datasets import Subject

Pair = tuple[Path, Path]  # a face and an iris


def _others(count: int, seed: int) -> np.ndarray:
    """For each subject, another one."""
    order, others = np.random.default_rng(seed).permutation(count), np.empty(count, int)
    others[order] = np.roll(order, 1)
    return others


@dataclass(frozen=True)
class Trial:
    eye: str
    subjects: Sequence[Subject]
    claims: list[tuple[int, Path, Path]]  # each probe's subject, face and iris

    @classmethod
    def of(cls, eye: str, subjects: Sequence[Subject]) -> "Trial":
        """Each subject's first face and iris are the reference. Every pair of the others is a probe."""
        claims = [
            (n, face, iris)
            for n, s in enumerate(subjects)
            for face in s.faces[1:]
            for iris in s.irises[1:]
        ]
        return cls(eye, subjects, claims)

    @property
    def references(self) -> list[Pair]:
        return [(subject.faces[0], subject.irises[0]) for subject in self.subjects]

    @property
    def probes(self) -> list[Pair]:
        return [(face, iris) for _, face, iris in self.claims]

    @property
    def owners(self) -> np.ndarray:
        return np.array([owner for owner, _, _ in self.claims])

    def with_shared_face(self) -> "Trial":
        """Every probe has the very photo that its reference has."""
        return replace(
            self,
            claims=list(
                dict.fromkeys((n, self.subjects[n].faces[0], i) for n, _, i in self.claims)
            ),
        )

    def re_paired(self, seed: int) -> "Trial":
        """New subjects, each with one subject's faces and another's irises."""
        donors = [self.subjects[n] for n in _others(len(self.subjects), seed)]
        return Trial.of(
            self.eye,
            [replace(s, irises=d.irises) for s, d in zip(self.subjects, donors, strict=True)],
        )

    def swapped(self, trait: str, seed: int) -> "Trial":
        """The same references, probed with someone else's face or iris beside the subject's other trait."""
        claims = []
        for n, other in enumerate(_others(len(self.subjects), seed)):
            face_of, iris_of = (other, n) if trait == "face" else (n, other)
            pairs = zip(
                self.subjects[face_of].faces[1:], self.subjects[iris_of].irises[1:], strict=False
            )
            claims += [(n, face, iris) for face, iris in pairs]
        return replace(self, claims=claims)
