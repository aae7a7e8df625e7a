"""The training people, split by person into those the networks see and those kept for thresholds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from veilface.manifest import Sample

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
        return _part(
            [sample for sample in self.samples if sample.trait == "face"], HELD_OUT_FACES, held_out
        )

    def eyes(self, held_out: bool = False) -> list[Sample]:
        return _part(
            [sample for sample in self.samples if sample.trait != "face"], HELD_OUT_EYES, held_out
        )

    def face_photos(self) -> list[Path]:
        return [sample.path for sample in self.faces()] + [
            p for p in self.extra_faces if not is_held_out(p)
        ]
