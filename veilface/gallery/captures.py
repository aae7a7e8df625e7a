"""From the images of one call, which may show both eyes, to references or to probes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from veilface.errors import CaptureError
from veilface.fusion.decision import compare
from veilface.gallery.stores.references import Details, References, now
from veilface.packs import samples
from veilface.packs.pack import ModelPack
from veilface.packs.samples import Accepted, Probe, Samples, reference_of
from veilface.plumbing.images import name_of

SAME_IMAGE = 0.9  # an iris score that copies of one image pass, and two eyes do not come near


@dataclass(frozen=True)
class Captured:
    """What an enrolment or an update brings."""

    references: References
    accepted: Accepted


def _listed(given: Samples) -> list:
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_two_eyes(pack: ModelPack, irises: Mapping[str, Samples], codes: np.ndarray) -> None:
    left, right = pack.centring(codes)
    if compare(left, right, pack.shape).iris >= SAME_IMAGE:
        names = [name_of(_listed(own)[0], f"the {eye} iris image") for eye, own in irises.items()]
        raise CaptureError(", ".join(names), "one eye was given as both the left and the right")


def captured(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> Captured:
    """`each` maps over the traits, in turn or side by side."""
    reference = reference_of(pack, face, irises, each)
    if len(irises) == 2:
        _check_two_eyes(pack, irises, np.array(list(reference.codes.values())))
    details = {
        eye: Details(
            face_samples=reference.face.samples,
            iris_samples=iris.samples,
            face_quality=reference.face.quality,
            iris_quality=iris.quality,
            enrolled=now(),
        )
        for eye, iris in reference.irises.items()
    }
    return Captured(References(reference.codes, details=details), reference.accepted)


def probes_of(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> list[Probe]:
    """One for each eye, all with the same face."""
    probes = samples.probes_of(pack, face, irises.values(), each)
    if len(probes) == 2:
        _check_two_eyes(pack, irises, np.array([probe.code for probe in probes]))
    return probes
