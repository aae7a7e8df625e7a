"""Unwraps the iris into a strip (radius down, angle across) and blanks whatever is not iris."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from veilface.iris.segment import Segmentation
from veilface.plumbing.geometry import move

SEAM = np.pi * 1.5  # under the upper lid
LID_MARGIN = np.ones(
    (5, 3), np.uint8
)  # in close-up pixels; keeps out a lid's shadow and its line of tears


@dataclass(frozen=True)
class IrisInput:
    """How an embedder takes its irises. The defaults are those of our own."""

    rows: int = 32
    columns: int = 128
    # The part of the way from pupil to sclera that is kept. The margins keep both out when a
    # boundary is off.
    inner: float = 0.05
    outer: float = 0.88
    near_infrared: bool = True  # if so, an eye in colour is refused

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns


@dataclass(frozen=True)
class Strip:
    brightness: np.ndarray
    mask: np.ndarray  # True on iris

    @cached_property
    def _contrast(self) -> np.ndarray:
        """Brightness less its local mean over the iris, and zero off the iris."""
        weight = self.mask.astype(np.float32)
        local_mean = _smooth(self.brightness * weight) / (_smooth(weight) + 1e-4)
        return (self.brightness - local_mean) * weight

    @property
    def typical_contrast(self) -> float:
        return float(np.abs(self._contrast).sum() / (self.mask.sum() + 1)) + 1e-3

    def texture(self) -> np.ndarray:
        """The embedder's input: contrast on a common scale, with outliers softened."""
        return np.tanh(self._contrast / (3 * self.typical_contrast)) * 3


def _smooth(strip: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(np.pad(strip, ((0, 0), (16, 16)), "wrap"), (0, 0), 5)[:, 16:-16]


def _sample_points(found: Segmentation, wanted: IrisInput, shape: tuple[int, int]) -> np.ndarray:
    """Where in the image each pixel of a strip of this shape lies (Daugman's rubber sheet)."""
    rows, columns = shape
    angles = (np.arange(columns) + 0.5) / columns * 2 * np.pi + SEAM
    depths = (np.arange(rows)[:, None, None] + 0.5) / rows
    share = wanted.inner + (wanted.outer - wanted.inner) * depths
    points = (1 - share) * found.pupil.points(angles) + share * found.iris.points(angles)
    return points.astype(np.float32)


def unwrap(eye: np.ndarray, found: Segmentation, wanted: IrisInput) -> Strip:
    fine = _sample_points(found, wanted, (2 * wanted.rows, 4 * wanted.columns))
    sampled = cv2.remap(
        eye, fine[..., 0], fine[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    size = wanted.columns, wanted.rows
    brightness = cv2.resize(sampled.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    points = _sample_points(found, wanted, wanted.shape)
    in_frame = ((points >= 0) & (points <= np.array(eye.shape[::-1]) - 1)).all(axis=2)
    on_map = move(points, found.close_up).astype(np.float32)
    well_clear = cv2.erode(found.clear, LID_MARGIN)
    clear = cv2.remap(well_clear, on_map[..., 0], on_map[..., 1], cv2.INTER_LINEAR)
    return Strip(brightness, in_frame & (clear > 0.6))
