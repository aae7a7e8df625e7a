"""Experiment 4: codes drive a DCGAN pre-trained on generic faces."""

from collections.abc import Iterator

from veilface.experiments.thesis.outputs import (
    Experiment,
    Output,
    PublishedByEye,
    matching,
    samples,
)
from veilface.experiments.thesis.study import Study

PUBLISHED: PublishedByEye = {"left": {1: 48.5, 10: 73.8}, "right": {1: 53.7, 10: 76.0}}


def run(study: Study) -> Iterator[Output]:
    yield samples(study, "4.11", "dcgan", "Pre-trained DCGAN")
    figures = {"right": "4.12", "left": "4.13"}
    yield from matching(
        study.trials,
        study.thesis("dcgan"),
        PUBLISHED,
        figures,
        "Pre-trained DCGAN",
        beside=[study.default],
    )


EXPERIMENT = Experiment(4, "A pre-trained DCGAN", ["4.11", "4.12", "4.13"], run, table="4.2")


if __name__ == "__main__":
    EXPERIMENT.main()
