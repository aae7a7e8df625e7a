"""The code: the face's numbers, then the iris's."""

from dataclasses import dataclass

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def join(face: np.ndarray, iris: np.ndarray) -> np.ndarray:
    """A unit vector whose halves are equally long, so that lengths say nothing about the person."""
    return unit(np.concatenate([unit(face), unit(iris)], axis=-1))


@dataclass(frozen=True)
class CodeShape:
    """How many numbers each half of a code has. A model pack states it."""

    face: int = 50
    iris: int = 50

    @property
    def length(self) -> int:
        return self.face + self.iris

    def halves(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The face's numbers and the iris's, each scaled to unit length."""
        return unit(codes[..., : self.face]), unit(codes[..., self.face :])


@dataclass(frozen=True)
class Projection:
    """From an embedding to one half of a code, of unit length."""

    mean: np.ndarray
    basis: np.ndarray

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return unit((embeddings - self.mean) @ self.basis)
