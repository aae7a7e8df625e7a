"""The main face of a photo, whichever way up the photo is, and how good it is."""

from dataclasses import dataclass, field
from typing import TypeGuard

import numpy as np

from veilface.errors import CaptureError
from veilface.face.locate import Face, dominant_face, find_faces
from veilface.face.quality import face_quality
from veilface.plumbing.images import Capture
from veilface.plumbing.network import Network
from veilface.plumbing.quality import Quality

CLEARLY_UPRIGHT = 90  # of the quality's pose


@dataclass(frozen=True)
class FaceSighting:
    photo: np.ndarray = field(repr=False)  # turned upright
    face: Face = field(repr=False)
    quality: Quality


def _look(locator: Network, inspector: Network, photo: np.ndarray) -> FaceSighting | str:
    """The main face, or why there is none."""
    faces = find_faces(locator, photo)
    if not faces:
        return "no face found"
    face = dominant_face(faces, photo)
    if face is None:
        return f"ambiguous: {len(faces)} faces, and none is clearly the main one"
    return FaceSighting(photo, face, face_quality(inspector, photo, face))


def _is_clearly_upright(look: FaceSighting | str) -> TypeGuard[FaceSighting]:
    return isinstance(look, FaceSighting) and look.quality.parts["pose"] >= CLEARLY_UPRIGHT


def sight_face(locator: Network, inspector: Network, capture: Capture) -> FaceSighting:
    """The other quarter turns are searched only if the first look finds no upright face."""
    first = _look(locator, inspector, capture.pixels)
    if _is_clearly_upright(first):
        return first
    for turns in (1, 3, 2):
        turned = _look(locator, inspector, np.ascontiguousarray(np.rot90(capture.pixels, turns)))
        if _is_clearly_upright(turned) and turned.quality.score > _score(first):
            return turned
    if isinstance(first, str):
        raise CaptureError(capture.name, first)
    return first


def _score(look: FaceSighting | str) -> int:
    return look.quality.score if isinstance(look, FaceSighting) else -1
