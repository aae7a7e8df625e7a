"""The training people, split by person into those the networks see and those kept for thresholds."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilface.images import load_face
from veilface.manifest import Sample
from veilface.progress import track

# A data set has far fewer eyes than faces, so a larger share is needed to set a threshold.
HELD_OUT_FACES = 0.15
HELD_OUT_EYES = 0.3
LEAST_HELD_OUT = 25  # people, or half of a smaller set


def _lot(name: str) -> float:
    """From 0 to 1, by the name alone, so that every command and seed holds out the same people."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32


def is_held_out(photo: Path) -> bool:
    """For photos with no identity."""
    return _lot(photo.name) < HELD_OUT_FACES


def _part(samples: list[Sample], share: float, held_out: bool) -> list[Sample]:
    names = sorted({sample.subject for sample in samples}, key=_lot)
    count = max(sum(_lot(name) < share for name in names), min(LEAST_HELD_OUT, len(names) // 2))
    aside = set(names[:count])
    return [sample for sample in samples if (sample.subject in aside) == held_out]


@dataclass(frozen=True)
class TrainingData:
    samples: Sequence[Sample]
    extra_faces: Sequence[Path] = ()  # photos with no identity

    def faces(self, held_out: bool = False) -> list[Sample]:
        return _part([sample for sample in self.samples if sample.trait == "face"], HELD_OUT_FACES, held_out)

    def eyes(self, held_out: bool = False) -> list[Sample]:
        return _part([sample for sample in self.samples if sample.trait != "face"], HELD_OUT_EYES, held_out)

    def face_photos(self) -> list[Path]:
        return [sample.path for sample in self.faces()] + [p for p in self.extra_faces if not is_held_out(p)]


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray
    faces: np.ndarray  # faces x 5 x 2, most central first
    is_hard: bool = False


def label_photos(paths: Sequence[Path], folder: Path, with_hard: bool = False) -> list[LabelledPhoto]:
    """The photos in which dlib finds a face, with its landmarks. These are cached in `folder`.

    A hard photo is one in whose middle the quick detector finds nobody.
    """
    from veilface.dlib_faces import DlibFaces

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
