"""Finds faces and their landmarks: first in the whole photo, then close up."""

from dataclasses import dataclass

import cv2
import numpy as np

from veilface.face.align import TEMPLATE
from veilface.plumbing.geometry import move_back, scale_of, similarity, warp, whole_view
from veilface.plumbing.network import Network, run_on

STRIDE = 8  # pixels per cell of the network's output
OFFSET_UNIT = 16  # pixels per unit of its landmark offsets
CLOSE_UP_SIZE = 96
CLOSE_UP_TEMPLATE = TEMPLATE * 88 + 4
SEARCH_SIZES = (128, 320, 768)
SMALL_SIDE = 30  # around a face this small in a search, others may have been missed
MOST_CANDIDATES = 8
CONFIDENCE = 0.9
DOMINANCE = 1.5


@dataclass(frozen=True)
class Face:
    landmarks: np.ndarray
    confidence: float

    @property
    def centre(self) -> np.ndarray:
        return self.landmarks.mean(axis=0)

    @property
    def side(self) -> float:
        """The side of its aligned crop, in pixels of the photo."""
        return scale_of(similarity(TEMPLATE, self.landmarks))

    def overlaps(self, other: "Face") -> bool:
        return bool(np.linalg.norm(self.centre - other.centre) < 0.3 * max(self.side, other.side))


def cell_centres(size: int) -> np.ndarray:
    """The (x, y) of each output cell, row by row."""
    return (np.indices((size // STRIDE,) * 2)[::-1].reshape(2, -1).T + 0.5) * STRIDE - 0.5


def _detect(network: Network, grey: np.ndarray, matrix: np.ndarray, size: int) -> list[Face]:
    """Each cell votes for a face. Votes for the same face are averaged."""
    output = run_on(network, warp(grey, matrix, size)).reshape(11, -1)
    chance = 0.5 + 0.5 * np.tanh(output[0] / 2)
    voters = chance > 0.15
    votes = cell_centres(size)[voters, None] + output[1:, voters].T.reshape(-1, 5, 2) * OFFSET_UNIT
    chance = chance[voters]
    faces = list[Face]()
    while len(chance) and len(faces) < MOST_CANDIDATES:
        best = Face(votes[chance.argmax()], float(chance.max()))
        same = np.linalg.norm(votes.mean(axis=1) - best.centre, axis=1) <= 0.3 * best.side
        landmarks = np.average(votes[same], axis=0, weights=chance[same] ** 2)
        faces.append(Face(move_back(landmarks, matrix), best.confidence))
        votes = votes[~same]
        chance = chance[~same]
    return faces


def _look_closely(network: Network, grey: np.ndarray, guess: Face) -> Face | None:
    for _ in range(2):
        faces = _detect(
            network, grey, similarity(guess.landmarks, CLOSE_UP_TEMPLATE), CLOSE_UP_SIZE
        )
        face = next(filter(guess.overlaps, faces), None)
        if face is None:
            return None
        if np.abs(face.landmarks - guess.landmarks).max() < 0.04 * face.side:
            break
        guess = face
    return face if face and face.confidence > CONFIDENCE else None


def find_faces(network: Network, photo: np.ndarray) -> list[Face]:
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    faces = list[Face]()
    for size in SEARCH_SIZES:
        matrix = whole_view(grey, size)
        for guess in _detect(network, grey, matrix, size):
            face = _look_closely(network, grey, guess)
            if face and not any(map(face.overlaps, faces)):
                faces.append(face)
        has_large_face = any(face.side * scale_of(matrix) > SMALL_SIDE for face in faces)
        if has_large_face or size >= max(grey.shape):
            break
    return faces


def dominant_face(faces: list[Face], photo: np.ndarray) -> Face | None:
    """The face that is clearly the largest and most central, if one is."""
    extent = np.array(photo.shape[1::-1])

    def prominence(face: Face) -> float:
        return face.side * np.exp(-4 * np.linalg.norm(face.centre / extent - 0.5))

    best, *others = sorted(faces, key=prominence, reverse=True)
    is_most_prominent = all(prominence(best) > DOMINANCE * prominence(face) for face in others)
    none_is_larger = all(face.side < DOMINANCE * best.side for face in others)
    return best if is_most_prominent and none_is_larger else None
