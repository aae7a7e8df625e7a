"""Aligns a face by five landmarks: the four eye corners and the base of the nose."""

import numpy as np

from veilface.geometry import similarity, warp

CHIP_SIZE = 150

# Where the landmarks sit in an aligned crop of side 1. These are the positions that the teacher expects.
_MEAN_FACE = np.array([[0.8596, 0.2135], [0.6461, 0.2290], [0.1206, 0.2137], [0.3341, 0.2291], [0.4901, 0.6278]])
TEMPLATE = (_MEAN_FACE + 0.25) / 1.5


def align(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The upright square crop that the face embedder takes."""
    return warp(pixels, similarity(landmarks, TEMPLATE * CHIP_SIZE), CHIP_SIZE)
