"""From the images of one call to codes: a reference for each eye, or a probe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from veilface.errors import CaptureError, VeilfaceError
from veilface.fusion.code import join, unit
from veilface.fusion.decision import DecisionRule
from veilface.packs.pack import Encoded, ModelPack
from veilface.plumbing.images import ImageSource, name_of
from veilface.plumbing.quality import Quality

Samples = ImageSource | Sequence[ImageSource]

MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Accepted:
    """What an enrolment was made from.

    Attributes:
        face_quality: From 0 to 100; of the best sample, if there were several.
        iris_quality: The same, of the poorer eye if there were two.
        dropped: Why each poor sample was left out, with its name.
    """

    face_quality: int
    iris_quality: int
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reference:
    codes: dict[str, np.ndarray] = field(repr=False)  # by eye, as they are stored: not centred
    accepted: Accepted


@dataclass(frozen=True)
class Probe:
    code: np.ndarray = field(repr=False)  # as a reference is stored
    centred: np.ndarray = field(repr=False)  # as it is compared
    face_quality: int
    iris_quality: int
    rule: DecisionRule = field(repr=False)  # the pack's, for captures of this quality


@dataclass(frozen=True)
class Verdict:
    """One image, judged without matching it.

    Attributes:
        quality: Its score and parts. The score is 0 if the trait was not found at all.
        can_enroll: Whether enrolment would take it.
        can_probe: Whether verify and identify would take it.
    """

    quality: Quality
    can_enroll: bool
    can_probe: bool


@dataclass(frozen=True)
class Assessment:
    """A verdict on each image that was given. True only if enrolment would take them all."""

    face: Verdict | None
    iris: Verdict | None

    def __bool__(self) -> bool:
        return all(verdict.can_enroll for verdict in (self.face, self.iris) if verdict)


def _outsiders(halves: np.ndarray, threshold: np.ndarray) -> list[int]:
    """The smaller group, if the samples of one trait split into two that do not match."""
    spread = halves - halves.mean(axis=0)
    along_widest_axis = np.linalg.svd(spread, full_matrices=False)[0][:, 0]
    order = np.argsort(along_widest_axis)
    lowest, outsiders = threshold, list[int]()
    for cut in range(1, len(halves)):
        one, other = np.split(order, [cut])
        score = unit(halves[one].sum(axis=0)) @ unit(halves[other].sum(axis=0))
        if score < lowest:
            # Of two equal groups, the one with the first sample stays.
            smaller = min(one, other, key=lambda group: (len(group), 0 in group))
            lowest, outsiders = score, sorted(smaller.tolist())
    return outsiders


def _half(pack: ModelPack, trait: str, samples: Samples) -> Encoded:
    """One half of a code, from one sample of a trait or from several that agree."""
    if not isinstance(samples, list | tuple):
        return pack.encode(trait, cast(ImageSource, samples))
    if not 0 < len(samples) <= MOST_SAMPLES:
        raise VeilfaceError(f"Give 1 to {MOST_SAMPLES} {trait} images, not {len(samples)}.")
    names = [name_of(s, f"{trait} image {n}") for n, s in enumerate(samples, start=1)]
    encoded = [pack.encode(trait, s, name) for s, name in zip(samples, names, strict=True)]
    codes = np.stack([sample.code for sample in encoded])
    threshold = pack.rule.face_threshold() if trait == "face" else pack.rule.iris_threshold()
    if strays := _outsiders(pack.centring.half(trait, codes), threshold):
        cause = f"the {trait} samples disagree: this does not match the others"
        raise CaptureError(", ".join(names[number] for number in strays), cause)
    best = max(encoded, key=lambda sample: sample.quality.score)
    return Encoded(unit(codes.sum(axis=0)), best.quality)


def reference_of(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> Reference:
    """A code for each eye. `each` maps over the traits, in turn or side by side."""
    traits = ["face"] + ["iris"] * len(irises)
    face_half, *iris_halves = each(_half, [pack] * len(traits), traits, [face, *irises.values()])
    codes = {
        eye: join(face_half.code, half.code) for eye, half in zip(irises, iris_halves, strict=True)
    }
    iris_quality = min(half.quality.score for half in iris_halves)
    return Reference(codes, Accepted(face_half.quality.score, iris_quality))


def probe_of(pack: ModelPack, face: Samples, iris: Samples, each: Callable = map) -> Probe:
    face_half, iris_half = each(_half, [pack, pack], ["face", "iris"], [face, iris])
    code = join(face_half.code, iris_half.code)
    qualities = face_half.quality.score, iris_half.quality.score
    return Probe(code, pack.centring(code), *qualities, pack.rule)


def _verdict(pack: ModelPack, trait: str, source: ImageSource | None) -> Verdict | None:
    if source is None:
        return None
    try:
        return Verdict(pack.encode(trait, source).quality, True, True)
    except CaptureError as error:
        return Verdict(Quality(0, {}, error.cause), False, False)


def assess(pack: ModelPack, face: ImageSource | None, iris: ImageSource | None) -> Assessment:
    if face is None and iris is None:
        raise VeilfaceError("Give a face, an iris or both.")
    return Assessment(_verdict(pack, "face", face), _verdict(pack, "iris", iris))
