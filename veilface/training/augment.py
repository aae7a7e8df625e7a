"""Random changes of the kind that cameras make."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from veilface.plumbing.geometry import view, warp

Item = TypeVar("Item")


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def degrade(pixels: np.ndarray, rng: np.random.Generator, blur: float, noise: float) -> np.ndarray:
    """Change gamma, contrast and tint. Sometimes blur or add noise, up to these deviations."""
    channels = np.atleast_3d(pixels).shape[2]
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.22))
    levels = (levels - 0.5) * rng.uniform(0.75, 1.15) + 0.5 + rng.normal(0, 0.04)
    table = (255 * levels * rng.normal(1, 0.04, channels)).clip(0, 255).astype(np.uint8)
    pixels = cv2.LUT(pixels, table.reshape(256, 1, channels))
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, blur))
    if noise and rng.random() < 0.3:
        grain = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0, noise)
        pixels = (pixels + grain).clip(0, 255).astype(np.uint8)
    return pixels


def sometimes_grey(pixels: np.ndarray, rng: np.random.Generator, chance: float) -> np.ndarray:
    if rng.random() >= chance:
        return pixels
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def clutter(rng: np.random.Generator, size: int) -> np.ndarray:
    """A grey picture of nothing: blotches, discs and lines."""
    cells = int(np.exp(rng.uniform(0, np.log(size))))
    blotches = rng.normal(rng.uniform(0, 255), rng.uniform(0, 70), (cells, cells)).clip(0, 255)
    picture = cv2.resize(blotches.astype(np.uint8), (size, size), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(8)):
        start, end = rng.integers(size, size=(2, 2)).tolist()
        cv2.circle(
            picture, start, int(rng.integers(2, size // 3)), int(rng.integers(256)), -1, cv2.LINE_AA
        )
        cv2.line(
            picture,
            end,
            rng.integers(size, size=2).tolist(),
            int(rng.integers(256)),
            int(rng.integers(1, 6)),
        )
    return picture


def random_part(
    grey: np.ndarray, rng: np.random.Generator, size: int, least: float, most: float
) -> np.ndarray:
    """A square whose side is between these shares of the picture's."""
    extent = np.array(grey.shape[::-1])
    matrix = view(
        extent * rng.uniform(0.3, 0.7, 2),
        extent.max() * rng.uniform(least, most),
        size,
        rng.normal(0, 10),
    )
    return warp(grey, matrix, size, cv2.BORDER_REFLECT)
