"""Enrols everyone in a manifest, carrying on past those who cannot be enrolled."""

from dataclasses import dataclass, field

from veilface.errors import GalleryError, SubjectExistsError, UnknownSubjectError, VeilfaceError
from veilface.gallery.api import Gallery
from veilface.manifest import Manifest, Person, Problem, people
from veilface.progress import track


@dataclass
class BulkResult:
    enrolled: list[str] = field(default_factory=list)
    already_enrolled: list[str] = field(default_factory=list)
    failed: list[Problem] = field(default_factory=list)


def _is_enrolled(gallery: Gallery, subject: str, person: Person, eye: str | None) -> bool:
    """By an earlier run. Someone else under the same id is an error, not a row to skip."""
    try:
        gallery.surrogate(subject, eye=eye)
    except UnknownSubjectError:
        return False
    if not gallery.verify(subject, face=person.faces, iris=person.irises[eye], eye=eye):
        raise SubjectExistsError(f"{subject!r} is already enrolled, and these samples do not match. See --replace.")
    return True


def _enroll(gallery: Gallery, subject: str, person: Person, replace: bool) -> bool:
    """False if there was nothing left to do."""
    if not person.faces or not person.irises:
        raise VeilfaceError(f"no {'iris' if person.faces else 'face'} sample is listed")
    if None in person.irises and len(person.irises) > 1:
        raise VeilfaceError("some iris samples say left or right and others do not")
    eyes = [eye for eye in person.irises if replace or not _is_enrolled(gallery, subject, person, eye)]
    if eyes:
        named = {eye: person.irises[eye] for eye in eyes if eye}
        gallery.enroll(subject, face=person.faces, iris=named or person.irises[None], replace=replace)
    return bool(eyes)


def enroll_all(gallery: Gallery, manifest: Manifest, replace: bool = False) -> BulkResult:
    """A subject with a bad row is left out whole, so that a second run enrols them with every sample."""
    result = BulkResult(failed=list(manifest.problems))
    incomplete = {problem.subject for problem in manifest.problems}
    for subject, person in track(people(manifest.samples).items(), "Enrolling"):
        if subject in incomplete:
            continue
        try:
            done = result.enrolled if _enroll(gallery, subject, person, replace) else result.already_enrolled
            done.append(subject)
        except GalleryError:  # such as a full disk, which would fail every later subject too
            raise
        except VeilfaceError as error:
            result.failed.append(Problem(subject, str(error)))
    return result
