"""Weighted k-means and whitening, from which a centring starts."""

import cv2
import numpy as np

NEARNESS = 10.0  # scales the cosine between a code and a centre, before the softmax
WHITENING = 0.5  # 0 leaves the components as they are, and 1 gives them equal variance
DRAWS = 20_000


def cluster_means(
    vectors: np.ndarray, count: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """K-means. With weights, it runs on vectors drawn in proportion to them."""
    if weights is not None:
        vectors = vectors[rng.choice(len(vectors), DRAWS, p=weights / weights.sum())]
    cv2.setRNGSeed(int(rng.integers(2**31)))
    points = np.ascontiguousarray(vectors, np.float32)
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, 25, 0.0)
    return cv2.kmeans(points, count, np.empty(0, np.int32), rounds, 1, cv2.KMEANS_PP_CENTERS)[2]


def whitened_axes(
    centred: np.ndarray, weights: np.ndarray, count: int, whitening: float = WHITENING
) -> np.ndarray:
    """The leading principal axes as columns, scaled part of the way to equal variance."""
    weighted = centred * np.sqrt(weights)[:, None]
    variances, axes = np.linalg.eigh(weighted.T.astype(float) @ weighted)
    leading = np.argsort(-variances)[:count]
    shares = (variances[leading] / variances.max()).clip(1e-6)
    gains = shares ** (-whitening / 2)
    return np.ascontiguousarray(axes[:, leading] * gains, np.float32)
