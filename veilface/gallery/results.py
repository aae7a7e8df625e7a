"""What verify and identify return."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from veilface.fusion.decision import DecisionRule, Scores, ranking


@dataclass(frozen=True)
class Verification:
    """True only on a match. Scores are cosines: higher means more alike."""

    match: bool
    score: float
    face_score: float
    iris_score: float

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Candidate(Verification):
    subject: str


@dataclass(frozen=True)
class Identification:
    """True only if someone was named. Candidates come best first, whether or not they match."""

    subject: str | None
    candidates: tuple[Candidate, ...]
    not_searched: int  # subjects who hold a secret of their own

    def __bool__(self) -> bool:
        return self.subject is not None

    @classmethod
    def among(cls, candidates: list[Candidate], not_searched: int) -> Self:
        ranked = sorted(
            candidates, key=lambda candidate: (candidate.match, candidate.score), reverse=True
        )
        return cls(next((c.subject for c in ranked if c.match), None), tuple(ranked), not_searched)


def decide(rule: DecisionRule, by_eye: list[Scores], searched: int = 1) -> Verification:
    """The result for one subject, from the best of their references."""
    scores = Scores(np.array([s.face for s in by_eye]), np.array([s.iris for s in by_eye]))
    accepted = rule.accepts(scores, len(by_eye), searched)
    best = ranking(scores, accepted).argmax()
    return Verification(
        bool(accepted[best]), *(float(s[best]) for s in (scores.fused, scores.face, scores.iris))
    )
