"""Faults of a face photo, as they appear in an aligned crop."""

from collections.abc import Mapping

import cv2
import numpy as np

from veilface.training.faults import (
    CAMERA_FAULTS,
    Change,
    Frame,
    Kind,
    Random,
    between,
    blotches,
    cloth,
    painted,
)

EYE_LEVEL = -0.48  # in the face's radii, from the middle of the crop
EYE_OFFSET = 0.44


def frame_of(size: int) -> Frame:
    return Frame(size, 0.4 * size)


def _mask(rng: Random, severity: float, frame: Frame) -> Change:
    """From over the mouth up to the bridge of the nose."""
    x, y = frame.offsets()
    top = 0.35 - 0.65 * severity + rng.uniform(0, 0.35) * np.abs(x)
    width, height = rng.uniform(0.85, 1.2), rng.uniform(1.1, 1.5)
    inside = np.minimum(y - top, 1 - np.hypot(x / width, y / height))
    cover = np.clip(0.5 + inside / 0.03, 0, 1)
    paint = cloth(rng, frame.size)
    return lambda pixels: painted(pixels, paint, cover)


def _dark_glasses(rng: Random, severity: float, frame: Frame) -> Change:
    x, y = frame.offsets()
    height = between(0.17, 0.36, severity)
    across = np.abs(np.abs(x) - EYE_OFFSET) / rng.uniform(0.32, 0.48)
    down = np.abs(y - EYE_LEVEL - 0.04) / height
    squareness = rng.uniform(2, 6)
    lenses = np.clip(10 * (1 - across**squareness - down**squareness), 0, 1)
    bridge = (np.abs(y - EYE_LEVEL) < 0.035) & (np.abs(x) < 0.95)
    cover = np.maximum(lenses * min(1, 0.7 + severity), bridge)
    paint = cloth(rng, frame.size) * rng.uniform(0, 0.3)
    return lambda pixels: painted(pixels, paint, cover)


def _wobble(rng: Random, severity: float, frame: Frame) -> Change:
    """A shake along a crooked path, which lingers in some places."""
    corners = rng.standard_normal((rng.integers(2, 7), 2))
    moments = np.linspace(0, len(corners) - 1, 300)
    moments -= rng.choice([0, 1]) * np.sin(2 * np.pi * moments) / (2 * np.pi)
    path = np.array([np.interp(moments, range(len(corners)), axis) for axis in corners.T])
    path -= path.mean(axis=1, keepdims=True)
    path *= between(1.2, 11, severity) * frame.unit / path.std()
    reach = int(np.abs(path).max()) + 1
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, tuple(np.round(reach + path).astype(int)), 1 / len(moments))
    return lambda pixels: cv2.filter2D(pixels, -1, kernel)


def _haze(rng: Random, severity: float, frame: Frame) -> Change:
    """A veil of light, thicker in some parts than in others."""
    rows, columns = rng.integers(2, 9, 2)
    unevenness = rng.uniform(0, 0.25) * blotches(rng, (rows, columns), frame.size)
    cover = np.clip(0.3 + 0.6 * severity + unevenness, 0, 1)
    level = rng.uniform(150, 255)
    return lambda pixels: painted(pixels, level, cover)


FACE_FAULTS: Mapping[str, Kind] = {
    **CAMERA_FAULTS,
    "wobble": Kind("sharpness", _wobble),
    "haze": Kind("exposure", _haze),
    "mask": Kind("usable_area", _mask),
    "dark glasses": Kind("usable_area", _dark_glasses),
}
