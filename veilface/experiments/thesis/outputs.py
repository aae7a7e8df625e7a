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
    """A figure of the report. It is saved as fig-NUMBER.png and fig-NUMBER.pdf."""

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
        """From scores of probes x references, and the number of each probe's own reference."""
        comparisons = Comparisons(scores, owners, np.arange(scores.shape[1]))
        return cls(data, method, comparisons, published)


@dataclass(frozen=True)
class Fact:
    """A measurement that belongs in no numbered table."""

    what: str
    value: str
    published: str = ""


@dataclass(frozen=True)
class Skipped:
    """A part that could not be run, and what would let it."""

    what: str
    why: str


Output = Plot | Measured | Fact | Skipped


@dataclass(frozen=True)
class Experiment:
    """What a script names EXPERIMENT. `run` yields its rows, facts and figures."""

    number: int
    question: str
    figures: Sequence[str]  # the numbers of those that it draws
    run: Callable[[Study], Iterator[Output]]
    published: str = ""  # where the thesis gives no table row
    table: str = ""  # "4.1" or "4.2", if its rows belong in one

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
    """The share of true events, as text."""
    return f"{100 * np.mean(events):.1f}%"


def caption_of(score: float) -> str:
    return "no score" if np.isnan(score) else f"{score:.2f}"


def shown(picture: Picture) -> np.ndarray | None:
    """Its pixels, or None after a refused capture."""
    return None if picture is None else pixels_of(picture)


def with_scores(pictures: Sequence[Picture], scores: np.ndarray) -> list[plots.Cell]:
    """A row for `plots.pictures`, with each picture's score as its caption."""
    pairs = zip(pictures, scores, strict=True)
    return [(caption_of(score), shown(picture)) for picture, score in pairs]


def roc(number: str, title: str, rows: Sequence[Measured]) -> Plot:
    """A curve for each row, with the first row's published points."""
    curves = {row.method: row.comparisons.curve() for row in rows}
    return Plot(number, title, plots.roc(curves, title, rows[0].published))


def measure(method: Method, trial: Trial, published: Published | None = None) -> Measured:
    """Every probe of a trial against every reference, by one method."""
    trial = method.adapt(trial)
    scores = method.scores(trial)
    return Measured.of(f"{trial.eye} iris", method.name, scores, trial.owners, published)


def matching(
    trials: Sequence[Trial],
    methods: Sequence[Method],
    published: PublishedByEye,
    figures: Mapping[str, str] | None = None,
    title: str = "",
    beside: Sequence[Method] = (),
) -> Iterator[Output]:
    """For each eye, a row for each method, and one ROC figure of them all.

    Args:
        published: The thesis's results for `methods`.
        figures: The figure's number for each eye. Without it, none is drawn.
        beside: More methods, for which nothing is published.
    """
    for trial in trials:
        rows = [measure(method, trial, published[trial.eye]) for method in methods]
        rows += [measure(method, trial) for method in beside]
        yield from rows
        if figures:
            yield roc(figures[trial.eye], f"{title}, {trial.eye} iris", rows)


def samples(study: Study, number: str, generator: str, title: str) -> Plot:
    """What each method would store for the first ten subjects."""
    pairs = study.trials[0].references[:10]
    rows = {}
    for method in study.illustrated(generator):
        rows[method.name] = [("", shown(picture)) for picture in method.pictures(pairs)]
    return Plot(number, f"{title}. Each column is one subject.", plots.pictures(rows, title))
