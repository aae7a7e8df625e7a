"""The face half on other photos: ORL's tight grey crops, and the test photos turned on end."""

from pathlib import Path

import numpy as np
from common import DATA, pack_and_subjects, show
from strangers import Captures

from veilface.experiments.evaluation.metrics import Comparisons
from veilface.manifest import images_in
from veilface.packs.pack import ModelPack
from veilface.plumbing.quality import LEAST_TO_ENROL, LEAST_TO_PROBE


def system(references: Captures, probes: Captures) -> Comparisons:
    """Each subject has as many probes. A refusal is a miss."""
    subjects = np.arange(len(references.stored))
    scores = probes.centred() @ references.centred().T
    scores[probes.qualities < LEAST_TO_PROBE] = np.nan
    scores[:, references.qualities < LEAST_TO_ENROL] = np.nan
    return Comparisons(scores, subjects.repeat(len(scores) // len(subjects)), subjects)


def orl(pack: ModelPack) -> None:
    people = [images_in(folder) for folder in sorted((DATA / "orl").glob("s*/"))]
    references = Captures.of(pack, "face", [own[0] for own in people])
    probes = Captures.of(pack, "face", [path for own in people for path in own[1:]])
    qualities = np.r_[references.qualities, probes.qualities]
    print(f"ORL: {np.sum(qualities < LEAST_TO_ENROL)} of {len(qualities)} too poor to enrol")
    scored = system(references, probes)
    show(lambda weights: {"ORL: TMR at FMR 1%": scored.curve(weights).tmr_at(0.01)}, people)


def quarter_turns(pack: ModelPack, photos: list[list[Path]]) -> None:
    references = Captures.of(pack, "face", [own[0] for own in photos])
    paths = [path for own in photos for path in own[1:3]]

    def matched(turns: int) -> Comparisons:
        probes = Captures.of(pack, "face", paths, lambda photo: np.rot90(photo, turns))
        return system(references, probes)

    threshold = float(pack.rule.face_threshold())
    upright, *turned = (matched(turns).accepted_at(threshold) for turns in range(4))

    def losses(weights: np.ndarray) -> dict[str, float]:
        return {
            f"points lost: turned by {90 * turns}": upright.rate(weights) - tally.rate(weights)
            for turns, tally in enumerate(turned, start=1)
        }

    show(losses, range(len(photos)))


if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    orl(ModelPack(folder))
    quarter_turns(ModelPack(folder), [subject.faces for subject in subjects])
