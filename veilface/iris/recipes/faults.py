"""Faults of an eye image, as they appear in a square around the iris."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from veilface.iris.segment import segment
from veilface.plumbing.geometry import view, warp
from veilface.plumbing.network import Network
from veilface.training.augment import degrade
from veilface.training.faults import (
    CAMERA_FAULTS,
    Change,
    Frame,
    Kind,
    Random,
    between,
    blotches,
    painted,
)

FRAME = Frame(size=256, radius=80)


def framed(segmenter: Network, eyes: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Each eye in which an iris is found, cut and scaled to FRAME."""
    squares = []
    for eye in eyes:
        if found := segment(segmenter, eye):
            side = found.iris.radius * FRAME.size / FRAME.radius
            matrix = view(found.iris.centre, side, FRAME.size)
            squares.append(warp(eye, matrix, FRAME.size, cv2.BORDER_REPLICATE))
    return squares


def _drooping_lid(rng: Random, severity: float, frame: Frame) -> Change:
    x, y = frame.offsets()
    edge = -0.6 + 0.9 * severity + rng.uniform(0.02, 0.2) * x**2
    lid = np.clip(0.5 + (edge - y) / 0.04, 0, 1)
    lashes = np.exp(-(((y - edge) / rng.uniform(0.03, 0.15)) ** 2)) * rng.uniform(0, 0.9)
    lashes *= np.clip(0.8 + blotches(rng, (12, 90), frame.size), 0, 1)
    skin = rng.uniform(120, 240) + 6 * blotches(rng, (10, 6), frame.size)
    return lambda pixels: painted(painted(pixels, skin, lid), 15, lashes)


def _washed_out(rng: Random, severity: float, frame: Frame) -> Change:
    """Sharp lids and lashes around an iris with little texture, as a dark one in visible light."""
    x, y = frame.offsets()
    cover = np.clip((1.05 - np.hypot(x, y)) / 0.1, 0, 1) * min(1, 0.6 + severity)
    width = 2 * round(between(4, 24, severity) * frame.unit) + 1
    gain = rng.choice([1, rng.uniform(0.25, 1)])
    return lambda pixels: painted(pixels, gain * cv2.medianBlur(pixels, width), cover)


IRIS_FAULTS: Mapping[str, Kind] = {
    **CAMERA_FAULTS,
    "lid": Kind("usable_area", _drooping_lid),
    "washed out": Kind("fidelity", _washed_out),
}


def drawn_eye(rng: Random) -> np.ndarray:
    """Discs, perhaps with spokes, rings and lids: an eye's outline, with no one's iris in it."""
    middle, radius = (FRAME.size // 2, FRAME.size // 2), int(FRAME.radius)
    iris_level = int(rng.integers(50, 170))
    picture = np.full((FRAME.size, FRAME.size), iris_level + rng.integers(30, 85), np.uint8)
    cv2.circle(picture, middle, radius, iris_level, -1, cv2.LINE_AA)
    ink = int(iris_level + rng.integers(-50, 50))
    for angle in np.linspace(
        0, 2 * np.pi, rng.choice([0, int(rng.integers(8, 70))]), endpoint=False
    ):
        end = np.array(middle) + radius * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(picture, middle, end.astype(int).tolist(), ink, 1, cv2.LINE_AA)
    for ring in rng.integers(radius // 2, radius, rng.choice([0, 0, 3])).tolist():
        cv2.circle(picture, middle, ring, ink, 2, cv2.LINE_AA)
    pupil = int(radius * rng.uniform(0.2, 0.6))
    cv2.circle(picture, middle, pupil, int(rng.integers(40)), -1, cv2.LINE_AA)
    if rng.random() < 0.5:
        lids = 2 * radius, int(radius * rng.uniform(1.1, 1.5))
        cv2.ellipse(picture, middle, lids, 0, 0, 360, int(rng.integers(256)), radius // 2)
    return degrade(picture, rng, blur=3, noise=20)
