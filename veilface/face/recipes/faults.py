"""Faults of a face photo, as they appear in an aligned crop."""

from collections.abc import Mapping

import numpy as np

from veilface.training.faults import (
    CAMERA_FAULTS,
    Change,
    Frame,
    Kind,
    Random,
    between,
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


FACE_FAULTS: Mapping[str, Kind] = {
    **CAMERA_FAULTS,
    "mask": Kind("usable_area", _mask),
    "dark glasses": Kind("usable_area", _dark_glasses),
}
