"""Draws a rotated code as a PNG of a face, and reads it back."""

import io

import numpy as np
from PIL import Image

from veilface.network import Network, run_on

SURROGATE_SIZE = 64


def draw(generator: Network, latent: np.ndarray) -> bytes:
    pixels = generator(latent[None])[0].transpose(1, 2, 0).round().astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def pixels_of(surrogate: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(surrogate)))


def read(reader: Network, surrogate: bytes) -> np.ndarray:
    return run_on(reader, pixels_of(surrogate))
