"""What verify, identify and describe return."""

from dataclasses import dataclass

import numpy as np

from veilface.fusion.decision import DecisionRule, Scores, ranking
from veilface.gallery.stores.references import Details
from veilface.packs.samples import Probe


@dataclass(frozen=True)
class Verification:
    """The result of comparing a probe with one subject. It is true only on a match.

    Scores are cosines from -1 to 1, and higher means more alike. Act on `match`: a high `score`
    alone can be the right face with a stranger's iris.

    Attributes:
        match: Whether the face, the iris and the two together each passed their test.
        score: The mean of the two traits' scores.
        face_score: The face's score.
        iris_score: The iris's score, against the enrolled eye that did best.
        face_quality: Of the probe's face, from 0 to 100.
        iris_quality: Of the probe's iris, from 0 to 100.
    """

    match: bool
    score: float
    face_score: float
    iris_score: float
    face_quality: int
    iris_quality: int

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Candidate(Verification):
    """One subject whom a search found likely. Its `match` allows for the size of the gallery.

    Attributes:
        subject: Their id.
    """

    subject: str


@dataclass(frozen=True)
class Identification:
    """The result of a search. It is true only if someone was named.

    Attributes:
        subject: The best candidate who matches, or None.
        candidates: Up to five, best first, whether or not they match.
        not_searched: How many subjects were left out because they hold a secret of their own.
        face_quality: Of the probe's face, from 0 to 100.
        iris_quality: Of the probe's iris, or the poorer of two.
    """

    subject: str | None
    candidates: tuple[Candidate, ...]
    not_searched: int
    face_quality: int
    iris_quality: int

    def __bool__(self) -> bool:
        return self.subject is not None


@dataclass(frozen=True)
class Description:
    """What is known of one subject, apart from their codes.

    Attributes:
        subject: Their id.
        secret: "token" or "passphrase" if they hold one of their own, or else None.
        eyes: By "left", "right" or "unspecified", for each eye that is enrolled.
    """

    subject: str
    secret: str | None
    eyes: dict[str, Details]


def decide(
    probe: Probe, rule: DecisionRule, by_eye: list[Scores], searched: int = 1, tries: int = 1
) -> Verification:
    """The result for one subject, from the best of their references.

    `tries` counts the decisions, such as one for each eye of a probe, that share the limits.
    """
    faces = np.array([scores.face for scores in by_eye])
    irises = np.array([scores.iris for scores in by_eye])
    scores = Scores(faces, irises)
    accepted = rule.accepts(scores, len(by_eye) * tries, searched * tries)
    best = ranking(scores, accepted).argmax()
    return Verification(
        match=bool(accepted[best]),
        score=float(scores.fused[best]),
        face_score=float(faces[best]),
        iris_score=float(irises[best]),
        face_quality=probe.face_quality,
        iris_quality=probe.iris_quality,
    )


def name_among(
    probes: list[Probe], candidates: list[Candidate], most: int, not_searched: int
) -> Identification:
    """A subject who is among the candidates for both eyes counts with their better one."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda one: (one.match, one.score), reverse=True):
        best.setdefault(candidate.subject, candidate)
    ranked = tuple(best.values())[:most]
    named = ranked[0].subject if ranked and ranked[0].match else None
    iris_quality = min(probe.iris_quality for probe in probes)
    return Identification(named, ranked, not_searched, probes[0].face_quality, iris_quality)
