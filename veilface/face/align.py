"""Aligns a face by five landmarks: the four corners of the eyes, and the base of the nose."""

from dataclasses import dataclass

import cv2
import numpy as np

from veilface.plumbing.geometry import move, similarity, warp

CHIP_SIZE = 150

# Where the landmarks sit in an aligned crop of side 1: dlib's positions, which our network shares.
_MEAN_FACE = np.array(
    [[0.8596, 0.2135], [0.6461, 0.2290], [0.1206, 0.2137], [0.3341, 0.2291], [0.4901, 0.6278]]
)
TEMPLATE = (_MEAN_FACE + 0.25) / 1.5
# The same landmarks in ArcFace's crop, which most other recognisers expect. The eyes fix it.
_ARCFACE_EYES = np.array([[73.5318, 51.5014], [38.2946, 51.6963]]) / 112
_ARCFACE_TEMPLATE = move(
    TEMPLATE, similarity(TEMPLATE[:4].reshape(2, 2, 2).mean(axis=1), _ARCFACE_EYES)
)


@dataclass(frozen=True)
class FaceInput:
    """How an embedder takes its faces. The defaults are those of our own."""

    size: int = CHIP_SIZE
    arcface_crop: bool = False
    mean: float = 0.0
    std: float = 1.0
    bgr: bool = False
    channels_last: bool = False

    def crop(
        self, photo: np.ndarray, landmarks: np.ndarray, border: int = cv2.BORDER_CONSTANT
    ) -> np.ndarray:
        """What lies beyond the photo is black, unless `border` names another of OpenCV's ways."""
        template = _ARCFACE_TEMPLATE if self.arcface_crop else TEMPLATE
        return warp(photo, similarity(landmarks, template * self.size), self.size, border)

    def batch(self, crop: np.ndarray) -> np.ndarray:
        values = ((crop[..., ::-1] if self.bgr else crop).astype(np.float32) - self.mean) / self.std
        return (values if self.channels_last else values.transpose(2, 0, 1))[None]
