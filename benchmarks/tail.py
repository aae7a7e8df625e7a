"""The fitted tail of the fused non-mated scores, checked on the test people, and what its thresholds cost in misses."""

import numpy as np
from common import pack_and_subjects, show

from veilface.experiments.evaluation.metrics import Tally
from veilface.experiments.evaluation.protocol import encode, enrol, pairs, trait_scores
from veilface.fusion.decision import Scores
from veilface.packs.pack import ModelPack

if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    pack = ModelPack(folder)
    enrolment = enrol(subjects, folder)
    people = [subject.person for subject in subjects]
    faces = encode([subject.faces[1:] for subject in subjects], pack.face_code, "Faces")
    irises = encode([subject.irises[1:] for subject in subjects], pack.iris_code, "Irises")
    traits = trait_scores(faces, irises, enrolment.codes(enrolment.protector.read))
    everyone = np.arange(len(subjects))
    face = traits.face[faces.subjects[:, None] != everyone]
    iris = traits.iris[irises.subjects[:, None] != everyone]
    face, iris = face[~np.isnan(face)], np.sort(iris[~np.isnan(iris)])
    print(
        f"Every non-mated face score with every non-mated iris score: {len(face) * len(iris):.1e} virtual pairs"
    )
    for rate, threshold in zip(pack.rule.rates, pack.rule.fused, strict=True):
        if 1e-9 <= rate <= 1e-3:
            counted = np.mean(len(iris) - np.searchsorted(iris, 2 * threshold - face)) / len(iris)
            print(f"set for {rate:.0e}: threshold {threshold:.3f}, counted {counted:.1e}")

    face_of, iris_of = pairs(faces, irises)
    owners = faces.subjects[face_of]
    mated = Scores(traits.face[face_of, owners], traits.iris[iris_of, owners])
    misses = {
        f"missed among {size:,} (extrapolated)": Tally.of(
            ~pack.rule.accepts(mated, searched=size), owners
        )
        for size in (10**4, 10**6, 10**8)
    }
    show(lambda weights: {name: tally.rate(weights) for name, tally in misses.items()}, people)
