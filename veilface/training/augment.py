"""Random changes of the kind that cameras make."""

import cv2
import numpy as np


def degrade(pixels: np.ndarray, rng: np.random.Generator, blur: float, noise: float) -> np.ndarray:
    """Change gamma, contrast and tint; sometimes blur or add noise, up to these standard deviations."""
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
