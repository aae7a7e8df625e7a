"""Plane transforms, as 2x3 matrices, shared by the face and iris stages."""

import cv2
import numpy as np


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rotation, scale and shift that best maps one set of points onto another."""
    a = source @ [1, 1j]  # as complex numbers
    b = target @ [1, 1j]
    turn = np.vdot(a - a.mean(), b - b.mean()) / np.vdot(a - a.mean(), a - a.mean())
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def view(centre: np.ndarray, side: float, size: int, degrees: float = 0.0) -> np.ndarray:
    """The transform that shows a square of `side` pixels around `centre`, in `size` pixels."""
    matrix = cv2.getRotationMatrix2D((float(centre[0]), float(centre[1])), degrees, size / side)
    matrix[:, 2] += (size - 1) / 2 - centre
    return matrix


def whole_view(pixels: np.ndarray, size: int) -> np.ndarray:
    """The transform that fits a whole image into a square picture."""
    height, width = pixels.shape[:2]
    return view(np.array([width - 1, height - 1]) / 2, max(height, width), size)


def scale_of(matrix: np.ndarray) -> float:
    return float(np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])))


def move(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def move_back(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return move(points, cv2.invertAffineTransform(matrix))


def warp(
    pixels: np.ndarray, matrix: np.ndarray, size: int, border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """Apply a transform. One that shrinks samples finer and averages, so nothing aliases."""
    factor = int(np.clip(round(1 / scale_of(matrix)), 1, 4))
    finer = matrix * factor
    finer[:, 2] += (factor - 1) / 2
    picture = cv2.warpAffine(pixels, finer, (size * factor, size * factor), borderMode=border)
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
