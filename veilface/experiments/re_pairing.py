"""Experiment 10: faces are re-paired with other subjects' irises.

As published, that makes new subjects and measures them again, so it cannot say whether a wrong
iris is refused. Swapping one trait at probe time can.
"""

from collections.abc import Iterator

import numpy as np

from veilface.experiments.thesis.outputs import (
    Experiment,
    Fact,
    Output,
    PublishedByEye,
    matching,
    measure,
    percent,
)
from veilface.experiments.thesis.study import Study
from veilface.experiments.thesis.trial import Trial

PUBLISHED: PublishedByEye = {"left": {1: 49.4, 10: 75.5}, "right": {1: 53.4, 10: 77.0}}


def _with_a_stranger_s(trait: str, study: Study, trial: Trial) -> Iterator[Fact]:
    swapped = trial.swapped(trait, study.seed)
    claimed = (np.arange(len(swapped.owners)), swapped.owners)  # each probe's own reference
    what = f"Accepted with a stranger's {trait}"
    for method in study.thesis()[:2]:
        threshold = measure(method, trial).comparisons.threshold_at(0.01)
        accepted = method.scores(swapped)[claimed] >= threshold
        yield Fact(f"{what}: {method.name}, at FMR 1%, {trial.eye} iris", percent(accepted))
    accepted = study.pack.rule.accepts(study.default.trait_scores(swapped))[claimed]
    yield Fact(f"{what}: veilface's default rule, {trial.eye} iris", percent(accepted))


def run(study: Study) -> Iterator[Output]:
    re_paired = [trial.re_paired(study.seed) for trial in study.trials]
    figures = {"right": "4.21", "left": "4.22"}
    yield from matching(
        re_paired, study.thesis(), PUBLISHED, figures, "Re-paired subjects", beside=[study.default]
    )
    for trial in study.trials:
        for trait in ("iris", "face"):
            yield from _with_a_stranger_s(trait, study, trial)


EXPERIMENT = Experiment(10, "Faces re-paired with other irises", ["4.21", "4.22"], run, table="4.2")


if __name__ == "__main__":
    EXPERIMENT.main()
