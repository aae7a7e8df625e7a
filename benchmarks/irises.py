"""The iris half when the probe is changed, and when an iris is pasted into another's eye."""

from functools import cache
from pathlib import Path

import numpy as np
from common import pack_and_subjects, show

from veilface.errors import CaptureError
from veilface.experiments.datasets import Subject
from veilface.experiments.evaluation import perturb
from veilface.experiments.evaluation.metrics import Comparisons, Tally
from veilface.experiments.evaluation.protocol import Probes, encode
from veilface.iris.segment import Segmentation, segment
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye

CHANGES: dict[str, perturb.Change] = {
    "tilt +10 degrees": perturb.tilt(10),
    "tilt -10 degrees": perturb.tilt(-10),
    "tilt +20 degrees": perturb.tilt(20),
    "tilt -20 degrees": perturb.tilt(-20),
    "upside down": perturb.quarter_turns(2),
    "sideways": perturb.quarter_turns(1),
    "25 degrees off axis, from the side": perturb.off_axis(25),
    "40 degrees off axis, from the side": perturb.off_axis(40),
    "40 degrees off axis, from above": perturb.off_axis(40, 90),
    "40 degrees off axis, diagonally": perturb.off_axis(40, 45),
    "scale 0.7": perturb.scale(0.7),
    "scale 1.5": perturb.scale(1.5),
    "gamma 0.6": perturb.gamma(0.6),
    "gamma 1.6": perturb.gamma(1.6),
    "blur 1.5 px, noise 5 levels": perturb.blur_and_noise(1.5, 5),
    "pupil 25% wider": perturb.dilate(1.25),
    "100 px iris anywhere in 640x480": perturb.reframe(100),
    "400 px iris anywhere in 640x480": perturb.reframe(400),
}


class Eyes:
    """The test people's eyes. The first image of each is the reference."""

    def __init__(self, pack: ModelPack, subjects: list[Subject]) -> None:
        self.pack = pack
        self.people = [subject.person for subject in subjects]
        self.probe_paths = [subject.irises[1:] for subject in subjects]
        self.segmented = cache(self._segmented)
        self.references = self.encode([subject.irises[:1] for subject in subjects], _as_it_is)

    def _segmented(self, path: Path) -> tuple[np.ndarray, Segmentation]:
        eye = load_eye(path).pixels
        if (found := segment(self.pack.networks["iris_segmenter"], eye)) is None:
            raise CaptureError(str(path), "no iris found")
        return eye, found

    def code(self, eye: np.ndarray) -> np.ndarray:
        return self.pack.centring.half("iris", self.pack.iris_code(eye))

    def encode(self, paths: list[list[Path]], change: perturb.Change) -> Probes:
        return encode(paths, lambda path: self.code(change(*self.segmented(path))), "Irises")

    def matched(self, change: perturb.Change) -> Tally:
        """The changed probes that pass the iris threshold. A refusal is a miss."""
        probes = self.encode(self.probe_paths, change)
        scores = probes.codes @ self.references.codes.T
        system = Comparisons(scores, probes.subjects, self.references.subjects)
        return system.accepted_at(float(self.pack.rule.iris_threshold()))


def _as_it_is(eye: np.ndarray, found: Segmentation) -> np.ndarray:
    return eye


def changes(eyes: Eyes) -> None:
    plain = eyes.matched(_as_it_is)
    changed = {name: eyes.matched(change) for name, change in CHANGES.items()}

    def losses(weights: np.ndarray) -> dict[str, float]:
        figures = {"matched": plain.rate(weights)}
        for name, tally in changed.items():
            figures[f"points lost: {name}"] = figures["matched"] - tally.rate(weights)
        return figures

    show(losses, eyes.people)


def pasting(eyes: Eyes) -> None:
    """Each subject's eye photos get the iris of the subject ten places on."""
    donors = np.roll(np.arange(len(eyes.people)), -10)
    donor_of = {}
    for own, donor in zip(eyes.probe_paths, donors, strict=True):
        donor_of |= dict(zip(own, eyes.probe_paths[donor], strict=True))

    def pasted_code(path: Path) -> np.ndarray:
        return eyes.code(perturb.paste_iris(*eyes.segmented(path), *eyes.segmented(donor_of[path])))

    pasted = encode(eyes.probe_paths, pasted_code, "Pasting")
    accepted = pasted.codes @ eyes.references.codes.T >= eyes.pack.rule.iris_threshold()
    tallies = {}
    for what, owners in [("eye photo", pasted.subjects), ("iris", donors[pasted.subjects])]:
        as_owner = accepted[np.arange(len(owners)), owners]
        tallies[f"pasted iris: accepted as the owner of the {what}"] = Tally.of(as_owner, owners)
    show(lambda weights: {name: own.rate(weights) for name, own in tallies.items()}, eyes.people)


if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    eyes = Eyes(ModelPack(folder), subjects)
    changes(eyes)
    pasting(eyes)
