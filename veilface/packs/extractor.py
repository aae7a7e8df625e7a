"""From a capture to an embedding and a quality, or to the reason why there is none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

from veilface.errors import CaptureError
from veilface.face.align import FaceInput
from veilface.face.locate import find_faces
from veilface.face.quality import LEAST_FACE_PIXELS
from veilface.face.sighting import FaceSighting, sight_face
from veilface.iris.quality import LEAST_IRIS_PIXELS
from veilface.iris.segment import segment
from veilface.iris.sighting import IrisSighting, sight_iris
from veilface.iris.unwrap import IrisInput, Strip
from veilface.plumbing.images import Capture, ImageSource, load_eye, load_face
from veilface.plumbing.network import Network, run_on
from veilface.plumbing.quality import LEAST_TO_PROBE, Quality

Result = TypeVar("Result")

_SWAPPED = "are the face and iris images swapped?"
_IN_COLOUR = "the eye is in colour, so in visible light: use a near-infrared iris camera"


@dataclass(frozen=True)
class Attempt(Generic[Result]):
    """A task for workers that returns a refusal, so that one bad image does not stop the rest."""

    task: Callable[[Any], Result]

    def __call__(self, item: Any) -> Result | CaptureError:
        try:
            return self.task(item)
        except CaptureError as error:
            # A new one, without the traceback, which holds the pixels.
            return CaptureError(error.image, error.cause)


@dataclass(frozen=True)
class Extraction:
    embedding: np.ndarray = field(repr=False)
    quality: Quality


def load(trait: str, source: ImageSource, name: str = "") -> Capture:
    """Of "face" or "iris". `name` is for errors, if the source has no file name."""
    loader = load_face if trait == "face" else load_eye
    return loader(source, name or f"the {trait} image")


@dataclass(frozen=True)
class Extractor:
    """Raises CaptureError where it finds no face or iris. What it finds it only judges."""

    networks: Mapping[str, Network]
    face_input: FaceInput
    iris_input: IrisInput

    def face(self, capture: Capture) -> FaceSighting:
        stages = self.networks["face_locator"], self.networks["face_inspector"]
        try:
            sighting = sight_face(*stages, capture)
        except CaptureError as error:
            if not error.cause.startswith("ambiguous"):
                self._refuse_an_eye(capture)
            raise
        if sighting.quality.score < LEAST_TO_PROBE:
            self._refuse_an_eye(capture)
        return sighting

    def iris(self, capture: Capture) -> IrisSighting:
        if capture.is_colour and self.iris_input.near_infrared:
            self._refuse_a_face(capture)
            raise CaptureError(capture.name, _IN_COLOUR)
        stages = self.networks["iris_segmenter"], self.networks["iris_inspector"]
        try:
            sighting = sight_iris(*stages, self.iris_input, capture)
        except CaptureError:
            self._refuse_a_face(capture)
            raise
        if sighting.quality.score < LEAST_TO_PROBE:
            self._refuse_a_face(capture)
        return sighting

    def extract(self, trait: str, capture: Capture) -> Extraction:
        if trait == "face":
            face = self.face(capture)
            crop = self.face_input.crop(face.photo, face.face.landmarks)
            embedding = self.networks["face_embedder"](self.face_input.batch(crop))
            return Extraction(embedding.ravel(), face.quality)
        iris = self.iris(capture)
        embedding = run_on(self.networks["iris_embedder"], iris.strip.texture())
        return Extraction(embedding, iris.quality)

    def strip(self, capture: Capture) -> Strip:
        return self.iris(capture).strip

    def portrait(self, source: ImageSource, size: int) -> np.ndarray:
        """The main face, aligned as a surrogate is."""
        sighting = self.face(load_face(source))
        return FaceInput(size).crop(sighting.photo, sighting.face.landmarks)

    def face_embedding(self, capture: Capture) -> np.ndarray:
        return self.extract("face", capture).embedding

    def _refuse_an_eye(self, capture: Capture) -> None:
        grey = cv2.cvtColor(capture.pixels, cv2.COLOR_RGB2GRAY)
        eye = segment(self.networks["iris_segmenter"], grey)
        if eye and 2 * eye.iris.radius >= max(LEAST_IRIS_PIXELS, min(grey.shape) / 5):
            raise CaptureError(capture.name, f"no face found: it shows an eye; {_SWAPPED}")

    def _refuse_a_face(self, capture: Capture) -> None:
        photo = cv2.cvtColor(capture.pixels, cv2.COLOR_GRAY2RGB)
        faces = find_faces(self.networks["face_locator"], photo)
        if any(face.side >= LEAST_FACE_PIXELS for face in faces):
            raise CaptureError(capture.name, f"no usable iris found: it shows a face; {_SWAPPED}")
