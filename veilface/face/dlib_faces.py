"""dlib's public-domain face models: the teacher in training, and an outside matcher in experiments."""

from collections import deque
from importlib.metadata import distribution
from pathlib import Path

import dlib
import numpy as np

RECOGNISER = "dlib_face_recognition_resnet_model_v1.dat"
LANDMARKS = "shape_predictor_5_face_landmarks.dat"


def model_file(name: str, folder: Path | None = None) -> Path:
    if folder:
        return folder / name
    # The package is located, not imported: its code needs pkg_resources, which setuptools has dropped.
    package = distribution("face_recognition_models")
    return Path(str(package.locate_file(f"face_recognition_models/models/{name}")))


def _points(shape: dlib.full_object_detection) -> np.ndarray:
    return np.array([(point.x, point.y) for point in shape.parts()], float)


class DlibFaces:
    """The HOG detector, the 5-point landmark model and the recogniser."""

    def __init__(self, folder: Path | None = None) -> None:
        self._idle_detectors = deque([dlib.get_frontal_face_detector()])
        self._predictor = dlib.shape_predictor(str(model_file(LANDMARKS, folder)))
        self._recogniser = dlib.face_recognition_model_v1(str(model_file(RECOGNISER, folder)))

    def landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """Five points for each face of about 80 pixels or more (faces x 5 x 2), most central first."""
        return np.reshape([_points(shape) for shape in self._shapes(pixels, 0)], (-1, 5, 2))

    def hard_landmarks(self, pixels: np.ndarray) -> np.ndarray:
        """As `landmarks`, by the CNN detector. It is far slower, and finds faces in profile too."""
        detector = dlib.cnn_face_detection_model_v1(str(model_file("mmod_human_face_detector.dat")))
        shapes = self._central_first(pixels, [found.rect for found in detector(pixels, 0)])
        return np.reshape(list(map(_points, shapes)), (-1, 5, 2))

    def embed(self, pixels: np.ndarray, upsample: int = 0) -> np.ndarray | None:
        """dlib's whole pipeline on the most central face: 128 numbers, compared by Euclidean distance."""
        shapes = self._shapes(pixels, upsample)
        return (
            np.array(self._recogniser.compute_face_descriptor(pixels, shapes[0]))
            if shapes
            else None
        )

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
        shapes = [self._predictor(pixels, box) for box in boxes]
        return sorted(
            shapes, key=lambda shape: float(np.linalg.norm(_points(shape).mean(axis=0) - centre))
        )
