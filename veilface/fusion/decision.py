"""Scores, and the rule that turns them into a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from veilface.fusion.code import CodeShape

# The most that each kind of wrong attempt may be accepted.
STRANGER_LIMIT = 0.0001
WRONG_IRIS_LIMIT = 0.002  # with the right face; face photos are public
WRONG_FACE_LIMIT = 0.05  # with the right iris
NOT_ENROLLED_LIMIT = 0.01  # named by identify

QUALITY_STEP = 10


@dataclass(frozen=True)
class Scores:
    """Cosines, in arrays that broadcast together. Higher means more alike."""

    face: np.ndarray
    iris: np.ndarray

    @property
    def fused(self) -> np.ndarray:
        return (self.face + self.iris) / 2


def compare(probes: np.ndarray, references: np.ndarray, shape: CodeShape) -> Scores:
    """Every probe against every reference. Both are centred codes."""
    probe_faces, probe_irises = shape.halves(probes)
    faces, irises = shape.halves(references)
    return Scores(probe_faces @ faces.T, probe_irises @ irises.T)


@dataclass(frozen=True)
class Thresholds:
    """What each score of a comparison must reach, in arrays that broadcast with the scores."""

    face: np.ndarray
    iris: np.ndarray
    fused: np.ndarray

    def passed_by(self, scores: Scores) -> np.ndarray:
        face_passes = scores.face >= self.face
        iris_passes = scores.iris >= self.iris
        return face_passes & iris_passes & (scores.fused >= self.fused)


@dataclass(frozen=True)
class DecisionRule:
    """For each score, the threshold that holds false matches to each of `rates` (which ascend)."""

    rates: Sequence[float]
    face: Sequence[float]
    iris: Sequence[float]
    fused: Sequence[float]

    def threshold(self, score: str, rate: float | Sequence[float] | np.ndarray) -> np.ndarray:
        """For "face", "iris" or "fused". It is linear in the log of the rate."""
        return np.interp(np.log(rate), np.log(self.rates), getattr(self, score))

    def face_threshold(self) -> np.ndarray:
        # A second eye gives a wrong face no second chance: the right iris passes one reference.
        return self.threshold("face", WRONG_FACE_LIMIT)

    def iris_threshold(self, eyes: int | np.ndarray = 1) -> np.ndarray:
        return self.threshold("iris", WRONG_IRIS_LIMIT / eyes)

    def fused_threshold(self, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        rate = np.minimum(STRANGER_LIMIT / eyes, NOT_ENROLLED_LIMIT / searched)
        return self.threshold("fused", rate)

    def thresholds(self, eyes: int | np.ndarray = 1, searched: int = 1) -> Thresholds:
        """`eyes` counts the subject's references that were tried, and `searched` everyone's."""
        fused = self.fused_threshold(eyes, searched)
        return Thresholds(self.face_threshold(), self.iris_threshold(eyes), fused)

    def accepts(self, scores: Scores, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        return self.thresholds(eyes, searched).passed_by(scores)

    def at_least(self, other: "DecisionRule") -> Self:
        """The rule with the higher of the two thresholds, for every score and rate."""
        higher = [
            np.maximum(getattr(self, score), other.threshold(score, self.rates)).tolist()
            for score in ("face", "iris", "fused")
        ]
        return type(self)(self.rates, *higher)


@dataclass(frozen=True)
class Margins:
    """How far thresholds rise for a poor probe, which says less and shares more with others.

    For each trait there is a row for every ten points of quality, from 0 up, and in each row a rise
    for each of the rule's rates. A pack in format 1 has no rows.
    """

    face: Sequence[Sequence[float]] = ()
    iris: Sequence[Sequence[float]] = ()

    def applied(self, rule: DecisionRule, face_quality: int, iris_quality: int) -> DecisionRule:
        face = _rise(self.face, face_quality)
        iris = _rise(self.iris, iris_quality)
        raised = rule.face + face, rule.iris + iris, rule.fused + (face + iris) / 2
        return DecisionRule(rule.rates, *(thresholds.tolist() for thresholds in raised))


def _rise(rows: Sequence[Sequence[float]], quality: int) -> np.ndarray:
    row = quality // QUALITY_STEP
    return np.array(rows[row]) if row < len(rows) else np.zeros(1)


def ranking(scores: Scores, accepted: np.ndarray) -> np.ndarray:
    """What to sort references by: accepted ones come first, and then the higher fused score."""
    return scores.fused + 2 * accepted


def likeliest(fused: np.ndarray, count: int, threshold: np.ndarray) -> np.ndarray:
    """The places of the `count` highest scores, and of any others that reach the threshold."""
    if not count:
        return np.empty(0, int)
    lowest_of_the_best = np.partition(fused, -count)[-count]
    return np.flatnonzero(fused >= min(lowest_of_the_best, float(threshold)))
