"""How an eye is turned in its picture, and the picture with that undone.

Seen from one side, an iris is an ellipse. Stretching the picture until it is a circle again gives
elliptical boundaries to stages that know only circles.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from veilface.iris.segment import Circle
from veilface.plumbing.geometry import warp

# Upright eyes seen from the front show this much by their own shape, so less is left alone.
NATURAL_TILT = np.radians(7)
LEAST_TILT = np.radians(10)
LEAST_SQUEEZE = 0.08
QUARTER = np.pi / 2
FRAME_RADII = 4  # the side of a corrected picture


def turning(angle: float) -> np.ndarray:
    """Clockwise on the screen, as a 2x2 matrix."""
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@dataclass(frozen=True)
class Pose:
    """An upright, frontal eye is turned by `tilt`, and then squeezed along `direction`."""

    tilt: float  # radians
    squeeze: float  # the log of the ellipse's long axis over its short one
    direction: float

    @classmethod
    def from_outputs(cls, outputs: np.ndarray) -> Self:
        cosine, sine, across, diagonal = outputs.tolist()
        squeeze = float(np.hypot(across, diagonal)) / 4
        return cls(float(np.arctan2(sine, cosine)), squeeze, np.arctan2(diagonal, across) / 2)

    def outputs(self) -> np.ndarray:
        """As the inspector gives it: four numbers that change smoothly with the angles."""
        tilt = np.exp(1j * self.tilt)
        squeeze = 4 * self.squeeze * np.exp(2j * self.direction)
        return np.array([tilt.real, tilt.imag, squeeze.real, squeeze.imag], np.float32)

    def matrix(self) -> np.ndarray:
        """2x2. It keeps areas."""
        axes = turning(self.direction)
        lengths = np.exp([-self.squeeze / 2, self.squeeze / 2])
        return axes * lengths @ axes.T @ turning(self.tilt)

    def beyond_natural(self) -> Self | None:
        """The part that is worth undoing, if any is."""
        quarters = round(self.tilt / QUARTER) * QUARTER
        rest = self.tilt - quarters
        tilt = quarters + (rest - np.sign(rest) * NATURAL_TILT if abs(rest) > LEAST_TILT else 0)
        squeeze = self.squeeze if self.squeeze > LEAST_SQUEEZE else 0
        return type(self)(tilt, squeeze, self.direction) if tilt or squeeze else None


def degrees_off_axis(matrix: np.ndarray) -> float:
    """The angle from which a circle looks as this 2x2 transform makes it."""
    long_axis, short_axis = np.linalg.svd(matrix, compute_uv=False)
    return float(np.degrees(np.arccos(short_axis / long_axis)))


def transformed(eye: np.ndarray, iris: Circle, linear: np.ndarray, size: int) -> np.ndarray:
    """A square picture around the iris, under a 2x2 transform."""
    matrix = np.c_[linear, (size - 1) / 2 - linear @ iris.centre]
    return warp(eye, matrix, size, cv2.BORDER_REPLICATE)
