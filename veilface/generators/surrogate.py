"""Draws a rotated code as a PNG of a face, and reads it back."""

import io

import numpy as np
from PIL import Image

from veilface.plumbing.network import Network, run_on

SURROGATE_SIZE = 64


def paint(generator: Network, latents: np.ndarray) -> np.ndarray:
    return generator(latents).transpose(0, 2, 3, 1).round().astype(np.uint8)


def draw(generator: Network, latent: np.ndarray) -> bytes:
    return as_png(paint(generator, latent[None])[0])


def as_png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def pixels_of(surrogate: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(surrogate)))


def read(reader: Network, surrogate: bytes) -> np.ndarray:
    return run_on(reader, pixels_of(surrogate))
