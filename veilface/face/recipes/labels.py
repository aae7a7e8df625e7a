"""Training photos with model-labelled landmarks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from veilface.face.locate import dominant_face, find_faces
from veilface.plumbing.geometry import view, warp
from veilface.plumbing.images import load_face
from veilface.plumbing.network import Network
from veilface.plumbing.progress import track
from veilface.training.data import Shot
from veilface.training.faults import Frame

IRIS_RADIUS = 0.21  # as a share of the distance between an eye's corners


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray
    faces: np.ndarray  # faces x 5 x 2, most central first
    is_hard: bool = False


def _is_central(landmarks: list[list[float]], pixels: np.ndarray) -> bool:
    offset = np.mean(landmarks, axis=0) / pixels.shape[1::-1] - 0.5
    return bool(np.linalg.norm(offset) <= 0.2)


def label_photos(
    paths: Sequence[Path], folder: Path, with_hard: bool = False
) -> list[LabelledPhoto]:
    """The photos in which dlib finds a face, with its landmarks. These are cached in `folder`.

    A hard photo is one in whose middle the quick detector finds nobody.
    """
    from veilface.face.dlib_faces import DlibFaces

    cache = folder / "landmarks.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    teacher = DlibFaces()
    photos = []
    for path in track(paths, "Labelling faces"):
        pixels = load_face(path).pixels
        key = str(path.resolve())
        if key not in known:
            known[key] = teacher.landmarks(pixels).tolist()
        is_hard = with_hard and not any(_is_central(face, pixels) for face in known[key])
        if is_hard:
            key = f"hard {key}"
            if key not in known:
                known[key] = teacher.hard_landmarks(pixels).tolist()
        if known[key]:
            photos.append(LabelledPhoto(pixels, np.array(known[key]), is_hard))
    cache.write_text(json.dumps(known))
    return photos


def locate_shots(shots: Sequence[Shot], locator: Network) -> dict[Shot, LabelledPhoto]:
    """The shots in which our own locator finds a main face, with that face alone."""
    photos = {}
    for shot in track(shots, "Locating faces"):
        pixels = load_face(shot.path).pixels
        faces = find_faces(locator, pixels)
        if faces and (face := dominant_face(faces, pixels)):
            photos[shot] = LabelledPhoto(pixels, face.landmarks[None])
    return photos


def portrait_eye(photo: LabelledPhoto, frame: Frame) -> np.ndarray:
    """One eye in grey, enlarged as someone with no iris camera would try."""
    corners = photo.faces[0][:2]
    radius = IRIS_RADIUS * float(np.linalg.norm(corners[0] - corners[1]))
    matrix = view(corners.mean(axis=0), radius * frame.size / frame.radius, frame.size)
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY)
    return warp(grey, matrix, frame.size, cv2.BORDER_REPLICATE)
