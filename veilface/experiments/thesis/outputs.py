"""What an experiment yields, and the steps that several experiments share."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from veilface.errors import VeilfaceError
from veilface.experiments.evaluation.metrics import Comparisons
from veilface.experiments.matchers.pictures import Picture, pixels_of
from veilface.experiments.reporting import plots
from veilface.experiments.thesis.methods import Method
from veilface.experiments.thesis.study import Study
from veilface.experiments.thesis.trial import Trial

Published = Mapping[float, float]  # TMR at each FMR, in percent
PublishedByEye = Mapping[str, Published]


@dataclass(frozen=True)
class Plot:
    number: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Measured:
    """A row of a table, and a score file."""

    data: str
    method: str
    comparisons: Comparisons
    published: Published | None = None

    @classmethod
    def of(
        cls,
        data: str,
        method: str,
        scores: np.ndarray,
        owners: np.ndarray,
        published: Published | None = None,
    ) -> "Measured":
        return cls(data, method, Comparisons(scores, owners, np.arange(scores.shape[1])), published)


@dataclass(frozen=True)
class Fact:
    what: str
    value: str
    published: str = ""


@dataclass(frozen=True)
class Skipped:
    what: str
    why: str


Output = Plot | Measured | Fact | Skipped


@dataclass(frozen=True)
class Experiment:
    number: int
    question: str
    figures: Sequence[str]
    run: Callable[[Study], Iterator[Output]]
    published: str = ""  # where the thesis gives no table row
    table: str = ""

    def main(self) -> None:
        """Hands the running script, and its arguments, to `veilface reproduce --script`."""
        if getattr(sys.modules["__main__"], "EXPERIMENT", None) is not self:
            raise VeilfaceError(
                "A script must name its experiment EXPERIMENT, and call EXPERIMENT.main() "
                'only under `if __name__ == "__main__":`.'
            )
        command = [sys.executable, "-m", "veilface", "reproduce", "--script", *sys.argv]
        sys.exit(subprocess.call(command))


def percent(events: np.ndarray) -> str:
    return f"{100 * np.mean(events):.1f}%"


def caption_of(score: float) -> str:
    return "no score" if np.isnan(score) else f"{score:.2f}"


def shown(picture: Picture) -> np.ndarray | None:
    return None if picture is None else pixels_of(picture)


def roc(number: str, title: str, rows: Sequence[Measured]) -> Plot:
    curves = {row.method: row.comparisons.curve() for row in rows}
    return Plot(number, title, plots.roc(curves, title, rows[0].published))


def measure(method: Method, trial: Trial, published: Published | None = None) -> Measured:
    trial = method.adapt(trial)
    return Measured.of(
        f"{trial.eye} iris", method.name, method.scores(trial), trial.owners, published
    )


def matching(
    trials: Sequence[Trial],
    methods: Sequence[Method],
    published: PublishedByEye,
    figures: Mapping[str, str] | None = None,
    title: str = "",
    beside: Sequence[Method] = (),
) -> Iterator[Output]:
    """For each eye, a row for each method, and one ROC figure of them all. `published` is not of those `beside`."""
    for trial in trials:
        rows = [measure(method, trial, published[trial.eye]) for method in methods]
        rows += [measure(method, trial) for method in beside]
        yield from rows
        if figures:
            yield roc(figures[trial.eye], f"{title}, {trial.eye} iris", rows)


def samples(study: Study, number: str, generator: str, title: str) -> Plot:
    """What each method would store for the first ten subjects."""
    pairs = study.trials[0].references[:10]
    methods = list[Method]([*study.thesis(generator)[:2], study.default])
    rows = {
        method.name: [("", shown(picture)) for picture in method.pictures(pairs)]
        for method in methods
    }
    return Plot(number, f"{title}. Each column is one subject.", plots.pictures(rows, title))
