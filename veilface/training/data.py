"""The training people, split by person: those the networks see, and those kept for thresholds."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from veilface.manifest import Sample

# A data set has far fewer eyes than faces, so a larger share is needed to set a threshold.
HELD_OUT_FACES = 0.15
HELD_OUT_EYES = 0.3
HELD_OUT_GROUP_FACES = 0.4
LEAST_HELD_OUT = 25  # people, or half of a smaller set

LISTED = "the manifest's people"  # the group of those who are given none
UTKFACE_GROUPS = ("White", "Black", "Asian", "Indian", "Other")
UTKFACE_SEXES = ("men", "women")


def _lot(name: str) -> float:
    """From 0 to 1, by the name alone, so that every command and seed holds out the same people."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32


def _part(samples: list[Sample], share: float, held_out: bool) -> list[Sample]:
    names = sorted({sample.subject for sample in samples}, key=_lot)
    by_lot = sum(_lot(name) < share for name in names)
    count = max(by_lot, min(LEAST_HELD_OUT, len(names) // 2))
    aside = set(names[:count])
    return [sample for sample in samples if (sample.subject in aside) == held_out]


def groups_in_name(photo: Path) -> tuple[str, ...]:
    """For a photo named as UTKFace's are: its group by sex, and then that group under 35."""
    if not (found := re.match(r"(\d+)_([01])_([0-4])_", photo.name)):
        return ()
    age, sex, origin = map(int, found.groups())
    group = f"{UTKFACE_GROUPS[origin]} {UTKFACE_SEXES[sex]}"
    return (group, f"{group} under 35") if age < 35 else (group,)


@dataclass(frozen=True)
class Shot:
    """One image. Its identity is one face or one eye, so a person's two eyes are two."""

    path: Path
    person: str
    identity: str
    groups: tuple[str, ...]

    @classmethod
    def listed(cls, sample: Sample) -> Self:
        identity = f"{sample.subject} {sample.trait}"
        return cls(sample.path, sample.subject, identity, (sample.group or LISTED,))

    @classmethod
    def unlisted(cls, photo: Path) -> Self:
        """A photo with no identity counts as a person of its own."""
        return cls(photo, str(photo), str(photo), groups_in_name(photo))


def members(shots: Sequence[Shot]) -> dict[str, np.ndarray]:
    """The places of each group's shots."""
    places = defaultdict(list)
    for number, shot in enumerate(shots):
        for group in shot.groups:
            places[group].append(number)
    return {group: np.array(own) for group, own in sorted(places.items())}


def mates(shots: Sequence[Shot]) -> list[np.ndarray]:
    """The places of each identity's shots, for those that have several."""
    places = defaultdict(list)
    for number, shot in enumerate(shots):
        places[shot.identity].append(number)
    return [np.array(own) for own in places.values() if len(own) > 1]


def balanced_weights(shots: Sequence[Shot]) -> np.ndarray:
    """Each identity counts once, and small groups count for more than their size."""
    samples = Counter(shot.identity for shot in shots)
    sizes = Counter(groups for _, groups in {(shot.identity, shot.groups) for shot in shots})
    return np.array([1 / samples[shot.identity] / sizes[shot.groups] ** 0.5 for shot in shots])


@dataclass(frozen=True)
class TrainingData:
    """A manifest's samples, and folders of faces with no identity.

    More of `group_faces` are held out than of `extra_faces`, since each group needs a threshold.
    Half of the held-out photos with no identity set thresholds, and the other half can check them.
    """

    samples: Sequence[Sample]
    extra_faces: Sequence[Path] = ()
    group_faces: Sequence[Path] = ()

    def faces(self, held_out: bool = False) -> list[Sample]:
        faces = [sample for sample in self.samples if sample.trait == "face"]
        return _part(faces, HELD_OUT_FACES, held_out)

    def eyes(self, held_out: bool = False) -> list[Sample]:
        eyes = [sample for sample in self.samples if sample.trait != "face"]
        return _part(eyes, HELD_OUT_EYES, held_out)

    def face_photos(self) -> list[Path]:
        return [shot.path for shot in self.face_shots()]

    def face_shots(self, held_out: bool = False) -> list[Shot]:
        listed = [Shot.listed(sample) for sample in self.faces(held_out)]
        return listed + self._unlisted("thresholds" if held_out else "training")

    def eye_shots(self, held_out: bool = False) -> list[Shot]:
        return [Shot.listed(sample) for sample in self.eyes(held_out)]

    def checking_shots(self) -> list[Shot]:
        """Faces that nothing was trained or calibrated on."""
        return self._unlisted("checking")

    def _unlisted(self, wanted: str) -> list[Shot]:
        shots = []
        folders = (self.extra_faces, HELD_OUT_FACES), (self.group_faces, HELD_OUT_GROUP_FACES)
        for photos, share in folders:
            for photo in photos:
                lot = _lot(photo.name)
                use = "thresholds" if lot < share / 2 else "checking" if lot < share else "training"
                if use == wanted:
                    shots.append(Shot.unlisted(photo))
        return shots
