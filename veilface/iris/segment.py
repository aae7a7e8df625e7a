"""Finds the pupil, the iris and what covers them: first in the whole frame, then close up."""

from dataclasses import dataclass

import cv2
import numpy as np

from veilface.plumbing.geometry import move_back, scale_of, view, warp, whole_view
from veilface.plumbing.network import Network, run_on

CLOSE_UP_SIZE = 96
CLOSE_UP_RADII = 2.7  # the close-up's side, in iris radii
SEARCH_SIZES = (96, 192, 384)


@dataclass(frozen=True)
class Circle:
    centre: np.ndarray
    radius: float

    def points(self, angles: np.ndarray) -> np.ndarray:
        return self.centre + self.radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)


@dataclass(frozen=True)
class Segmentation:
    """Boundaries in image pixels, and a close-up map of where nothing covers the eye."""

    pupil: Circle
    iris: Circle
    clear: np.ndarray
    close_up: np.ndarray  # from the image to that map

    def clear_in(self, eye: np.ndarray) -> np.ndarray:
        """That map, at the size of the image."""
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        return cv2.warpAffine(self.clear, self.close_up, eye.shape[::-1], flags=flags)


def _maps(network: Network, eye: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """The chance that each pixel is in the pupil's disc, in the iris's disc, and uncovered."""
    logits = run_on(network, warp(eye, matrix, size, cv2.BORDER_REPLICATE))
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _circle(chance: np.ndarray, matrix: np.ndarray) -> Circle | None:
    """The circle with the largest blob's centre and area. Soft edges give sub-pixel precision."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((chance > 0.5).astype(np.uint8))
    if count == 1:
        return None
    blob = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    moments = cv2.moments(chance * cv2.dilate(blob.astype(np.uint8), np.ones((5, 5), np.uint8)))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return Circle(move_back(centre, matrix), np.sqrt(moments["m00"] / np.pi) / scale_of(matrix))


def _look_closely(
    network: Network, eye: np.ndarray, guess: Circle, retries: int = 2
) -> Segmentation | None:
    matrix = view(guess.centre, CLOSE_UP_RADII * guess.radius, CLOSE_UP_SIZE)
    pupil_map, iris_map, clear = _maps(network, eye, matrix, CLOSE_UP_SIZE)
    pupil = _circle(pupil_map, matrix)
    iris = _circle(iris_map, matrix)
    if pupil is None or iris is None:
        return None
    moved = np.linalg.norm(iris.centre - guess.centre) + abs(iris.radius - guess.radius)
    if moved > 0.1 * iris.radius:
        return _look_closely(network, eye, iris, retries - 1) if retries else None
    pupil_is_inside = np.linalg.norm(pupil.centre - iris.centre) + pupil.radius < 0.95 * iris.radius
    return Segmentation(pupil, iris, clear, matrix) if pupil_is_inside else None


def segment(network: Network, eye: np.ndarray) -> Segmentation | None:
    """None if the grey image shows no open eye."""
    for size in SEARCH_SIZES:
        matrix = whole_view(eye, size)
        guess = _circle(_maps(network, eye, matrix, size)[1], matrix)
        if guess and (found := _look_closely(network, eye, guess)):
            return found
    return None
