"""Scores, and the rule that turns them into a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilface.fusion.code import halves, unit

# The most that each kind of wrong attempt may be accepted.
STRANGER_LIMIT = 0.0001
WRONG_IRIS_LIMIT = 0.002  # with the right face; face photos are public
WRONG_FACE_LIMIT = 0.05  # with the right iris
NOT_ENROLLED_LIMIT = 0.01  # named by identify


@dataclass(frozen=True)
class Scores:
    """Cosines, in arrays that broadcast together. Higher means more alike."""

    face: np.ndarray
    iris: np.ndarray

    @property
    def fused(self) -> np.ndarray:
        return (self.face + self.iris) / 2


def compare(probes: np.ndarray, references: np.ndarray) -> Scores:
    (probe_faces, probe_irises), (faces, irises) = halves(probes), halves(references)
    return Scores(probe_faces @ faces.T, probe_irises @ irises.T)


@dataclass(frozen=True)
class DecisionRule:
    """For each score, the threshold that holds false matches to each of `rates` (which ascend)."""

    rates: Sequence[float]
    face: Sequence[float]
    iris: Sequence[float]
    fused: Sequence[float]

    def _threshold(self, thresholds: Sequence[float], rate: float | np.ndarray) -> np.ndarray:
        return np.interp(np.log(rate), np.log(self.rates), thresholds)

    def face_threshold(self) -> np.ndarray:
        # A second eye gives a wrong face no second chance, since the right iris passes only one reference.
        return self._threshold(self.face, WRONG_FACE_LIMIT)

    def iris_threshold(self, eyes: int | np.ndarray = 1) -> np.ndarray:
        return self._threshold(self.iris, WRONG_IRIS_LIMIT / eyes)

    def fused_threshold(self, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        return self._threshold(
            self.fused, np.minimum(STRANGER_LIMIT / eyes, NOT_ENROLLED_LIMIT / searched)
        )

    def accepts(self, scores: Scores, eyes: int | np.ndarray = 1, searched: int = 1) -> np.ndarray:
        """`eyes` counts the subject's references that were tried, and `searched` all that identify tried."""
        return (
            (scores.face >= self.face_threshold())
            & (scores.iris >= self.iris_threshold(eyes))
            & (scores.fused >= self.fused_threshold(eyes, searched))
        )


def ranking(scores: Scores, accepted: np.ndarray) -> np.ndarray:
    """What to sort references by: accepted ones come first, and then the higher fused score."""
    return scores.fused + 2 * accepted


def likeliest(fused: np.ndarray, count: int, threshold: np.ndarray) -> np.ndarray:
    """The places of the `count` highest scores, and of any others that reach the threshold."""
    if not count:
        return np.empty(0, int)
    return np.flatnonzero(fused >= min(np.partition(fused, -count)[-count], float(threshold)))


def outsiders(samples: np.ndarray, threshold: np.ndarray) -> list[int]:
    """The smaller group, if the samples of one trait split into two that do not match each other."""
    order = np.argsort(np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)[0][:, 0])
    cuts = [np.split(order, [cut]) for cut in range(1, len(samples))]
    scores = [
        unit(samples[one].sum(axis=0)) @ unit(samples[other].sum(axis=0)) for one, other in cuts
    ]
    if not cuts or min(scores) >= threshold:
        return []
    return sorted(min(cuts[np.argmin(scores)], key=lambda group: (len(group), 0 in group)).tolist())
