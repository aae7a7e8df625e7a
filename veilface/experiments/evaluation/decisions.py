"""The decision rule as a gallery applies it, over all the probes of an evaluation at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from veilface.experiments.evaluation.metrics import Tally, ranks
from veilface.experiments.evaluation.protocol import Probes, encode, pairs
from veilface.fusion.decision import QUALITY_STEP, DecisionRule, Scores, Thresholds, ranking
from veilface.fusion.own_scores import Learned
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import ImageSource
from veilface.plumbing.quality import LEAST_TO_PROBE
from veilface.plumbing.workers import LOCAL, Workers

# Takes the places of probe faces and of probe irises, which broadcast together.
ThresholdsOf = Callable[[np.ndarray, np.ndarray], Thresholds]


def _code_and_quality(pack: ModelPack, trait: str, source: ImageSource) -> np.ndarray:
    encoded = pack.encode(trait, source, LEAST_TO_PROBE)
    return np.append(pack.centring.half(trait, encoded.code), encoded.quality.score)


@dataclass(frozen=True)
class JudgedProbes(Probes):
    """Centred codes, each with the quality of its capture. That is 0 where it was refused."""

    qualities: np.ndarray

    @classmethod
    def of(
        cls, pack: ModelPack, trait: str, paths: Sequence[Sequence[Path]], workers: Workers = LOCAL
    ) -> Self:
        """`paths` has a list for each subject."""
        task = partial(_code_and_quality, pack, trait)
        found = encode(paths, task, f"Encoding {trait} images", workers)
        qualities = np.nan_to_num(found.codes[:, -1]).astype(int)
        return cls(found.codes[:, :-1], found.subjects, found.refusals, qualities)


def _kinds(
    codes: np.ndarray, qualities: np.ndarray, learned: Learned
) -> tuple[np.ndarray, np.ndarray]:
    """One probe of each kind that gets the same thresholds, and every probe's kind."""
    marks = [qualities // QUALITY_STEP, *(crowds.nearest(codes) for crowds in learned.crowds)]
    _, examples, kinds = np.unique(marks, axis=1, return_index=True, return_inverse=True)
    return examples, kinds.ravel()


class GalleryRule:
    """Each probe's thresholds, which depend on its quality and on the crowds that it is in."""

    def __init__(
        self, pack: ModelPack, learned: Learned, faces: JudgedProbes, irises: JudgedProbes
    ) -> None:
        face_codes = np.pad(np.nan_to_num(faces.codes), [(0, 0), (0, pack.shape.iris)])
        iris_codes = np.pad(np.nan_to_num(irises.codes), [(0, 0), (pack.shape.face, 0)])
        face_examples, self._face_kinds = _kinds(face_codes, faces.qualities, learned)
        iris_examples, self._iris_kinds = _kinds(iris_codes, irises.qualities, learned)

        def rule_for(face: int, iris: int) -> DecisionRule:
            least = pack.margins.applied(pack.rule, faces.qualities[face], irises.qualities[iris])
            return learned.rule_for(face_codes[face] + iris_codes[iris], least)

        self._rules = [[rule_for(face, iris) for iris in iris_examples] for face in face_examples]

    def thresholds(self, searched: int = 1) -> ThresholdsOf:
        """For `verify`, or for `identify` among this many references."""
        by_kind = [[rule.thresholds(searched=searched) for rule in row] for row in self._rules]
        table = np.array([[(own.face, own.iris, own.fused) for own in row] for row in by_kind])

        def of(face: np.ndarray, iris: np.ndarray) -> Thresholds:
            chosen = table[self._face_kinds[face], self._iris_kinds[iris]]
            return Thresholds(*np.moveaxis(chosen, -1, 0))

        return of


def false_accepts(
    thresholds: ThresholdsOf, traits: Scores, faces: Probes, irises: Probes
) -> dict[str, Tally]:
    """For each kind of wrong attempt, by the subject claimed and the other subject involved."""
    count = traits.face.shape[1]
    all_faces = np.arange(len(faces.subjects))
    all_irises = np.arange(len(irises.subjects))
    paired_faces, paired_irises = pairs(faces, irises)
    kinds = ("strangers", "wrong_iris", "wrong_face")
    tallies = {kind: Tally(np.zeros((count, count)), np.zeros((count, count))) for kind in kinds}
    for claimed in range(count):
        own_faces = all_faces[faces.subjects == claimed, None]
        own_irises = all_irises[irises.subjects == claimed, None]
        for kind, face, iris, others in [
            ("strangers", paired_faces, paired_irises, faces.subjects[paired_faces]),
            ("wrong_iris", own_faces, all_irises, irises.subjects),
            ("wrong_face", all_faces, own_irises, faces.subjects),
        ]:
            scores = Scores(traits.face[face, claimed], traits.iris[iris, claimed])
            accepted = thresholds(face, iris).passed_by(scores)
            tried = ~np.isnan(scores.fused) & (others != claimed)
            other = np.broadcast_to(others, tried.shape)[tried]
            tallies[kind].events[claimed] = np.bincount(other, accepted[tried], count)
            tallies[kind].attempts[claimed] = np.bincount(other, minlength=count)
    return {f"false_accept_{kind}": tally for kind, tally in tallies.items()}


def false_rejects(thresholds: ThresholdsOf, traits: Scores, faces: Probes, irises: Probes) -> Tally:
    """Of each subject's own probes. A refused capture is a false reject."""
    face, iris = pairs(faces, irises)
    subjects = faces.subjects[face]
    mated = Scores(traits.face[face, subjects], traits.iris[iris, subjects])
    return Tally.of(~thresholds(face, iris).passed_by(mated), subjects)


def identification(
    rule: GalleryRule, traits: Scores, faces: Probes, irises: Probes, enrolled: int
) -> dict[str, Tally]:
    """For FPIR, each probe searches the gallery with its own subject left out."""
    face, iris = pairs(faces, irises)
    subjects = faces.subjects[face]
    scores = Scores(traits.face[face], traits.iris[iris])

    def accepted_among(searched: int) -> np.ndarray:
        return rule.thresholds(searched)(face[:, None], iris[:, None]).passed_by(scores)

    is_own = subjects[:, None] == np.arange(scores.face.shape[1])
    accepted = accepted_among(enrolled)
    comes_first = ranks(ranking(scores, accepted), subjects) == 1
    is_named = (accepted & is_own).any(axis=1) & comes_first
    is_misnamed = (accepted_among(enrolled - 1) & ~is_own).any(axis=1)
    return {
        "rank_1": Tally.of(ranks(scores.fused, subjects) == 1, subjects),
        "fnir": Tally.of(~is_named, subjects),
        "fpir": Tally.of(is_misnamed, subjects),
    }
