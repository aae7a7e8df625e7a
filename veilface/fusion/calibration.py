"""Fits the PCA bases on one set of people, and the thresholds on another."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from veilface.errors import ModelPackError
from veilface.fusion.code import HALF_LENGTH, Projection
from veilface.fusion.decision import DecisionRule

RATES = np.array(
    [*(10.0**-power for power in range(12, 4, -1)), 5e-5, 1e-4, 1e-3, 2e-3, 0.01, 0.05, 0.1]
)
RESAMPLES = 200
CONFIDENCE = 0.95
MOST_SAMPLES = 2500
BINS = 2000
WHITENING = 0.5  # 0 leaves the components as they are, and 1 gives them equal variance


def fit_projection(embeddings: np.ndarray, identities: Sequence[object]) -> Projection:
    """Partly whitened PCA, in which each identity counts once however many samples it has."""
    if embeddings.shape[1] < HALF_LENGTH:
        raise ModelPackError(
            f"An embedder gives {embeddings.shape[1]} numbers, and at least {HALF_LENGTH} are needed."
        )
    counts = Counter(identities)
    weights = np.array([1 / counts[identity] for identity in identities])
    mean = np.average(embeddings, axis=0, weights=weights)
    _, spread, axes = np.linalg.svd(
        (embeddings - mean) * np.sqrt(weights)[:, None], full_matrices=False
    )
    basis = axes[:HALF_LENGTH].T * (spread[:HALF_LENGTH] / spread[0]).clip(1e-3) ** -WHITENING
    return Projection(mean.astype(np.float32), np.ascontiguousarray(basis, np.float32))


def non_mated_histograms(
    codes: np.ndarray, identities: Sequence[object], people: Sequence[str], rng: np.random.Generator
) -> np.ndarray:
    """The distribution of non-mated scores over -1 to 1, for each resampling of the people."""
    chosen = rng.permutation(len(codes))[:MOST_SAMPLES]
    identity = np.unique([str(identities[n]) for n in chosen], return_inverse=True)[1]
    names, person = np.unique(np.array(people)[chosen], return_inverse=True)
    one, other = np.nonzero(identity[:, None] < identity)
    bins = (
        (((codes[chosen] @ codes[chosen].T)[one, other] + 1) / 2 * BINS)
        .astype(int)
        .clip(0, BINS - 1)
    )
    histograms = []
    for drawn in rng.multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES):
        weights = drawn[person] / np.bincount(person)[person] + 1e-9
        histogram = np.bincount(bins, weights[one] * weights[other], BINS)
        histograms.append(histogram / histogram.sum())
    return np.array(histograms)


def _thresholds(histograms: np.ndarray, dimensions: int) -> list[float]:
    """An upper confidence bound on the score that each of RATES exceeds.

    Cosines are near normal after Fisher's transform. A line fitted there between the rates 10% and 0.1%
    reaches rates too low to count. No threshold falls below that of uniformly random codes.
    """
    fitted_rates = np.geomspace(0.1, 0.001, 9)
    normal = np.vectorize(lambda rate: -NormalDist().inv_cdf(rate))
    upper_edges = np.linspace(-1, 1, histograms.shape[1] + 1)[1:].clip(max=0.9999)
    estimates = []
    for histogram in histograms:
        counted = upper_edges[
            np.searchsorted(histogram.cumsum()[:-1], 1 - np.r_[fitted_rates, RATES])
        ]
        line = np.polyfit(normal(fitted_rates), np.arctanh(counted[: len(fitted_rates)]), 1)
        estimates.append(
            np.maximum(
                np.tanh(np.polyval(line, normal(RATES))),
                counted[len(fitted_rates) :] * (RATES > 1e-5),
            )
        )
    uniform = np.tanh(normal(RATES) / np.sqrt(dimensions - 2))
    bound = np.maximum(np.quantile(estimates, CONFIDENCE, axis=0), uniform)
    return np.maximum.accumulate(bound[::-1])[::-1].round(4).tolist()


def fit_rule(face: np.ndarray, iris: np.ndarray) -> DecisionRule:
    """From each trait's histograms. Their convolution pairs every face with every eye."""
    fused = np.array([np.convolve(one, other) for one, other in zip(face, iris, strict=True)])
    limits = (
        _thresholds(face, HALF_LENGTH),
        _thresholds(iris, HALF_LENGTH),
        _thresholds(fused, 2 * HALF_LENGTH),
    )
    return DecisionRule(RATES.tolist(), *limits)
