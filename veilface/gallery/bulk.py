"""Enrols everyone in a manifest, carrying on past those who cannot be enrolled."""

from dataclasses import dataclass, field
from functools import partial

from veilface.errors import GalleryError, SubjectExistsError, UnknownSubjectError, VeilfaceError
from veilface.gallery.facade import Gallery
from veilface.gallery.inputs import UNSPECIFIED, eyes_to_try, subject_id
from veilface.gallery.results import decide
from veilface.gallery.stores.store import Codes, Enrolment, Store
from veilface.manifest import Manifest, Person, Problem, people
from veilface.packs.pack import ModelPack
from veilface.packs.samples import reference_of
from veilface.plumbing.workers import LOCAL, Workers

BATCH = 64  # subjects in one commit


@dataclass
class BulkResult:
    enrolled: list[str] = field(default_factory=list)
    already_enrolled: list[str] = field(default_factory=list)
    failed: list[Problem] = field(default_factory=list)


def _codes(pack: ModelPack, person: Person) -> Codes | str:
    """The codes, or the reason why there are none."""
    if not person.faces or not person.irises:
        return f"no {'iris' if person.faces else 'face'} sample is listed"
    if None in person.irises and len(person.irises) > 1:
        return "some iris samples say left or right and others do not"
    try:
        irises = {eye or UNSPECIFIED: paths for eye, paths in person.irises.items()}
        return reference_of(pack, person.faces, irises).codes
    except VeilfaceError as error:
        return str(error)


def _still_to_enroll(store: Store, subject: str, codes: Codes) -> Codes:
    """Leaves out what an earlier run enrolled. Someone else under the same id is an error, not a row to skip."""
    missing = {}
    for eye, code in codes.items():
        try:
            scores = store.scores(subject, code)
            tried = [
                scores[side]
                for side in eyes_to_try(subject, scores, None if eye == UNSPECIFIED else eye)
            ]
        except UnknownSubjectError:
            missing[eye] = code
            continue
        if not decide(store.pack.rule, tried):
            raise SubjectExistsError(
                f"{subject!r} is already enrolled, and these samples do not match. See --replace."
            )
    return missing


def _commit(store: Store, batch: list[Enrolment], result: BulkResult) -> None:
    try:
        store.enroll(batch)
        result.enrolled += [enrolment.subject for enrolment in batch]
    except GalleryError:  # such as a full disk, which would fail every later subject too
        raise
    except VeilfaceError as error:
        if len(batch) == 1:
            result.failed.append(Problem(batch[0].subject, str(error)))
        else:
            for enrolment in batch:
                _commit(store, [enrolment], result)


def enroll_all(
    gallery: Gallery, manifest: Manifest, replace: bool = False, workers: Workers = LOCAL
) -> BulkResult:
    """A subject with a bad row is left out whole, so that a second run enrols them with every sample."""
    store, result, batch = gallery._store, BulkResult(failed=list(manifest.problems)), []
    incomplete = {problem.subject for problem in manifest.problems}
    listed = people(sample for sample in manifest.samples if sample.subject not in incomplete)
    found = workers.map(partial(_codes, store.pack), list(listed.values()), "Enrolling")
    for subject, codes in zip(listed, found, strict=True):
        try:
            if isinstance(codes, str):
                raise VeilfaceError(codes)
            if codes := codes if replace else _still_to_enroll(store, subject_id(subject), codes):
                batch.append(Enrolment(subject_id(subject), codes, replace))
            else:
                result.already_enrolled.append(subject)
        except GalleryError:
            raise
        except VeilfaceError as error:
            result.failed.append(Problem(subject, str(error)))
        if len(batch) == BATCH:
            _commit(store, batch, result)
            batch = []
    if batch:
        _commit(store, batch, result)
    return result
