"""How good an eye image is, in parts named after ISO/IEC 29794-6."""

import cv2
import numpy as np

from veilface.iris.segment import Circle
from veilface.iris.unwrap import Strip
from veilface.plumbing.geometry import view, warp
from veilface.plumbing.quality import Quality, Scale, inspected_scores

INSPECTED_SIZE = 128
INSPECTED_RADII = 2.8  # the side of the inspector's view

LEAST_IRIS_PIXELS = 70
SIZE = Scale(0, LEAST_IRIS_PIXELS, 80, 100)  # the iris's diameter
VISIBLE = Scale(0, 0.25, 0.43, 0.65)  # the share of the iris that nothing covers
CONTRAST = Scale(0, 0.6, 0.8, 1.2)  # of the iris's texture, in grey levels
FRONTAL = Scale(-70, -52, -45, -25)  # less the degrees off axis
CODE_LOST = Scale(0.7, 0.35, 0.25, 0.005)  # good eyes of held-out people reach 0.23

ADVICE = {
    "sharpness": (
        "the iris is blurred: hold still and let the iris camera focus; "
        "an eye enlarged from a portrait cannot be used"
    ),
    "fidelity": (
        "the iris shows no true texture: the picture is noisy, heavily compressed or drawn; "
        "use the iris camera's own file, and clean its lens"
    ),
    "exposure": "the iris is too dark, too bright or under glare: take off any glasses",
    "usable_area": "too little iris is visible: the eye is nearly closed or covered; open it wider",
    "size": "the iris is too small: move closer",
    "gaze": "the eye looks away: look straight into the camera",
}


def inspected_view(eye: np.ndarray, iris: Circle) -> np.ndarray:
    matrix = view(iris.centre, INSPECTED_RADII * iris.radius, INSPECTED_SIZE)
    return warp(eye, matrix, INSPECTED_SIZE, cv2.BORDER_REPLICATE)


def iris_quality(estimates: np.ndarray, iris: Circle, strip: Strip, off_axis: float) -> Quality:
    """From the inspector's estimates, and what can be measured directly."""
    parts = inspected_scores(estimates, CODE_LOST, CODE_LOST)
    parts["usable_area"] = min(parts["usable_area"], VISIBLE.score(strip.mask.mean()))
    if strip.mask.any():
        parts["fidelity"] = min(parts["fidelity"], CONTRAST.score(strip.typical_contrast))
    parts["size"] = SIZE.score(2 * iris.radius)
    parts["gaze"] = FRONTAL.score(-off_axis)
    return Quality.of(parts, ADVICE)
