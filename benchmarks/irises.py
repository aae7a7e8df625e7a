"""The iris half when the probe is changed, and when one person's iris is pasted into another's eye."""

from functools import cache
from pathlib import Path

import numpy as np
from common import pack_and_subjects, show

from veilface.errors import CaptureError
from veilface.experiments.evaluation import perturb
from veilface.experiments.evaluation.metrics import Comparisons, Tally
from veilface.experiments.evaluation.protocol import Probes, encode
from veilface.iris.segment import Segmentation, segment
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye

CHANGES: dict[str, perturb.Change] = {
    "tilt +10 degrees": perturb.tilt(10),
    "tilt -10 degrees": perturb.tilt(-10),
    "scale 0.7": perturb.scale(0.7),
    "scale 1.5": perturb.scale(1.5),
    "gamma 0.6": perturb.gamma(0.6),
    "gamma 1.6": perturb.gamma(1.6),
    "blur 1.5 px, noise 5 levels": perturb.blur_and_noise(1.5, 5),
    "pupil 25% wider": perturb.dilate(1.25),
    "100 px iris anywhere in 640x480": perturb.reframe(100),
    "400 px iris anywhere in 640x480": perturb.reframe(400),
}


def main() -> None:
    folder, subjects = pack_and_subjects(__doc__)
    pack, people = ModelPack(folder), [subject.person for subject in subjects]
    probe_paths = [subject.irises[1:] for subject in subjects]

    @cache
    def segmented(path: Path) -> tuple[np.ndarray, Segmentation]:
        eye = load_eye(path).pixels
        if (found := segment(pack.networks["iris_segmenter"], eye)) is None:
            raise CaptureError(str(path), "no iris found")
        return eye, found

    def changed(change: perturb.Change, paths: list[list[Path]]) -> Probes:
        return encode(paths, lambda path: pack.iris_code(change(*segmented(path))), "Irises")

    references = changed(lambda eye, found: eye, [subject.irises[:1] for subject in subjects])

    def system(probes: Probes) -> Comparisons:
        return Comparisons(probes.codes @ references.codes.T, probes.subjects, references.subjects)

    plain = system(changed(lambda eye, found: eye, probe_paths))
    others = {name: system(changed(change, probe_paths)) for name, change in CHANGES.items()}

    def losses(weights: np.ndarray) -> dict[str, float]:
        tmr = plain.curve(weights).tmr_at(0.001)
        lost = {
            f"points lost: {name}": tmr - other.curve(weights).tmr_at(0.001)
            for name, other in others.items()
        }
        return {"TMR at FMR 0.1%": tmr, **lost}

    show(losses, people)

    # Each subject's eye photos get the iris of the subject ten places on.
    donors = np.roll(np.arange(len(subjects)), -10)
    donor_of = {
        path: probe_paths[donors[n]][k]
        for n, own in enumerate(probe_paths)
        for k, path in enumerate(own)
    }

    def pasted_code(path: Path) -> np.ndarray:
        return pack.iris_code(perturb.paste_iris(*segmented(path), *segmented(donor_of[path])))

    pasted = encode(probe_paths, pasted_code, "Pasting")
    accepted = pasted.codes @ references.codes.T >= pack.rule.iris_threshold()
    tallies = {
        f"pasted iris: accepted as the owner of the {what}": Tally.of(
            accepted[np.arange(len(owners)), owners], owners
        )
        for what, owners in [("eye photo", pasted.subjects), ("iris", donors[pasted.subjects])]
    }
    show(lambda weights: {name: tally.rate(weights) for name, tally in tallies.items()}, people)


if __name__ == "__main__":
    main()
