"""How good a face photo is, in parts named after ISO/IEC 29794-5."""

import cv2
import numpy as np

from veilface.face.align import TEMPLATE, FaceInput
from veilface.face.locate import Face
from veilface.plumbing.geometry import move, similarity
from veilface.plumbing.network import Network, run_on
from veilface.plumbing.quality import Quality, Scale, inspected_scores

INSPECTED_SIZE = 96
BORDER = cv2.BORDER_REPLICATE  # a black one is a sharp edge, which would hide any blur

LEAST_FACE_PIXELS = 40
SIZE = Scale(0, LEAST_FACE_PIXELS, 50, 75)  # the side of the aligned crop, in the photo's pixels
CODE_LOST = Scale(0.7, 0.3, 0.2, 0.04)
LOST_BY_OVERLAY = Scale(0.7, 0.22, 0.15, 0.015)
UPRIGHT = Scale(0, 0.3, 0.5, 0.8)
FRONTAL = Scale(-0.8, -0.55, -0.45, -0.28)  # less how far the nose is to one side

ADVICE = {
    "sharpness": "the face is blurred: hold still, let the camera focus, and enlarge no thumbnail",
    "fidelity": (
        "the picture is noisy, heavily compressed or drawn: use a camera's own photo of the person"
    ),
    "exposure": "the face is too dark, too bright or under glare: light it evenly from the front",
    "usable_area": "part of the face is covered: take off any mask or dark glasses",
    "size": "the face is too small: move closer or crop the photo",
    "pose": "the face is turned away: look straight at the camera",
}


def inspected_view(photo: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """In grey, so that the colour of a person's skin plays no part."""
    crop = FaceInput(INSPECTED_SIZE).crop(photo, landmarks, BORDER)
    return cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)


def _nose_offset(face: Face) -> float:
    """From midway between the eyes, in distances between their centres."""
    eye_corners = similarity(face.landmarks[:4], TEMPLATE[:4])
    nose_x = move(face.landmarks[4], eye_corners)[0]
    between_eyes = TEMPLATE[:2, 0].mean() - TEMPLATE[2:4, 0].mean()
    return float(abs(nose_x - TEMPLATE[4, 0]) / between_eyes)


def face_quality(inspector: Network, photo: np.ndarray, face: Face) -> Quality:
    estimates = run_on(inspector, inspected_view(photo, face.landmarks))
    parts = inspected_scores(estimates, CODE_LOST, LOST_BY_OVERLAY)
    parts["size"] = SIZE.score(face.side)
    parts["pose"] = min(UPRIGHT.score(estimates[-1]), FRONTAL.score(-_nose_offset(face)))
    return Quality.of(parts, ADVICE)
