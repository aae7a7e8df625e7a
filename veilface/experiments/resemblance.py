"""Experiment 8: does a person's photo match the face generated from it?

Chance is a TMR equal to the FMR.
"""

from collections.abc import Iterator

from veilface.experiments.reporting import plots
from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.outputs import (
    Experiment,
    Measured,
    Output,
    Plot,
    PublishedByEye,
    roc,
    with_scores,
)
from veilface.experiments.thesis.study import Study

PUBLISHED: PublishedByEye = {"left": {1: 0.4, 10: 9.0}, "right": {1: 0.7, 10: 9.0}}
FIGURES = {"left": "4.18", "right": "4.19"}
SHOWN = 8


def _examples(study: Study) -> Plot:
    pairs = study.trials[0].references[:SHOWN]
    photos = [face for face, _ in pairs]
    sheet = {"photo": [("", portrait) for portrait in study.portraits(photos)]}
    for method in study.illustrated():
        pictures = method.pictures(pairs)
        scores = study.matcher.scores(pictures, photos).diagonal()
        sheet[method.name] = with_scores(pictures, scores)
    caption = "Photos, and the faces generated from them, each with its score against the photo."
    return Plot("4.17", caption, plots.pictures(sheet, "Photo against generated face"))


def run(study: Study) -> Iterator[Output]:
    methods: list[Method] = [*study.thesis(), study.default]
    for trial in study.trials:
        data = f"{trial.eye} iris"
        photos = [face for face, _ in trial.references]
        rows = []
        for method in methods:
            adapted = method.adapt(trial)
            scores = study.matcher.scores(method.pictures(adapted.probes), photos)
            published = None if method is study.default else PUBLISHED[trial.eye]
            rows.append(Measured.of(data, method.name, scores, adapted.owners, published))
        yield from rows
        yield roc(FIGURES[trial.eye], f"Photo against generated face, {data}", rows)
    yield _examples(study)


EXPERIMENT = Experiment(
    8, "Does the photo match its generated face?", ["4.17", "4.18", "4.19"], run, table="4.2"
)


if __name__ == "__main__":
    EXPERIMENT.main()
