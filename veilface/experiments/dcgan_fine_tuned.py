"""Experiment 5: codes drive a DCGAN fine-tuned on the study's training faces.

Its figures also show experiment 6.
"""

from collections.abc import Iterator

from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.outputs import Experiment, Output, matching, samples
from veilface.experiments.thesis.study import Study
from veilface.experiments.with_pca import PUBLISHED


def run(study: Study) -> Iterator[Output]:
    yield samples(study, "4.14", "tuned-dcgan", "Fine-tuned DCGAN")
    figures = {"right": "4.15", "left": "4.16"}
    beside: list[Method] = [study.default, study.thesis(pca=False)[0]]
    yield from matching(
        study.trials, study.thesis(), PUBLISHED, figures, "Fine-tuned DCGAN", beside
    )


EXPERIMENT = Experiment(5, "A fine-tuned DCGAN", ["4.14", "4.15", "4.16"], run)


if __name__ == "__main__":
    EXPERIMENT.main()
