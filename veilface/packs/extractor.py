"""From a capture to an embedding, or to the reason why it cannot be used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from veilface.errors import CaptureError
from veilface.face.align import FaceInput
from veilface.face.locate import Face, dominant_face, find_faces
from veilface.iris.segment import segment
from veilface.iris.unwrap import IrisInput, Strip, unwrap
from veilface.plumbing.images import Capture, ImageSource, load_face
from veilface.plumbing.network import Network, run_on

LEAST_FACE_PIXELS = 40
LEAST_IRIS_PIXELS = 70
LEAST_VISIBLE_IRIS = 0.2
LEAST_IRIS_CONTRAST = 0.6  # grey levels
_SWAPPED = "; are the face and iris images swapped?"


@dataclass(frozen=True)
class Attempt:
    """A task for workers that returns a refusal, so that one bad image does not stop the rest."""

    task: Callable[[Any], np.ndarray]

    def __call__(self, item: Any) -> np.ndarray | CaptureError:
        try:
            return self.task(item)
        except CaptureError as error:
            return CaptureError(
                error.image, error.cause
            )  # without the traceback, which holds the pixels


@dataclass(frozen=True)
class Extractor:
    networks: Mapping[str, Network]
    face_input: FaceInput
    iris_input: IrisInput

    def face(self, capture: Capture) -> Face:
        faces = find_faces(self.networks["face_locator"], capture.pixels)
        if all(face.side < LEAST_FACE_PIXELS for face in faces):
            eye = segment(
                self.networks["iris_segmenter"], cv2.cvtColor(capture.pixels, cv2.COLOR_RGB2GRAY)
            )
            if eye and 2 * eye.iris.radius >= LEAST_IRIS_PIXELS:
                raise CaptureError(capture.name, f"no face found: it shows an eye{_SWAPPED}")
        if not faces:
            raise CaptureError(capture.name, "no face found")
        face = dominant_face(faces, capture.pixels)
        if face is None:
            raise CaptureError(
                capture.name, f"ambiguous: {len(faces)} faces, and none is clearly the main one"
            )
        if face.side < LEAST_FACE_PIXELS:
            raise CaptureError(capture.name, "the face is too small; move closer or crop the photo")
        return face

    def strip(self, capture: Capture) -> Strip:
        found = segment(self.networks["iris_segmenter"], capture.pixels)
        if found is None or 2 * found.iris.radius < LEAST_IRIS_PIXELS:
            if find_faces(
                self.networks["face_locator"], cv2.cvtColor(capture.pixels, cv2.COLOR_GRAY2RGB)
            ):
                raise CaptureError(capture.name, f"no usable iris found: it shows a face{_SWAPPED}")
            if found:
                raise CaptureError(
                    capture.name, f"the iris is too small: under {LEAST_IRIS_PIXELS} pixels across"
                )
            raise CaptureError(capture.name, "no iris found: the eye is closed or absent")
        strip = unwrap(capture.pixels, found, self.iris_input)
        if strip.mask.mean() < LEAST_VISIBLE_IRIS:
            raise CaptureError(
                capture.name, "too little iris is visible: the eye is nearly closed or covered"
            )
        if np.abs(strip.contrast()[strip.mask]).mean() < LEAST_IRIS_CONTRAST:
            raise CaptureError(
                capture.name, "the iris shows no texture: it is too dark, bright or blurred"
            )
        return strip

    def portrait(self, source: ImageSource, size: int) -> np.ndarray:
        """The main face, aligned as a surrogate is."""
        capture = load_face(source)
        return FaceInput(size).crop(capture.pixels, self.face(capture).landmarks)

    def face_embedding(self, capture: Capture) -> np.ndarray:
        crop = self.face_input.crop(capture.pixels, self.face(capture).landmarks)
        return self.networks["face_embedder"](self.face_input.batch(crop)).ravel()

    def iris_embedding(self, capture: Capture) -> np.ndarray:
        return run_on(self.networks["iris_embedder"], self.strip(capture).texture())
