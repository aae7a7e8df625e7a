"""dlib's public-domain face models: the teacher in training, and an outside matcher in experiments."""

from importlib.metadata import distribution
from pathlib import Path

import dlib
import numpy as np

RECOGNISER = "dlib_face_recognition_resnet_model_v1.dat"


def model_file(name: str) -> Path:
    # The package is located, not imported: its code needs pkg_resources, which setuptools has dropped.
    package = distribution("face_recognition_models")
    return Path(str(package.locate_file(f"face_recognition_models/models/{name}")))


class DlibFaces:
    """The HOG detector, the 5-point landmark model and the recogniser."""

    def __init__(self) -> None:
        self._detector = dlib.get_frontal_face_detector()
        self._predictor = dlib.shape_predictor(str(model_file("shape_predictor_5_face_landmarks.dat")))
        self._recogniser = dlib.face_recognition_model_v1(str(model_file(RECOGNISER)))

    def landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """Five points for each face of about 80 pixels or more (faces x 5 x 2), most central first."""
        shapes = [self._predictor(pixels, box) for box in self._detector(pixels)]
        faces = np.array([[(p.x, p.y) for p in shape.parts()] for shape in shapes], float).reshape(-1, 5, 2)
        centre = np.array(pixels.shape[1::-1]) / 2
        return faces[np.argsort(np.linalg.norm(faces.mean(axis=1) - centre, axis=1))]

    def embed(self, chip: np.ndarray) -> np.ndarray:
        """128 numbers for an aligned crop, compared by Euclidean distance."""
        return np.array(self._recogniser.compute_face_descriptor(chip))
