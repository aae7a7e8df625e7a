"""dlib's public-domain face models. They teach ours, and are the experiments' outside matcher."""

from collections import deque
from importlib.metadata import distribution
from pathlib import Path

import dlib
import numpy as np

RECOGNISER = "dlib_face_recognition_resnet_model_v1.dat"
LANDMARKS = "shape_predictor_5_face_landmarks.dat"
CNN_DETECTOR = "mmod_human_face_detector.dat"


def model_file(name: str, folder: Path | None = None) -> Path:
    """One of dlib's model files, in `folder` or else in the face_recognition_models package."""
    if folder:
        return folder / name
    # It is located, not imported: its code needs pkg_resources, which setuptools has dropped.
    package = distribution("face_recognition_models")
    return Path(str(package.locate_file(f"face_recognition_models/models/{name}")))


def _points(shape: dlib.full_object_detection) -> np.ndarray:
    return np.array([(point.x, point.y) for point in shape.parts()], float)


def _landmarks(shapes: list[dlib.full_object_detection]) -> np.ndarray:
    return np.reshape([_points(shape) for shape in shapes], (-1, 5, 2))


class DlibFaces:
    """The HOG detector, the 5-point landmark model and the recogniser."""

    def __init__(self, folder: Path | None = None) -> None:
        self._idle_detectors = deque([dlib.get_frontal_face_detector()])
        self._predictor = dlib.shape_predictor(str(model_file(LANDMARKS, folder)))
        self._recogniser = dlib.face_recognition_model_v1(str(model_file(RECOGNISER, folder)))

    def landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """Faces x 5 points x 2, most central first, for faces of about 80 pixels or more."""
        return _landmarks(self._shapes(pixels, 0))

    def hard_landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """As `landmarks`, by the CNN detector. It is far slower, and finds faces in profile too."""
        detector = dlib.cnn_face_detection_model_v1(str(model_file(CNN_DETECTOR)))
        boxes = [found.rect for found in detector(pixels, 0)]
        return _landmarks(self._central_first(pixels, boxes))

    def embed(self, pixels: np.ndarray, upsample: int = 0) -> np.ndarray | None:
        """dlib's 128 numbers for the most central face, or None if it finds no face."""
        shapes = self._shapes(pixels, upsample)
        if not shapes:
            return None
        return np.array(self._recogniser.compute_face_descriptor(pixels, shapes[0]))

    def chip(self, pixels: np.ndarray, upsample: int) -> np.ndarray | None:
        """The most central face, aligned as the recogniser takes it."""
        shapes = self._shapes(pixels, upsample)
        return dlib.get_face_chip(pixels, shapes[0]) if shapes else None

    def _shapes(self, pixels: np.ndarray, upsample: int) -> list[dlib.full_object_detection]:
        # A detector releases the GIL and keeps its working state, so no two threads may share one.
        try:
            detector = self._idle_detectors.pop()
        except IndexError:
            detector = dlib.get_frontal_face_detector()
        boxes = detector(pixels, upsample)
        self._idle_detectors.append(detector)
        return self._central_first(pixels, boxes)

    def _central_first(
        self, pixels: np.ndarray, boxes: list[dlib.rectangle]
    ) -> list[dlib.full_object_detection]:
        centre = np.array(pixels.shape[1::-1]) / 2

        def off_centre(shape: dlib.full_object_detection) -> float:
            return float(np.linalg.norm(_points(shape).mean(axis=0) - centre))

        return sorted((self._predictor(pixels, box) for box in boxes), key=off_centre)
