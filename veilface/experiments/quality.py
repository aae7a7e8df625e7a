"""Experiment 11: the BRISQUE score of generated faces, beside real faces of the same size."""

from collections.abc import Iterator

import numpy as np

from veilface.experiments.reporting import plots
from veilface.experiments.thesis.brisque import Brisque
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, shown
from veilface.experiments.thesis.study import Study

PICTURES = 400


def _pictures(study: Study) -> dict[str, list[np.ndarray | None]]:
    """What each method draws for a sample of the probes, and those probes' real faces."""
    probes = [pair for trial in study.trials for pair in trial.probes]
    order = np.random.default_rng(study.seed).permutation(len(probes))
    pairs = [probes[number] for number in order[:PICTURES]]
    pictures = {}
    sizes = set()
    for method in study.illustrated():
        drawn = [shown(picture) for picture in method.pictures(pairs)]
        pictures[method.name] = drawn
        sizes |= {len(picture) for picture in drawn if picture is not None}
    photos = list(dict.fromkeys(face for face, _ in pairs))
    for size in sorted(sizes):
        pictures[f"real faces, {size} pixels"] = study.portraits(photos, size)
    return pictures


def run(study: Study) -> Iterator[Output]:
    brisque = Brisque(study.options.brisque_svm, study.cache)
    scores = {name: brisque.scores(pictures) for name, pictures in _pictures(study).items()}
    for name, own in scores.items():
        low, median, high = np.quantile(own, [0.05, 0.5, 0.95])
        summary = f"median {median:.0f}; nine in ten from {low:.0f} to {high:.0f}"
        yield Fact(f"BRISQUE: {name}", summary, "5 to 45" if name.startswith("thesis") else "")
    figure = plots.histogram(scores, "BRISQUE (lower is better)", "Picture quality")
    yield Plot("4.23", "BRISQUE scores.", figure)


EXPERIMENT = Experiment(11, "The quality of the generated faces", ["4.23"], run)


if __name__ == "__main__":
    EXPERIMENT.main()
