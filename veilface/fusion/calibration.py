"""Thresholds from non-mated scores, to an upper confidence bound, for the group that needs most."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from veilface.fusion.code import CodeShape
from veilface.fusion.decision import DecisionRule

RATES = np.r_[10.0 ** np.arange(-12, -4), 5e-5, 1e-4, 1e-3, 2e-3, 0.01, 0.05, 0.1].round(12)
LEAST_COUNTED_RATE = 1e-5
RESAMPLES = 200
CONFIDENCE = 0.95
MOST_SAMPLES = 1500
BINS = 2000
LEAST_PAIRS_ABOVE = 10  # a counted threshold; fewer may all be one person seen twice


def deviations(rates: np.ndarray) -> np.ndarray:
    """How many standard deviations above its mean a normal score lies, at each rate."""
    return np.array([-NormalDist().inv_cdf(rate) for rate in rates])


_DEVIATIONS = deviations(RATES)


def non_mated_histograms(
    codes: np.ndarray,
    identities: Sequence[object],
    people: Sequence[object],
    rng: np.random.Generator,
    resamples: int = RESAMPLES,
) -> np.ndarray:
    """Non-mated scores over -1 to 1, for each resampling of the people.

    Each histogram adds up to the number of pairs of identities.
    """
    chosen = rng.permutation(len(codes))[:MOST_SAMPLES]
    _, identity = np.unique([str(identities[n]) for n in chosen], return_inverse=True)
    names, person = np.unique([str(people[n]) for n in chosen], return_inverse=True)
    one, other = np.nonzero(identity[:, None] < identity)
    scores = (codes[chosen] @ codes[chosen].T)[one, other]
    bins = ((scores + 1) / 2 * BINS).astype(int).clip(0, BINS - 1)
    samples_of_person = np.bincount(person)[person]
    identity_pairs = math.comb(identity.max() + 1, 2)
    histograms = []
    for drawn in rng.multinomial(len(names), np.full(len(names), 1 / len(names)), resamples):
        weights = drawn[person] / samples_of_person + 1e-9
        histogram = np.bincount(bins, weights[one] * weights[other], BINS)
        histograms.append(histogram * identity_pairs / histogram.sum())
    return np.array(histograms)


def _exceeded(histogram: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The score that each of these shares of the histogram lies above."""
    below = histogram.cumsum()[:-1] / histogram.sum()
    edges = np.linspace(-1, 1, len(histogram) + 1)[1:].clip(max=0.9999)
    return edges[np.searchsorted(below, 1 - rates)]


def _estimate(histogram: np.ndarray, fitted_rates: np.ndarray, least_counted: float) -> np.ndarray:
    fitted = np.arctanh(_exceeded(histogram, fitted_rates))
    line = np.polyfit(deviations(fitted_rates), fitted, 1)
    extrapolated = np.tanh(np.polyval(line, _DEVIATIONS))
    counted = np.where(least_counted < RATES, _exceeded(histogram, RATES), 0)
    return np.maximum(extrapolated, counted)


def _thresholds(histograms: np.ndarray, dimensions: int) -> np.ndarray:
    """An upper confidence bound on the score that each of RATES exceeds.

    Cosines are near normal after Fisher's transform. A line fitted there between the rates 10% and
    0.1%, or higher ones for few people, reaches rates too low to count. No threshold falls below
    that of uniformly random codes.
    """
    least_counted = max(LEAST_COUNTED_RATE, LEAST_PAIRS_ABOVE / histograms[0].sum())
    lowest = np.clip(least_counted, 0.001, 0.1)
    fitted_rates = np.geomspace(min(0.5, 100 * lowest), lowest, 9)
    estimates = [_estimate(histogram, fitted_rates, least_counted) for histogram in histograms]
    uniform = np.tanh(_DEVIATIONS / np.sqrt(dimensions - 2))
    bound = np.maximum(np.quantile(estimates, CONFIDENCE, axis=0), uniform)
    return np.maximum.accumulate(bound[::-1])[::-1]


def highest_thresholds(groups: Sequence[np.ndarray], dimensions: int) -> np.ndarray:
    """For each of RATES, the most that any group's histograms need."""
    return np.max([_thresholds(group, dimensions) for group in groups], axis=0).round(4)


def _fused(face: np.ndarray, iris: np.ndarray) -> np.ndarray:
    """Convolving the two traits' histograms pairs every face with every eye."""
    return np.array([np.convolve(one, other) for one, other in zip(face, iris, strict=True)])


def fit_rule(
    faces: Sequence[np.ndarray], irises: Sequence[np.ndarray], shape: CodeShape
) -> DecisionRule:
    """From each group's histograms. Every threshold is the highest that any group needs."""
    worst_irises = max(irises, key=lambda group: _thresholds(group, shape.iris).mean())
    fused = [_fused(group, worst_irises) for group in faces]
    return DecisionRule(
        RATES.tolist(),
        face=highest_thresholds(faces, shape.face).tolist(),
        iris=highest_thresholds(irises, shape.iris).tolist(),
        fused=highest_thresholds(fused, shape.length).tolist(),
    )


def normal_thresholds(scores: np.ndarray) -> np.ndarray:
    """For each of RATES, from just the mean and the spread, which few scores can give."""
    normal = np.arctanh(scores.clip(-0.9999, 0.9999))
    return np.tanh(normal.mean() + normal.std() * _DEVIATIONS)
