"""Checks what callers pass."""

import os
import unicodedata
from collections.abc import Collection, Mapping

from veilface.errors import UnknownSubjectError, VeilfaceError
from veilface.manifest import normal_id
from veilface.packs.samples import Samples

Location = str | os.PathLike[str]

UNSPECIFIED = "unspecified"  # the eye, when enrolment did not name it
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
