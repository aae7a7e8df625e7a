"""Draws a rotated code as a PNG of a face, and reads it back."""

import io

import cv2
import numpy as np
from PIL import Image

from veilface.plumbing.network import Network, run_on

SURROGATE_SIZE = 64  # of a generator that is trained here; a pack states its own


def paint(generator: Network, latents: np.ndarray) -> np.ndarray:
    """An RGB picture of bytes for each row of `latents`."""
    return generator(latents).transpose(0, 2, 3, 1).round().astype(np.uint8)


def draw(generator: Network, latent: np.ndarray) -> bytes:
    """The surrogate of one rotated code, as a PNG."""
    return as_png(paint(generator, latent[None])[0])


def as_png(pixels: np.ndarray) -> bytes:
    # On these small pictures, this is as compact as a search for repeats and far quicker.
    settings = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_PAETH]
    settings += [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY]
    _, encoded = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), settings)
    return encoded.tobytes()


def pixels_of(surrogate: bytes) -> np.ndarray:
    """Decodes a PNG that `draw` made. It makes none of the checks that a user's image needs."""
    return np.asarray(Image.open(io.BytesIO(surrogate)))


def read(reader: Network, surrogate: bytes) -> np.ndarray:
    """The rotated code that a surrogate was drawn from, as nearly as the reader can tell."""
    return run_on(reader, pixels_of(surrogate))
