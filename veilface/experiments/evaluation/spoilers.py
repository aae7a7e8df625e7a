"""Poor captures for checks. They share no code with the faults of training and calibration.

Each takes a grey or RGB picture, and spoils every picture in just the same way.
"""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

Spoiler = Callable[[np.ndarray], np.ndarray]


def _like(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("L" if pixels.ndim == 2 else "RGB"))


def _convolved(kernel: np.ndarray) -> Spoiler:
    return lambda pixels: cv2.filter2D(pixels, -1, kernel / kernel.sum())


def _overlaid(pixels: np.ndarray, level: float, cover: np.ndarray) -> np.ndarray:
    share = cover if pixels.ndim == 2 else cover[..., None]
    return (pixels * (1 - share) + level * share).astype(np.uint8)


def _shares(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y, from 0 to 1."""
    height, width = pixels.shape[:2]
    y, x = np.indices((height, width))
    return x / width, y / height


def blur(sigma: float, noise: float = 0) -> Spoiler:
    def spoil(pixels: np.ndarray) -> np.ndarray:
        grain = np.random.default_rng(int(pixels.sum())).normal(0, noise, pixels.shape)
        return (cv2.GaussianBlur(pixels, (0, 0), sigma) + grain).clip(0, 255).astype(np.uint8)

    return spoil


def straight_shake(length: int, degrees: float) -> Spoiler:
    kernel = np.zeros((length, length), np.float32)
    kernel[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1)
    return _convolved(cv2.warpAffine(kernel, turn, kernel.shape))


def circular_shake(radius: int) -> Spoiler:
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
    return _convolved(cv2.ellipse(kernel, (radius, radius), (radius, radius), 0, 0, 250, 1))


def lens_defocus(radius: int) -> Spoiler:
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
    return _convolved(cv2.circle(kernel, (radius, radius), radius, 1, -1))


def double_image(shift: int) -> Spoiler:
    kernel = np.zeros((shift + 1, shift + 1), np.float32)
    kernel[0, 0] = kernel[shift // 2, shift] = 1
    return _convolved(kernel)


def pixelated(factor: int) -> Spoiler:
    def spoil(pixels: np.ndarray) -> np.ndarray:
        image = Image.fromarray(pixels)
        return np.asarray(image.reduce(factor).resize(image.size, Image.Resampling.NEAREST))

    return spoil


def compressed(format: str, **options: object) -> Spoiler:
    def spoil(pixels: np.ndarray) -> np.ndarray:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, format, **options)
        return _like(pixels, Image.open(file))

    return spoil


def smoothed(width: int) -> Spoiler:
    """As a phone's beauty filter does: edges stay, and texture goes."""
    return lambda pixels: cv2.bilateralFilter(pixels, width, 60, width)


def dithered(pixels: np.ndarray) -> np.ndarray:
    return _like(pixels, Image.fromarray(pixels).convert("1"))


def fog(pixels: np.ndarray) -> np.ndarray:
    x, y = _shares(pixels)
    return _overlaid(pixels, 235, 0.6 + 0.33 * np.exp(-8 * ((x - 0.45) ** 2 + (y - 0.45) ** 2)))


def flare(pixels: np.ndarray) -> np.ndarray:
    x, y = _shares(pixels)
    rays = np.cos(9 * np.arctan2(y - 0.4, x - 0.4)) ** 8
    return _overlaid(
        pixels, 255, np.clip((0.06 + 0.12 * rays) / np.hypot(x - 0.401, y - 0.4), 0, 1)
    )


def mesh(pitch: int) -> Spoiler:
    def spoil(pixels: np.ndarray) -> np.ndarray:
        y, x = np.indices(pixels.shape[:2])
        return _overlaid(
            pixels, 30, np.where(((x + y) % pitch < 2) | ((x - y) % pitch < 2), 0.7, 0)
        )

    return spoil


def band(top: float, bottom: float, level: int) -> Spoiler:
    """A flat cover between these shares of the height."""

    def spoil(pixels: np.ndarray) -> np.ndarray:
        _, y = _shares(pixels)
        return _overlaid(pixels, level, 1.0 * ((y > top) & (y < bottom)))

    return spoil


def striped_scarf(top: float) -> Spoiler:
    def spoil(pixels: np.ndarray) -> np.ndarray:
        x, y = _shares(pixels)
        plain = _overlaid(pixels, 200, 1.0 * (y > top))
        return _overlaid(plain, 60, 1.0 * ((y > top) & (np.sin(60 * (x + y)) > 0)))

    return spoil


def pencil_sketch(pixels: np.ndarray) -> np.ndarray:
    grey = np.asarray(Image.fromarray(pixels).convert("L"))
    lines = cv2.divide(grey, cv2.GaussianBlur(grey, (0, 0), 5), scale=245)
    return _like(pixels, Image.fromarray(lines))


def cartoon(pixels: np.ndarray) -> np.ndarray:
    colour = np.asarray(Image.fromarray(pixels).convert("RGB"))
    return _like(pixels, Image.fromarray(cv2.stylization(colour, sigma_s=40, sigma_r=0.4)))
