"""The fitted tail of the fused non-mated scores on the test people, and its cost in misses."""

import numpy as np
from common import pack_and_subjects, show
from strangers import pairs_passing

from veilface.experiments.evaluation.decisions import false_rejects
from veilface.experiments.evaluation.evaluate import Trial
from veilface.fusion.decision import Scores, Thresholds
from veilface.plumbing.workers import LOCAL


def count_the_tail(trial: Trial, traits: Scores) -> None:
    everyone = np.arange(len(trial.subjects))
    face = traits.face[trial.faces.subjects[:, None] != everyone]
    iris = traits.iris[trial.irises.subjects[:, None] != everyone]
    face = face[~np.isnan(face)]
    iris = np.sort(iris[~np.isnan(iris)])
    pairs = len(face) * len(iris)
    print(f"Every non-mated face score with every non-mated iris score: {pairs:.1e} pairs")
    for rate, threshold in zip(trial.pack.rule.rates, trial.pack.rule.fused, strict=True):
        if 1e-9 <= rate <= 1e-3:
            counted = pairs_passing(face, iris, Thresholds(-1, -1, threshold)) / pairs
            print(f"set for {rate:.0e}: threshold {threshold:.3f}, counted {counted:.1e}")


def count_the_misses(trial: Trial, traits: Scores) -> None:
    misses = {}
    for size in (10**4, 10**6, 10**8):
        tally = false_rejects(trial.rule().thresholds(size), traits, trial.faces, trial.irises)
        misses[f"missed among {size:,} (extrapolated)"] = tally
    people = [subject.person for subject in trial.subjects]
    show(lambda weights: {name: tally.rate(weights) for name, tally in misses.items()}, people)


if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    trial = Trial.of(subjects, folder, LOCAL)
    traits = trial.trait_scores(trial.gallery.codes(trial.gallery.protector.read))
    count_the_tail(trial, traits)
    count_the_misses(trial, traits)
