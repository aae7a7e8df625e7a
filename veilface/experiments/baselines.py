"""Experiment 1: the face alone and the iris alone, under ordinary matchers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from veilface.errors import UnavailableError
from veilface.experiments.datasets import by_trait
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.thesis.outputs import Experiment, Fact, Measured, Output, Skipped, roc
from veilface.experiments.thesis.study import Study

# Each figure's set and trait, and the thesis's TMR for WVU (first) and for BioCOP and CASIA (second).
FIGURES = {
    "4.1": ("first", "face", {0.1: 99.9, 1: 100}),
    "4.2": ("second", "face", {0.1: 99.6, 1: 99.6}),
    "4.3": ("first", "left", {0.1: 99.5, 1: 99.5}),
    "4.4": ("first", "right", {0.1: 98.3, 1: 98.4}),
    "4.5": ("second", "left", {0.1: 99.8, 1: 99.8}),
    "4.6": ("second", "right", {0.1: 99.9, 1: 100}),
}


def _ordinary(
    study: Study, trait: str, probes: list[Path], references: list[Path], owners: np.ndarray
) -> tuple[str, np.ndarray]:
    options = study.options
    if trait == "face":
        return study.matcher.description, study.matcher.scores(probes, references)
    if options.iris_matcher == "external":
        return study.external.description, study.external.scores(probes, references)
    matcher = IrisCodeMatcher(
        options.open_iris, study.pack, study.cache, options.open_iris_segmenter
    )
    return matcher.description, matcher.scores(probes, references, owners)


def run(study: Study) -> Iterator[Output]:
    first = {trial.eye: [subject.irises for subject in trial.subjects] for trial in study.trials}
    first["face"] = list({subject.name: subject.faces for subject in study.data.subjects}.values())
    sets = {"first": first, "second": by_trait(study.second)}
    for number, (which, trait, published) in FIGURES.items():
        kind, data = (
            ("face", f"{which} set, face")
            if trait == "face"
            else ("iris", f"{which} set, {trait} iris")
        )
        if not (people := sets[which].get(trait)):
            how = (
                " Give one with --second, --second-faces or --second-irises."
                if which == "second"
                else ""
            )
            yield Skipped(f"Figure {number}", f"It needs such images: {data}.{how}")
            continue
        references = [own[0] for own in people]
        probes = [path for own in people for path in own[1:]]
        owners = np.repeat(np.arange(len(people)), [len(own) - 1 for own in people])
        try:
            description, scores = _ordinary(study, trait, probes, references, owners)
        except UnavailableError as error:
            yield Skipped(f"Figure {number}", str(error))
            continue
        ours = study.default.half_codes(kind, probes) @ study.default.half_codes(kind, references).T
        rows = [
            Measured.of(data, f"ordinary {kind} matcher", scores, owners, published),
            Measured.of(data, f"veilface's {kind} half", ours, owners),
        ]
        yield from rows
        yield Fact(
            f"Ordinary matcher: {data}", description, "Rank One" if trait == "face" else "VeriEye"
        )
        yield roc(number, data.capitalize(), rows)


EXPERIMENT = Experiment(1, "Face alone and iris alone", list(FIGURES), run, table="4.1")


if __name__ == "__main__":
    EXPERIMENT.main()
