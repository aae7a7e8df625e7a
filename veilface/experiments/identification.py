"""Experiment 12: where a probe's own reference ranks among everyone's."""

from collections.abc import Iterator

from veilface.experiments.evaluation.metrics import ranks
from veilface.experiments.reporting import plots
from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, percent
from veilface.experiments.thesis.study import Study

FIGURES = {"right": "4.24", "left": "4.25"}


def run(study: Study) -> Iterator[Output]:
    methods: list[Method] = [*study.thesis(), study.default]
    for trial in study.trials:
        places = {}
        for method in methods:
            adapted = method.adapt(trial)
            places[method.name] = ranks(method.scores(adapted), adapted.owners)
            is_first = places[method.name] == 1
            yield Fact(f"Rank 1: {method.name}, {trial.eye} iris", percent(is_first))
        count = len(trial.subjects)
        title = f"Identification among {count}, {trial.eye} iris"
        yield Plot(FIGURES[trial.eye], title, plots.cmc(places, count, title))


EXPERIMENT = Experiment(12, "Identification", ["4.24", "4.25"], run, "curves only.")


if __name__ == "__main__":
    EXPERIMENT.main()
