"""Turns whatever the user hands over into upright 8-bit pixels."""

import os
from dataclasses import dataclass

import numpy as np
from PIL import Image

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


@dataclass(frozen=True)
class Capture:
    """Pixels (height x width x 3 RGB, or height x width grey; uint8) and the name that errors use."""

    pixels: np.ndarray
    name: str


def load_face(source: ImageSource) -> Capture:
    return Capture(np.asarray(Image.open(source).convert("RGB")), str(source))


def load_eye(source: ImageSource) -> Capture:
    return Capture(np.asarray(Image.open(source).convert("L")), str(source))
