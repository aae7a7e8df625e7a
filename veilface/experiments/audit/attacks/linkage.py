"""Unlinkability, by Gomez-Barrero, Galbally, Rathgeb and Busch's D(s) and D_sys, with a prior ratio of 1."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from veilface.experiments.audit.figures import Figure
from veilface.experiments.audit.people import Cohort
from veilface.experiments.audit.target import Target, Templates
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.fusion.code import HALF_LENGTH, unit

BINS = 30
SHUFFLES = 4000
ENOUGH_AS_HIGH = (
    40  # shuffles that reach the true D_sys, after which the answer is plain (Besag and Clifford)
)
MOST_SUBJECTS = 200
TRAINING_SUBJECTS, TRAINING_TEMPLATES = 300, 4


@dataclass(frozen=True)
class Linkage:
    d_sys: Figure  # its chance level is the mean under shuffled labels, since the estimate is biased upward
    p_value: float
    mated_pairs: int
    scores: list[float]
    d: list[float]


def _d(mated: np.ndarray, non_mated: np.ndarray) -> tuple[np.ndarray, float]:
    """D(s) and D_sys, from two histograms."""
    mated, non_mated = mated / mated.sum(), non_mated / non_mated.sum()
    d = ((mated - non_mated) / (mated + non_mated + 1e-12)).clip(0)
    return d, float(d @ mated)


def measure(scores: np.ndarray, subjects: int, rng: np.random.Generator) -> Linkage:
    """`scores` compares every template with every other. Each subject's templates are side by side."""
    groups = np.arange(len(scores)).reshape(subjects, -1)
    one, other = np.triu_indices(groups.shape[1], 1)
    every = scores[np.triu_indices(len(scores), 1)]
    # The bins are laid out without the labels, so that shuffled labels get the same ones.
    edges = np.linspace(np.quantile(every, 0.0005), np.quantile(every, 0.9995), BINS + 1)
    binned = np.digitize(scores, edges[1:-1]).astype(np.uint8)
    total = np.bincount(np.digitize(every, edges[1:-1]), minlength=BINS)

    def d_sys_of(members: np.ndarray) -> float:
        mated = np.bincount(binned[members[:, one], members[:, other]].ravel(), minlength=BINS)
        return _d(mated, (total - mated).clip(0))[1]

    by_subject = np.array(
        [np.bincount(binned[own[one], own[other]], minlength=BINS) for own in groups]
    )
    non_mated = total - by_subject.sum(axis=0)
    observed = d_sys_of(groups)
    shuffled = list[float]()
    as_high = 0
    while len(shuffled) < SHUFFLES and as_high < ENOUGH_AS_HIGH:
        shuffled.append(d_sys_of(rng.permutation(groups.size).reshape(groups.shape)))
        as_high += shuffled[-1] >= observed
    figure = with_intervals(
        lambda weights: {"d": _d(weights @ by_subject, non_mated)[1]}, range(subjects)
    )["d"]
    centres, d = (edges[:-1] + edges[1:]) / 2, _d(by_subject.sum(axis=0), non_mated)[0]
    d_sys = Figure(**figure, chance=float(np.mean(shuffled)))
    return Linkage(
        d_sys,
        (as_high + 1) / (len(shuffled) + 1),
        subjects * len(one),
        centres.tolist(),
        d.tolist(),
    )


def _cosines(vectors: np.ndarray) -> np.ndarray:
    vectors = unit(vectors + 1e-9)
    return vectors @ vectors.T


def _trained_linker(
    target: Target, training: Cohort, master: bytes | None
) -> Callable[[np.ndarray], np.ndarray]:
    """Discriminant analysis of training people's templates, then a logistic classifier of pairs of them."""
    rng, size = target.rng, (2, TRAINING_SUBJECTS)
    faces, irises = rng.integers(
        len(training), size=size
    )  # any face with any iris is another subject
    samples = [training.sample(number) for number in range(TRAINING_TEMPLATES)]
    codes = np.concatenate(
        [np.c_[sample[faces, :HALF_LENGTH], sample[irises, HALF_LENGTH:]] for sample in samples]
    )
    features = target.scheme.features(Templates.of(target.scheme, codes, rng, master).values)
    subjects = np.tile(np.arange(TRAINING_SUBJECTS), TRAINING_TEMPLATES)
    analysis = LinearDiscriminantAnalysis(
        "eigen", 0.3, n_components=min(100, features.shape[1])
    ).fit(features, subjects)

    def reduced(vectors: np.ndarray) -> np.ndarray:
        return unit(analysis.transform(vectors - features.mean(axis=0)))

    x = reduced(features)
    pairs = np.r_[x * np.roll(x, TRAINING_SUBJECTS, axis=0), x * np.roll(x, 1, axis=0)] * x.shape[1]
    weights = (
        LogisticRegression(C=0.001)
        .fit(pairs, np.repeat([1, 0], len(x)))
        .coef_[0]
        .astype(np.float32)
    )
    return lambda vectors: reduced(vectors) * weights @ reduced(vectors).T


def linkage(target: Target, training: Cohort, least_pairs: int) -> dict[str, dict[str, Linkage]]:
    """Across galleries, each with its own key and capture; and across renewals in one gallery."""
    subjects, results = min(len(target.cohort), MOST_SUBJECTS), {}
    each = next(n for n in count(2) if subjects * n * (n - 1) // 2 >= least_pairs)
    for across, master in [("galleries", None), ("renewals", target.master)]:
        samples = [
            target.cohort.sample(0 if master else number)[:subjects] for number in range(each)
        ]
        templates = Templates.of(
            target.scheme, np.concatenate(np.stack(samples, axis=1)), target.rng, master
        ).values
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
