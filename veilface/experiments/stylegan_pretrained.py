"""Experiment 2: codes drive a pre-trained StyleGAN. As in the thesis, nothing is matched."""

from collections.abc import Iterator

from veilface.experiments.thesis.outputs import Experiment, Output, samples
from veilface.experiments.thesis.study import Study


def run(study: Study) -> Iterator[Output]:
    yield samples(study, "4.7", "stylegan", "Pre-trained StyleGAN")


EXPERIMENT = Experiment(
    2, "A pre-trained StyleGAN", ["4.7"], run, "the pictures were not faces, and were not matched."
)


if __name__ == "__main__":
    EXPERIMENT.main()
