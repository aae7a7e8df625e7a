"""Unlinkability: Gomez-Barrero, Galbally, Rathgeb and Busch's D(s) and D_sys, at even priors."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from math import comb

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from veilface.experiments.audit.figures import Figure
from veilface.experiments.audit.people import Cohort
from veilface.experiments.audit.target import Target, Templates
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.fusion.code import unit

BINS = 30
SHUFFLES = 4000
# After this many shuffles have reached the true D_sys, the answer is plain (Besag and Clifford).
ENOUGH_AS_HIGH = 40
MOST_SUBJECTS = 200
TRAINING_SUBJECTS = 300
TRAINING_TEMPLATES = 4
MOST_COMPONENTS = 100


@dataclass(frozen=True)
class Linkage:
    d_sys: Figure  # the estimate is biased upward, so chance is its mean under shuffled labels
    p_value: float
    mated_pairs: int
    scores: list[float]  # the centre of each bin
    d: list[float]  # D(s) there


def _d(mated: np.ndarray, non_mated: np.ndarray) -> tuple[np.ndarray, float]:
    """D(s) and D_sys, from two histograms."""
    mated = mated / mated.sum()
    non_mated = non_mated / non_mated.sum()
    d = ((mated - non_mated) / (mated + non_mated + 1e-12)).clip(0)
    return d, float(d @ mated)


def _permutation_test(observed: float, shuffle: Callable[[], float]) -> tuple[float, float]:
    """The mean of what `shuffle` gives, and the p-value of `observed`."""
    shuffled: list[float] = []
    as_high = 0
    while len(shuffled) < SHUFFLES and as_high < ENOUGH_AS_HIGH:
        shuffled.append(shuffle())
        as_high += shuffled[-1] >= observed
    return float(np.mean(shuffled)), (as_high + 1) / (len(shuffled) + 1)


def measure(scores: np.ndarray, subjects: int, rng: np.random.Generator) -> Linkage:
    """`scores` compares every template with every other. A subject's templates are side by side."""
    groups = np.arange(len(scores)).reshape(subjects, -1)
    one, other = np.triu_indices(groups.shape[1], 1)  # the pairs within a group
    every_pair = np.triu_indices(len(scores), 1)
    # The bins are laid out without the labels, so that shuffled labels get the same ones.
    lowest, highest = np.quantile(scores[every_pair], [0.0005, 0.9995])
    edges = np.linspace(lowest, highest, BINS + 1)
    binned = np.digitize(scores, edges[1:-1]).astype(np.uint8)
    total = np.bincount(binned[every_pair], minlength=BINS)

    def mated_in(members: np.ndarray) -> np.ndarray:
        return np.bincount(binned[members[..., one], members[..., other]].ravel(), minlength=BINS)

    def shuffled_d_sys() -> float:
        mated = mated_in(rng.permutation(groups.size).reshape(groups.shape))
        return _d(mated, (total - mated).clip(0))[1]

    by_subject = np.array([mated_in(group) for group in groups])
    mated = by_subject.sum(axis=0)
    non_mated = total - mated
    d, observed = _d(mated, non_mated)
    chance, p_value = _permutation_test(observed, shuffled_d_sys)

    def weighted(weights: np.ndarray) -> dict[str, float]:
        return {"d_sys": _d(weights @ by_subject, non_mated)[1]}

    d_sys = Figure(**with_intervals(weighted, range(subjects))["d_sys"], chance=chance)
    centres = (edges[:-1] + edges[1:]) / 2
    return Linkage(d_sys, p_value, subjects * len(one), centres.tolist(), d.tolist())


def _cosines(vectors: np.ndarray) -> np.ndarray:
    vectors = unit(vectors + 1e-9)
    return vectors @ vectors.T


def _training_codes(training: Cohort, rng: np.random.Generator) -> np.ndarray:
    """A sample of each of many subjects, then their next. Any face with any iris is a subject."""
    faces, irises = rng.integers(len(training), size=(2, TRAINING_SUBJECTS))
    split = training.shape.face
    samples = [training.sample(number) for number in range(TRAINING_TEMPLATES)]
    return np.concatenate([np.c_[codes[faces, :split], codes[irises, split:]] for codes in samples])


def _trained_linker(
    target: Target, training: Cohort, master: bytes | None
) -> Callable[[np.ndarray], np.ndarray]:
    """Discriminant analysis of training people's templates, then a classifier of their pairs."""
    codes = _training_codes(training, target.rng)
    features = target.scheme.features(Templates.of(target.scheme, codes, target.rng, master).values)
    subjects = np.tile(np.arange(TRAINING_SUBJECTS), TRAINING_TEMPLATES)
    components = min(MOST_COMPONENTS, features.shape[1], TRAINING_SUBJECTS - 1)
    analysis = LinearDiscriminantAnalysis("eigen", shrinkage=0.3, n_components=components)
    analysis.fit(features, subjects)

    def reduced(vectors: np.ndarray) -> np.ndarray:
        return unit(analysis.transform(vectors - features.mean(axis=0)))

    known = reduced(features)
    mated = known * np.roll(known, TRAINING_SUBJECTS, axis=0)
    non_mated = known * np.roll(known, 1, axis=0)
    pairs = np.r_[mated, non_mated] * known.shape[1]
    classifier = LogisticRegression(C=0.001).fit(pairs, np.repeat([1, 0], len(known)))
    weights = classifier.coef_[0].astype(np.float32)

    def scores(vectors: np.ndarray) -> np.ndarray:
        unknown = reduced(vectors)
        return unknown * weights @ unknown.T

    return scores


def linkage(target: Target, training: Cohort, least_pairs: int) -> dict[str, dict[str, Linkage]]:
    """Across galleries, each with its own key and capture; and across renewals in one gallery."""
    subjects = min(len(target.cohort), MOST_SUBJECTS)
    each = next(number for number in count(2) if subjects * comb(number, 2) >= least_pairs)
    captures = [target.cohort.sample(number) for number in range(each)]
    cases = [("galleries", captures, None), ("renewals", [target.codes] * each, target.master)]
    results = {}
    for across, samples, master in cases:
        by_subject = np.stack(samples, axis=1)[:subjects]
        codes = np.concatenate(by_subject)
        templates = Templates.of(target.scheme, codes, target.rng, master).values
        features = target.scheme.features(templates)
        stored = templates.reshape(len(templates), -1).astype(np.float32)
        scores = {
            "its own score": _cosines(features),
            "pixels or bytes": _cosines(stored - stored.mean(axis=0)),
            "a trained classifier": _trained_linker(target, training, master)(features),
        }
        results[across] = {
            name: measure(matrix, subjects, target.rng) for name, matrix in scores.items()
        }
    return results
