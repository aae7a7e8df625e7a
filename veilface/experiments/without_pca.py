"""Experiment 6: the first 50 of each 512 features drive the fine-tuned DCGAN."""

from collections.abc import Iterator

from veilface.experiments.thesis.outputs import Experiment, Output, PublishedByEye, matching
from veilface.experiments.thesis.study import Study

PUBLISHED: PublishedByEye = {"left": {1: 28.7, 10: 47.0}, "right": {1: 16.7, 10: 40.0}}


def run(study: Study) -> Iterator[Output]:
    yield from matching(study.trials, study.thesis(pca=False), PUBLISHED)


EXPERIMENT = Experiment(6, "Without PCA", [], run, table="4.2")


if __name__ == "__main__":
    EXPERIMENT.main()
