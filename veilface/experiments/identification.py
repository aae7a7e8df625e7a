"""Experiment 12: where a probe's own reference ranks among everyone's."""

from collections.abc import Iterator

from veilface.experiments.evaluation.metrics import ranks
from veilface.experiments.reporting import plots
from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, percent
from veilface.experiments.thesis.study import Study


def run(study: Study) -> Iterator[Output]:
    for trial in study.trials:
        places = {}
        for method in list[Method]([*study.thesis(), study.default]):
            own = method.adapt(trial)
            places[method.name] = ranks(method.scores(own), own.owners)
            yield Fact(
                f"Rank 1: {method.name}, {trial.eye} iris", percent(places[method.name] == 1)
            )
        title = f"Identification among {len(trial.subjects)}, {trial.eye} iris"
        yield Plot(
            {"right": "4.24", "left": "4.25"}[trial.eye],
            title,
            plots.cmc(places, len(trial.subjects), title),
        )


EXPERIMENT = Experiment(12, "Identification", ["4.24", "4.25"], run, "curves only.")


if __name__ == "__main__":
    EXPERIMENT.main()
