"""The code: 50 numbers for the face, then 50 for the iris."""

from dataclasses import dataclass

import numpy as np

HALF_LENGTH = 50
CODE_LENGTH = 2 * HALF_LENGTH


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True)
class Projection:
    """From an embedding to one half of a code, of unit length."""

    mean: np.ndarray
    basis: np.ndarray

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return unit((embeddings - self.mean) @ self.basis)


def join(face: np.ndarray, iris: np.ndarray) -> np.ndarray:
    """A unit vector whose halves have equal length, so that lengths say nothing about the person."""
    return unit(np.concatenate([unit(face), unit(iris)], axis=-1))


def halves(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return unit(codes[..., :HALF_LENGTH]), unit(codes[..., HALF_LENGTH:])
