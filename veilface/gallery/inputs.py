"""Checks what callers pass, and turns their images into codes."""

import os
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import cast

import numpy as np

from veilface.errors import CaptureError, UnknownSubjectError, VeilfaceError
from veilface.fusion.code import join, unit
from veilface.fusion.decision import outsiders
from veilface.manifest import normal_id
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import ImageSource, name_of

Location = str | os.PathLike[str]
Samples = ImageSource | Sequence[ImageSource]

UNSPECIFIED = "unspecified"  # the eye, when enrolment did not name it
MOST_SAMPLES = 1000
LONGEST_SUBJECT = 256


def subject_id(subject: str) -> str:
    name = normal_id(subject) if isinstance(subject, str) else ""
    if not 0 < len(name) <= LONGEST_SUBJECT or any(
        unicodedata.category(c) in ("Cc", "Cs") for c in name
    ):
        raise VeilfaceError(
            f"A subject id is text of 1 to {LONGEST_SUBJECT} characters, with no control codes."
        )
    return name


def eye_name(eye: str) -> str:
    if (name := str(eye).strip().lower()) not in ("left", "right"):
        raise VeilfaceError(f"An eye is 'left' or 'right', not {eye!r}.")
    return name


def by_eye(iris: Samples | Mapping[str, Samples], eye: str | None) -> dict[str, Samples]:
    if not isinstance(iris, Mapping):
        return {UNSPECIFIED if eye is None else eye_name(eye): iris}
    if eye is not None or not iris:
        raise VeilfaceError(
            "Give iris={'left': ..., 'right': ...} with at least one eye, and without eye=."
        )
    return {eye_name(side): samples for side, samples in iris.items()}


def eyes_to_try(subject: str, enrolled: Collection[str], eye: str | None) -> list[str]:
    if not (
        eyes := sorted(
            side for side in enrolled if eye is None or side in (eye_name(eye), UNSPECIFIED)
        )
    ):
        raise UnknownSubjectError(subject, eye and eye_name(eye))
    return eyes


def _mean_code(
    samples: Samples,
    trait: str,
    encode: Callable[[ImageSource, str], np.ndarray],
    threshold: np.ndarray,
) -> np.ndarray:
    """One half of a code, from one sample of a trait or from several that agree."""
    if not isinstance(samples, list | tuple):
        return encode(cast(ImageSource, samples), f"the {trait} image")
    if not 0 < len(samples) <= MOST_SAMPLES:
        raise VeilfaceError(f"Give 1 to {MOST_SAMPLES} {trait} images, not {len(samples)}.")
    names = [
        name_of(sample, f"{trait} image {number}") for number, sample in enumerate(samples, start=1)
    ]
    codes = np.stack(list(map(encode, samples, names)))
    if strays := outsiders(codes, threshold):
        cause = f"the {trait} samples disagree: this does not match the others"
        raise CaptureError(", ".join(names[number] for number in strays), cause)
    return unit(codes.sum(axis=0))


def codes_of(
    pack: ModelPack, face: Samples, irises: Mapping[str, Samples], each: Callable = map
) -> dict[str, np.ndarray]:
    """A code for each eye. `each` maps over the traits, in turn or side by side."""
    jobs = [(face, "face", pack.face_code, pack.rule.face_threshold())]
    jobs += [
        (samples, "iris", pack.iris_code, pack.rule.iris_threshold()) for samples in irises.values()
    ]
    face_code, *iris_codes = each(_mean_code, *zip(*jobs, strict=True))
    return {eye: join(face_code, code) for eye, code in zip(irises, iris_codes, strict=True)}
