"""Experiment 7, the thesis's main result: PCA cuts each 512 features to 50 for the DCGAN."""

from collections.abc import Iterator

from veilface.experiments.thesis.outputs import Experiment, Output, PublishedByEye, matching
from veilface.experiments.thesis.study import Study

PUBLISHED: PublishedByEye = {"left": {1: 55.6, 10: 80.4}, "right": {1: 59.1, 10: 82.6}}


def run(study: Study) -> Iterator[Output]:
    yield from matching(study.trials, study.thesis(), PUBLISHED, beside=[study.default])


EXPERIMENT = Experiment(7, "With PCA", [], run, table="4.2")


if __name__ == "__main__":
    EXPERIMENT.main()
