"""Finds people who are enrolled under two ids, by comparing every reference with every other."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from veilface.fusion.decision import DecisionRule, Scores, compare
from veilface.gallery.stores.repeats import passes
from veilface.gallery.stores.store import Census

# Scores are made a tile at a time, which bounds the memory and fits a processor's cache.
_TILE_ROWS = 256
_TILE_COLUMNS = 2048


@dataclass(frozen=True)
class Duplicate:
    """Two subjects who seem to be one person.

    Attributes:
        subjects: Their ids, sorted.
        iris_only: Whether the iris alone gave them away, with faces that do not match.
        score: The mean of the two traits' scores.
        face_score: The faces' score.
        iris_score: That of the two eyes that did best.
    """

    subjects: tuple[str, str]
    iris_only: bool
    score: float
    face_score: float
    iris_score: float


@dataclass(frozen=True)
class Duplicates:
    """The result of a sweep. It is true only if there is a pair.

    Attributes:
        pairs: The highest score first.
        not_searched: How many subjects were left out because they hold a secret of their own.
    """

    pairs: tuple[Duplicate, ...]
    not_searched: int

    def __bool__(self) -> bool:
        return bool(self.pairs)


def find(census: Census) -> Duplicates:
    pack, learned = census.judge.pack, census.judge.learned
    most_eyes = max(Counter(census.subjects).values(), default=1)
    comparisons = most_eyes * len(census.subjects)
    least = pack.rule.at_least(learned.rule) if learned.rule else pack.rule

    found = []
    for one, other in _likely_pairs(census, least, comparisons):
        first, second = sorted([census.subjects[one], census.subjects[other]])
        if first == second:
            continue
        codes = census.codes[one], census.codes[other]
        rule = learned.rule_for(codes[0], learned.rule_for(codes[1], least))
        scores = compare(*codes, pack.shape)
        by_both, by_iris = passes(rule, scores, comparisons)
        if by_both or by_iris:
            numbers = map(float, [scores.fused, scores.face, scores.iris])
            found.append(Duplicate((first, second), not by_both, *numbers))

    best: dict[tuple[str, str], Duplicate] = {}
    for pair in sorted(found, key=lambda pair: (pair.iris_only, -pair.score)):
        best.setdefault(pair.subjects, pair)
    pairs = sorted(best.values(), key=lambda pair: -pair.score)
    return Duplicates(tuple(pairs), census.not_searched)


def _likely_pairs(census: Census, rule: DecisionRule, comparisons: int) -> Iterator[list[int]]:
    """The pairs of rows that pass this rule. Faces are compared only where the irises pass."""
    faces, irises = census.judge.pack.shape.halves(census.codes)
    threshold = np.float32(rule.iris_threshold())
    for top in range(0, len(irises), _TILE_ROWS):
        for left in range(top, len(irises), _TILE_COLUMNS):
            tile = irises[top : top + _TILE_ROWS] @ irises[left : left + _TILE_COLUMNS].T
            places = np.flatnonzero(tile >= threshold)
            pairs = np.column_stack(np.divmod(places, tile.shape[1])) + np.array([top, left])
            face_scores = np.einsum("ij,ij->i", faces[pairs[:, 0]], faces[pairs[:, 1]])
            by_both, by_iris = passes(rule, Scores(face_scores, tile.flat[places]), comparisons)
            yield from pairs[(by_both | by_iris) & (pairs[:, 0] < pairs[:, 1])].tolist()
