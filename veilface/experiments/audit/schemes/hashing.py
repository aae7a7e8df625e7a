"""Cancellable templates from keyed projections and permutations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme
from veilface.fusion.rotation import rotation


@dataclass(frozen=True)
class BioHashing(Scheme):
    """The signs of a keyed orthonormal projection."""

    name = "BioHashing"
    bits: int = 100  # at most one for each number of the code

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        length = pairs.shape[-1]
        fewer = [bits for bits in (48, 64) if bits < length]
        return [BioHashing(bits) for bits in (*fewer, length)]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        axes = rotation(key.rng().bytes(32), codes.shape[1])
        return codes @ axes[:, : self.bits] > 0

    def features(self, templates: np.ndarray) -> np.ndarray:
        return np.where(templates, 1, -1).astype(np.float32)

    def size(self, template: np.ndarray) -> int:
        return len(np.packbits(template))


@dataclass(frozen=True)
class IndexOfMax(Scheme):
    """Which of a few keyed Gaussian projections is largest, many times over."""

    name = "index-of-max"
    indices: int = 256
    choices: int = 4

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [type(self)(indices, choices) for indices in (64, 128, 256) for choices in (2, 4)]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        shape = (codes.shape[1], self.indices * self.choices)
        projected = codes @ key.rng().standard_normal(shape, np.float32)
        return projected.reshape(-1, self.indices, self.choices).argmax(axis=2).astype(np.uint8)

    def features(self, templates: np.ndarray) -> np.ndarray:
        """Their cosine rises in step with the share of equal indices."""
        centred_one_hot = np.eye(self.choices, dtype=np.float32) - 1 / self.choices
        return centred_one_hot[templates].reshape(len(templates), -1)

    def size(self, template: np.ndarray) -> int:
        return int(self.indices * np.log2(self.choices) / 8)


class WinnerTakesAll(IndexOfMax):
    """Which number is largest in the first window of a keyed permutation, many times over."""

    name = "winner-takes-all"

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        places = np.tile(np.arange(codes.shape[1]), (self.indices, 1))
        windows = key.rng().permuted(places, axis=1)[:, : self.choices]
        return codes[:, windows].argmax(axis=2).astype(np.uint8)
