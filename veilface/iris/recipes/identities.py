"""An endless supply of iris identities, made from a few real and rendered eyes."""

from collections.abc import Sequence

import cv2
import numpy as np

from veilface.iris.unwrap import Strip

TILT_DEGREES = 11


class Identities:
    """A turned, mirrored or inverted iris is a new one, whose captures differ as real ones do."""

    def __init__(self, eyes: Sequence[Sequence[Strip]]) -> None:
        self._textures = [np.stack([strip.texture() for strip in eye]) for eye in eyes]
        self._masks = [np.stack([strip.mask for strip in eye]) for eye in eyes]
        self._rows, self._columns = eyes[0][0].mask.shape

    def pair(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Two views of a new identity."""
        pair = self._two_captures(rng)
        if rng.random() < 0.6:
            patches = rng.uniform(-0.5, 2, (2, 5)).astype(np.float32)
            blend = cv2.resize(patches, (self._columns, self._rows)).clip(0, np.pi / 2)
            pair = np.cos(blend) * pair + np.sin(blend) * self._two_captures(rng)
        stretch = rng.normal(0, 1.5)
        return [self._view(np.ascontiguousarray(texture), stretch, rng) for texture in pair]

    def _any(self, arrays: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        eye = arrays[rng.integers(len(arrays))]
        return eye[rng.integers(len(eye))]

    def _two_captures(self, rng: np.random.Generator) -> np.ndarray:
        eye = rng.integers(len(self._textures))
        chosen = rng.integers(len(self._textures[eye]), size=2)
        # Another iris fills the gaps, so that the shape of a person's lids is no clue.
        others = np.stack([self._any(self._textures, rng) for _ in chosen])
        filling = 0.7 * np.roll(others, self._columns // 2, axis=2)
        pair = np.where(self._masks[eye][chosen], self._textures[eye][chosen], filling)
        if rng.random() < 0.3:
            pair = 2 * pair.mean(axis=2, keepdims=True) - pair
        # Some stay upright, or the shadows that all upright eyes share would pass for identity.
        turn = rng.integers(self._columns) if rng.random() < 0.7 else 0
        return np.roll(pair, turn, axis=2)[..., :: rng.choice([1, -1])]

    def _view(self, texture: np.ndarray, stretch: float, rng: np.random.Generator) -> np.ndarray:
        """Tilt the head, dilate the pupil (which moves tissue unevenly), and lend other lids."""
        rows, columns = np.indices(texture.shape, np.float32)
        rows += (stretch + rng.normal(0, 0.4)) * np.sin(np.pi * rows / (self._rows - 1))
        columns += rng.uniform(-1, 1) * TILT_DEGREES / 360 * self._columns
        moved = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return moved * self._any(self._masks, rng)
