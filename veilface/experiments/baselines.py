"""Experiment 1: the face alone and the iris alone, under ordinary matchers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from veilface.errors import UnavailableError
from veilface.experiments.datasets import by_trait
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.thesis.outputs import (
    Experiment,
    Fact,
    Measured,
    Output,
    Published,
    Skipped,
    roc,
)
from veilface.experiments.thesis.study import Study

# Each figure's set and trait, and the thesis's TMR. Its first set was WVU, and its second was
# BioCOP with CASIA.
FIGURES: dict[str, tuple[str, str, Published]] = {
    "4.1": ("first", "face", {0.1: 99.9, 1: 100}),
    "4.2": ("second", "face", {0.1: 99.6, 1: 99.6}),
    "4.3": ("first", "left", {0.1: 99.5, 1: 99.5}),
    "4.4": ("first", "right", {0.1: 98.3, 1: 98.4}),
    "4.5": ("second", "left", {0.1: 99.8, 1: 99.8}),
    "4.6": ("second", "right", {0.1: 99.9, 1: 100}),
}
THESIS_MATCHERS = {"face": "Rank One", "iris": "VeriEye"}


def _ordinary(
    study: Study, trait: str, probes: list[Path], references: list[Path], owners: np.ndarray
) -> tuple[str, np.ndarray]:
    """The ordinary matcher's description, and its scores."""
    options = study.options
    if trait == "face":
        return study.matcher.description, study.matcher.scores(probes, references)
    if options.iris_matcher == "external":
        return study.external.description, study.external.scores(probes, references)
    matcher = IrisCodeMatcher(
        options.open_iris, study.pack, study.cache, options.open_iris_segmenter
    )
    return matcher.description, matcher.scores(probes, references, owners)


def _figure(study: Study, number: str, people: list[list[Path]] | None) -> Iterator[Output]:
    """`people` has each person's images. The first is the reference, and the others are probes."""
    which, trait, published = FIGURES[number]
    kind = "face" if trait == "face" else "iris"
    data = f"{which} set, face" if trait == "face" else f"{which} set, {trait} iris"
    if not people:
        why = f"It needs such images: {data}."
        if which == "second":
            why += " Give one with --second, --second-faces or --second-irises."
        yield Skipped(f"Figure {number}", why)
        return

    references = [images[0] for images in people]
    probes = [path for images in people for path in images[1:]]
    owners = np.repeat(np.arange(len(people)), [len(images) - 1 for images in people])
    try:
        description, ordinary = _ordinary(study, kind, probes, references, owners)
    except UnavailableError as error:
        yield Skipped(f"Figure {number}", str(error))
        return
    ours = study.default.half_codes(kind, probes) @ study.default.half_codes(kind, references).T
    rows = [
        Measured.of(data, f"ordinary {kind} matcher", ordinary, owners, published),
        Measured.of(data, f"veilface's {kind} half", ours, owners),
    ]
    yield from rows
    yield Fact(f"Ordinary matcher: {data}", description, THESIS_MATCHERS[kind])
    yield roc(number, data.capitalize(), rows)


def run(study: Study) -> Iterator[Output]:
    first = {trial.eye: [subject.irises for subject in trial.subjects] for trial in study.trials}
    faces_by_name = {subject.name: subject.faces for subject in study.data.subjects}
    first["face"] = list(faces_by_name.values())
    sets = {"first": first, "second": by_trait(study.second)}
    for number, (which, trait, _) in FIGURES.items():
        yield from _figure(study, number, sets[which].get(trait))


EXPERIMENT = Experiment(1, "Face alone and iris alone", list(FIGURES), run, table="4.1")


if __name__ == "__main__":
    EXPERIMENT.main()
