"""When two references are one person's, for an enrolment and for a sweep of the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from veilface.fusion.code import CodeShape
from veilface.fusion.decision import NOT_ENROLLED_LIMIT, DecisionRule, Scores, compare

# The shares of people who may be taken for someone else, at any size of gallery.
BY_BOTH_LIMIT = 0.004
BY_IRIS_LIMIT = 0.001
MOST_IRIS_RATE = 1e-6  # for one comparison, however small the gallery

_ROWS_AT_ONCE = 8192


def passes(rule: DecisionRule, scores: Scores, comparisons: int) -> tuple[np.ndarray, np.ndarray]:
    """By both traits, as in a search with a stricter limit, and by the iris alone.

    `comparisons` counts those that one subject takes part in.
    """
    comparisons = max(1, comparisons)
    searched = round(comparisons * NOT_ENROLLED_LIMIT / BY_BOTH_LIMIT)
    iris_rate = min(MOST_IRIS_RATE, BY_IRIS_LIMIT / comparisons)
    return rule.accepts(scores, searched=searched), scores.iris >= rule.threshold("iris", iris_rate)


@dataclass(frozen=True)
class Arrival:
    """One eye of an enrolment that must not be of someone who is enrolled.

    Attributes:
        eyes: How many that enrolment has, each of which is another chance of a false match.
    """

    subject: str
    centred: np.ndarray = field(repr=False)
    rule: DecisionRule = field(repr=False)
    eyes: int

    def is_like(self, scores: Scores, references: int) -> np.ndarray:
        by_both, by_iris = passes(self.rule, scores, self.eyes * references)
        return by_both | by_iris


def rows_like(
    arrivals: Sequence[Arrival], codes: np.ndarray, shape: CodeShape, references: int
) -> list[list[int]]:
    """For each arrival, the centred codes that are of the same person. The irises sift them."""
    _, irises = shape.halves(np.array([arrival.centred for arrival in arrivals]))
    irises *= np.float32(np.sqrt(2))  # since the halves in `codes` are that much shorter
    least = np.array([arrival.rule.iris_threshold() for arrival in arrivals], np.float32)
    sifted: list[list[int]] = [[] for _ in arrivals]
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        scores = codes[start : start + _ROWS_AT_ONCE, shape.face :] @ irises.T
        for place in np.flatnonzero(scores >= least).tolist():
            row, number = divmod(place, len(arrivals))
            sifted[number].append(start + row)
    return [
        np.compress(
            one.is_like(compare(one.centred, codes[rows], shape), references), rows
        ).tolist()
        for one, rows in zip(arrivals, sifted, strict=True)
    ]
