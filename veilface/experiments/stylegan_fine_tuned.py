"""Experiment 3: codes drive a StyleGAN fine-tuned on the study's training faces."""

from collections.abc import Iterator

from veilface.experiments.thesis.outputs import (
    Experiment,
    Output,
    PublishedByEye,
    matching,
    samples,
)
from veilface.experiments.thesis.study import Study

PUBLISHED: PublishedByEye = {"left": {1: 17.3, 10: 40.9}, "right": {1: 20.2, 10: 47.0}}


def run(study: Study) -> Iterator[Output]:
    yield samples(study, "4.8", "tuned-stylegan", "Fine-tuned StyleGAN")
    figures = {"right": "4.9", "left": "4.10"}
    yield from matching(
        study.trials,
        study.thesis("tuned-stylegan"),
        PUBLISHED,
        figures,
        "Fine-tuned StyleGAN",
        beside=[study.default],
    )


EXPERIMENT = Experiment(3, "A fine-tuned StyleGAN", ["4.8", "4.9", "4.10"], run, table="4.2")


if __name__ == "__main__":
    EXPERIMENT.main()
