"""Training photos with model-labelled landmarks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.plumbing.images import load_face
from veilface.plumbing.progress import track


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray
    faces: np.ndarray  # faces x 5 x 2, most central first
    is_hard: bool = False


def label_photos(
    paths: Sequence[Path], folder: Path, with_hard: bool = False
) -> list[LabelledPhoto]:
    """The photos in which dlib finds a face, with its landmarks. These are cached in `folder`.

    A hard photo is one in whose middle the quick detector finds nobody.
    """
    from veilface.face.dlib_faces import DlibFaces

    cache = folder / "landmarks.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    teacher, photos = DlibFaces(), []
    for path in track(paths, "Labelling faces"):
        pixels, key = load_face(path).pixels, str(path.resolve())
        if key not in known:
            known[key] = teacher.landmarks(pixels).tolist()
        off_centre = (np.mean(face, axis=0) / pixels.shape[1::-1] - 0.5 for face in known[key])
        is_hard = with_hard and all(np.linalg.norm(offset) > 0.2 for offset in off_centre)
        if is_hard and (key := f"hard {key}") not in known:
            known[key] = teacher.hard_landmarks(pixels).tolist()
        if known[key]:
            photos.append(LabelledPhoto(pixels, np.array(known[key]), is_hard))
    cache.write_text(json.dumps(known))
    return photos
