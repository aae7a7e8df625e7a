"""What `update` does to false rejects and false matches, and whom the duplicate rule pairs.

Each subject is enrolled by their first usable face and eye. The next two pairs are updates, or the
same person coming back under another id. The images after those are probes.
"""

from contextlib import suppress

import numpy as np
from common import pack_and_subjects, row

from veilface.errors import CaptureError, MismatchError
from veilface.experiments.datasets import Subject
from veilface.fusion.code import join
from veilface.fusion.decision import compare
from veilface.gallery import duplicates
from veilface.gallery.stores.references import Details, References
from veilface.gallery.stores.state import Judge, learn
from veilface.gallery.stores.store import Census, probe_from
from veilface.gallery.updating import updated
from veilface.packs.pack import ModelPack
from veilface.plumbing.quality import LEAST_TO_ENROL
from veilface.plumbing.workers import LOCAL

UPDATES = 2


def visits_of(pack: ModelPack, subject: Subject) -> list[References]:
    """A face with an eye for each visit, of the images that enrolment would take."""
    faces, irises = [], []
    for trait, paths, halves in (("face", subject.faces, faces), ("iris", subject.irises, irises)):
        for path in paths:
            with suppress(CaptureError):
                halves.append(pack.encode(trait, path, LEAST_TO_ENROL))
    visits = []
    for face, iris in zip(faces, irises, strict=False):
        details = Details(1, 1, face.quality.score, iris.quality.score)
        visits.append(References({"left": join(face.code, iris.code)}, details={"left": details}))
    return visits


def share(count: int, total: int) -> str:
    return f"{count / total:.2%} ({count} of {total})"


def centred(pack: ModelPack, records: list[References]) -> np.ndarray:
    return pack.centring(np.array([record.codes["left"] for record in records]))


def errors(name: str, judge: Judge, records: list[References], people: list[list]) -> None:
    references = centred(judge.pack, records)
    rejected, wrong_irises = [], []
    for number, visits in enumerate(people):
        for visit in visits[1 + UPDATES :]:
            probe = probe_from(judge.pack, visit.codes["left"], visit.details["left"])
            rule = judge.rule_for(probe)
            scores = compare(probe.centred, references, judge.pack.shape)
            rejected.append(not rule.accepts(scores)[number])
            wrong_irises += np.delete(scores.iris >= rule.iris_threshold(), number).tolist()
    row(f"False rejects, {name}", share(sum(rejected), len(rejected)))
    row(f"A stranger's iris passes, {name}", share(sum(wrong_irises), len(wrong_irises)))


def updating(judge: Judge, people: list[list[References]]) -> None:
    records = [visits[0] for visits in people]
    errors("as enrolled", judge, records, people)
    refused = 0
    for number, visits in enumerate(people):
        for visit in visits[1 : 1 + UPDATES]:
            try:
                records[number] = updated("", visit, records[number], judge)
            except MismatchError:
                refused += 1
    errors(f"after {UPDATES} updates", judge, records, people)
    row("Updates refused", share(refused, UPDATES * len(people)))


def repeats(judge: Judge, people: list[list[References]]) -> None:
    def pairs_with(*visit_numbers: int) -> list[list[str]]:
        """The two people of each pair that is found, when these visits are all enrolled."""
        visits = [own[visit] for own in people for visit in visit_numbers]
        ids = [f"{person} {visit}" for person in range(len(people)) for visit in visit_numbers]
        found = duplicates.find(Census(ids, centred(judge.pack, visits), judge))
        return [[name.split()[0] for name in pair.subjects] for pair in found.pairs]

    found = [pair for visit in range(1, 1 + UPDATES) for pair in pairs_with(0, visit)]
    caught = sum(one == other for one, other in found)
    row("Repeats found", share(caught, UPDATES * len(people)))
    paired = {person for pair in pairs_with(0) for person in pair}
    row("People enrolled once who are paired", share(len(paired), len(people)))


def main() -> None:
    folder, subjects = pack_and_subjects(__doc__)
    pack = ModelPack(folder)
    everyone = LOCAL.map(lambda subject: visits_of(pack, subject), subjects, "Reading")
    people = [visits for visits in everyone if len(visits) > 1 + UPDATES]
    row("Subjects with enough images that enrolment would take", share(len(people), len(subjects)))
    judge = Judge(pack, learn(pack, centred(pack, [visits[0] for visits in people])))
    updating(judge, people)
    repeats(judge, people)


if __name__ == "__main__":
    main()
