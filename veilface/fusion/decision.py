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

_DEFAULT_SHAPE = CodeShape()  # Going: callers pass their pack's `shape`.


@dataclass(frozen=True)
class Scores:
    """Cosines, in arrays that broadcast together. Higher means more alike."""

    face: np.ndarray
    iris: np.ndarray

    @property
    def fused(self) -> np.ndarray:
        return (self.face + self.iris) / 2


def compare(
    probes: np.ndarray, references: np.ndarray, shape: CodeShape = _DEFAULT_SHAPE
) -> Scores:
    """Every probe against every reference. Both are centred codes."""
    probe_faces, probe_irises = shape.halves(probes)
    faces, irises = shape.halves(references)
    return Scores(probe_faces @ faces.T, probe_irises @ irises.T)


@dataclass(frozen=True)
class DecisionRule:
    """For each score, the threshold that holds false matches to each of `rates` (which ascend)."""

    rates: Sequence[float]
    face: Sequence[float]
    iris: Sequence[float]
    fused: Sequence[float]

    def _at(self, thresholds: Sequence[float], rate: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.interp(np.log(rate), np.log(self.rates), thresholds)

    def face_threshold(self) -> np.ndarray:
        # A second eye gives a wrong face no second chance: the right iris passes one reference.
        return self._at(self.face, np.asarray(WRONG_FACE_LIMIT))

    def iris_threshold(self, eyes: int | np.ndarray = 1) -> np.ndarray:
        return self._at(self.iris, np.asarray(WRONG_IRIS_LIMIT / eyes))

    def fused_threshold(self, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        rate = np.minimum(STRANGER_LIMIT / eyes, NOT_ENROLLED_LIMIT / searched)
        return self._at(self.fused, rate)

    def accepts(self, scores: Scores, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        """`eyes` counts the subject's references that were tried, and `searched` everyone's."""
        face_passes = scores.face >= self.face_threshold()
        iris_passes = scores.iris >= self.iris_threshold(eyes)
        fused_passes = scores.fused >= self.fused_threshold(eyes, searched)
        return face_passes & iris_passes & fused_passes

    def at_least(self, other: "DecisionRule") -> Self:
        """The rule with the higher of the two thresholds, for every score and rate."""
        higher = [
            np.maximum(own, other._at(theirs, self.rates)).tolist()
            for own, theirs in [
                (self.face, other.face),
                (self.iris, other.iris),
                (self.fused, other.fused),
            ]
        ]
        return type(self)(self.rates, *higher)


def ranking(scores: Scores, accepted: np.ndarray) -> np.ndarray:
    """What to sort references by: accepted ones come first, and then the higher fused score."""
    return scores.fused + 2 * accepted


def likeliest(fused: np.ndarray, count: int, threshold: np.ndarray) -> np.ndarray:
    """The places of the `count` highest scores, and of any others that reach the threshold."""
    if not count:
        return np.empty(0, int)
    lowest_of_the_best = np.partition(fused, -count)[-count]
    return np.flatnonzero(fused >= min(lowest_of_the_best, float(threshold)))
