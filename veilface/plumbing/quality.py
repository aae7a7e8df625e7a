"""How good a capture is, in the form that the face and the iris stages share."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

LEAST_TO_PROBE = 30
LEAST_TO_ENROL = 50  # more, because every later attempt is compared with the reference

# What a trait's inspector network estimates, in the order of its outputs: for each part, the cosine
# between this capture's code and the code that a capture without that kind of fault would give.
INSPECTED_PARTS = ("sharpness", "fidelity", "exposure", "usable_area")


@dataclass(frozen=True)
class Scale:
    """From a measurement to a score: the values that give 0, each of the two floors, and 100."""

    worst: float
    least_to_probe: float
    least_to_enrol: float
    best: float

    def score(self, value: float) -> int:
        values = [self.worst, self.least_to_probe, self.least_to_enrol, self.best]
        return int(np.interp(value, values, [0, LEAST_TO_PROBE, LEAST_TO_ENROL, 100]))


@dataclass(frozen=True)
class Quality:
    """A capture's score from 0 to 100, which is that of its weakest part.

    Attributes:
        score: Higher is better. A probe needs 30, and an enrolment 50.
        parts: The score of each named part, such as `sharpness`.
        advice: What is wrong and what to do, or None if the capture is good enough to enrol.
    """

    score: int
    parts: Mapping[str, int]
    advice: str | None = None

    @classmethod
    def of(cls, parts: Mapping[str, int], advice: Mapping[str, str]) -> Self:
        """`advice` has a text for each part. Those of the two weakest that fail are given."""
        weakest_first = sorted(parts, key=parts.__getitem__)
        texts = [advice[part] for part in weakest_first[:2] if parts[part] < LEAST_TO_ENROL]
        return cls(parts[weakest_first[0]], dict(parts), "; also, ".join(texts) or None)


def _score_of_loss(loss: float, allowed: Scale) -> int:
    """It falls with the loss's logarithm."""
    return Scale(*-np.log(astuple(allowed))).score(-np.log(max(loss, 1e-6)))


def inspected_scores(estimates: np.ndarray, in_all: Scale, by_overlay: Scale) -> dict[str, int]:
    """The parts that an inspector estimates, from scales of the share of the code that is lost.

    Faults add up, so the weakest part carries the sum. Blur only takes from a code. The others can
    lay the same thing over strangers' captures, so they have a scale of their own too.
    """
    losses = dict(zip(INSPECTED_PARTS, 1 - estimates, strict=False))
    scores = {}
    for part, loss in losses.items():
        scores[part] = _score_of_loss(loss, in_all if part == "sharpness" else by_overlay)
    weakest = max(losses, key=losses.__getitem__)
    scores[weakest] = min(scores[weakest], _score_of_loss(sum(losses.values()), in_all))
    return scores
