"""Experiment 11: the BRISQUE score of generated faces, beside that of real faces of the same size."""

from collections.abc import Iterator

import numpy as np

from veilface.experiments.reporting import plots
from veilface.experiments.thesis.brisque import Brisque
from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, shown
from veilface.experiments.thesis.study import Study

PICTURES = 400


def run(study: Study) -> Iterator[Output]:
    brisque = Brisque(study.options.brisque_svm, study.cache)
    pairs = [p for trial in study.trials for p in trial.probes]
    pairs = [pairs[n] for n in np.random.default_rng(study.seed).permutation(len(pairs))[:PICTURES]]
    methods = list[Method]([*study.thesis()[:2], study.default])
    pictures = {method.name: list(map(shown, method.pictures(pairs))) for method in methods}
    for size in sorted(
        {len(picture) for own in pictures.values() for picture in own if picture is not None}
    ):
        pictures[f"real faces, {size} pixels"] = study.portraits(
            list(dict.fromkeys(face for face, _ in pairs)), size
        )
    scores = {name: brisque.scores(own) for name, own in pictures.items()}
    for name, own in scores.items():
        summary = "median {:.0f}; nine in ten from {:.0f} to {:.0f}".format(
            *np.quantile(own, [0.5, 0.05, 0.95])
        )
        yield Fact(f"BRISQUE: {name}", summary, "5 to 45" if name.startswith("thesis") else "")
    yield Plot(
        "4.23",
        "BRISQUE scores.",
        plots.histogram(scores, "BRISQUE (lower is better)", "Picture quality"),
    )


EXPERIMENT = Experiment(11, "The quality of the generated faces", ["4.23"], run)


if __name__ == "__main__":
    EXPERIMENT.main()
