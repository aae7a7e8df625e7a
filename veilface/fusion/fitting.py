"""Fits a projection and a centring to training people."""

import numpy as np

from veilface.errors import ModelPackError
from veilface.fusion.centring import LocalCentring
from veilface.fusion.code import Projection, unit
from veilface.training.clusters import NEARNESS, WHITENING, cluster_means, whitened_axes

MOST_CENTRES = 128
LEAST_PEOPLE_IN_CENTRE = 20  # so that no centre is anybody's template


def whitening_for(embeddings: np.ndarray, length: int) -> float:
    """None for an embedder that gives just a code's numbers: it was trained to weigh them."""
    return 0 if embeddings.shape[1] == length else WHITENING


def fit_projection(embeddings: np.ndarray, weights: np.ndarray, length: int) -> Projection:
    """Partly whitened PCA."""
    if embeddings.shape[1] < length:
        raise ModelPackError(
            f"An embedder gives {embeddings.shape[1]} numbers, and at least {length} are needed."
        )
    mean = np.average(embeddings, axis=0, weights=weights).astype(np.float32)
    whitening = whitening_for(embeddings, length)
    return Projection(mean, whitened_axes(embeddings - mean, weights, length, whitening))


def people_in_centres(shares: np.ndarray, people: np.ndarray) -> np.ndarray:
    """How many people each centre averages, counting unequal shares as fewer people."""
    by_person = np.zeros((people.max() + 1, shares.shape[1]))
    np.add.at(by_person, people, shares)
    return by_person.sum(axis=0) ** 2 / (by_person**2).sum(axis=0).clip(1e-30)


def with_mean_centres(
    keys: np.ndarray, codes: np.ndarray, weights: np.ndarray, people: np.ndarray
) -> LocalCentring:
    """Each centre is the mean of the codes near its key. Keys with too few people are dropped."""
    identity = np.eye(codes.shape[1], dtype=np.float32)
    while True:
        shares = LocalCentring(keys, keys, identity).nearness(codes) * weights[:, None]
        counts = people_in_centres(shares, people)
        if counts.min() >= LEAST_PEOPLE_IN_CENTRE or len(keys) == 1:
            break
        keys = np.delete(keys, counts.argmin(), axis=0)
    centres = shares.T @ codes / shares.sum(axis=0)[:, None]
    if counts.min() < LEAST_PEOPLE_IN_CENTRE:
        centres[:] = 0
    return LocalCentring(keys, centres.astype(np.float32), identity)


def fit_centring(
    codes: np.ndarray,
    weights: np.ndarray,
    people: np.ndarray,
    whitening: float,
    rng: np.random.Generator,
) -> LocalCentring:
    """K-means, and a partial whitening of what is left. `people` numbers each code's person."""
    count = int(np.clip(len(set(people.tolist())) // 10, 1, MOST_CENTRES))
    keys = NEARNESS * unit(cluster_means(codes, count, rng, weights))
    centring = with_mean_centres(keys, codes, weights, people)
    axes = whitened_axes(centring.remainder(codes), weights, codes.shape[1], whitening)
    return LocalCentring(centring.keys, centring.centres, axes)


def extended(base: LocalCentring, own: LocalCentring) -> LocalCentring:
    """The base's centres, which know other groups and faults, joined by one's own people's."""
    is_mean = own.centres.any(axis=1)
    keys = np.concatenate([base.keys, own.keys[is_mean]])
    return LocalCentring(keys, np.concatenate([base.centres, own.centres[is_mean]]), base.whitening)
