"""From the images of one call, which may show both eyes, to references or to probes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from veilface.errors import CaptureError
from veilface.fusion.decision import compare
from veilface.gallery.stores.references import Details, References, now
from veilface.packs.pack import ModelPack
from veilface.packs.samples import Accepted, Probe, Samples, probe_of, reference_of
from veilface.plumbing.images import name_of

SAME_IMAGE = 0.9  # an iris score that copies of one image pass, and two eyes do not come near


@dataclass(frozen=True)
class Captured:
    """What an enrolment or an update brings."""

    references: References
    accepted: Accepted


class _Keeping:
    """Maps as `each` does, and keeps what it made: the face's half, and then each iris's."""

    def __init__(self, each: Callable) -> None:
        self._each = each
        self.halves: list[Any] = []

    def __call__(self, task: Callable, traits: Iterable[str], samples: Iterable[Samples]) -> list:
        self.halves = list(self._each(task, traits, samples))
        return self.halves

    def with_same_face(
        self, task: Callable, traits: Iterable[str], samples: Iterable[Samples]
    ) -> list:
        """For the second eye. The face is not read again, since it may be an open file."""
        _, iris = samples
        return [self.halves[0], task("iris", iris)]


def _listed(samples: Samples) -> list:
    return list(samples) if isinstance(samples, list | tuple) else [samples]


def _check_two_eyes(pack: ModelPack, irises: Mapping[str, Samples], codes: np.ndarray) -> None:
    left, right = pack.centring(codes)
    if compare(left, right, pack.shape).iris >= SAME_IMAGE:
        names = [name_of(_listed(own)[0], f"the {eye} iris image") for eye, own in irises.items()]
        raise CaptureError(", ".join(names), "one eye was given as both the left and the right")


def captured(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> Captured:
    """`each` maps over the traits, in turn or side by side."""
    keeping = _Keeping(each)
    reference = reference_of(pack, face, irises, keeping)
    if len(irises) == 2:
        _check_two_eyes(pack, irises, np.array(list(reference.codes.values())))
    face_half, *iris_halves = keeping.halves
    details = {
        eye: Details(
            face_samples=len(_listed(face)) - len(face_half.dropped),
            iris_samples=len(_listed(irises[eye])) - len(half.dropped),
            face_quality=face_half.quality,
            iris_quality=half.quality,
            enrolled=now(),
        )
        for eye, half in zip(irises, iris_halves, strict=True)
    }
    return Captured(References(reference.codes, details=details), reference.accepted)


def probes_of(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> list[Probe]:
    """One for each eye, all with the same face."""
    first, *others = irises.values()
    keeping = _Keeping(each)
    probes = [probe_of(pack, face, first, keeping)]
    probes += [probe_of(pack, face, other, keeping.with_same_face) for other in others]
    if others:
        _check_two_eyes(pack, irises, np.array([probe.code for probe in probes]))
    return probes
