"""Runs one experiment, and turns what it yields into files and a section of the report."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from veilface.errors import UnavailableError
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.experiments.thesis.outputs import Experiment, Fact, Measured, Output, Plot, Skipped
from veilface.experiments.thesis.study import Study

RATES = {"4.1": (0.1, 1), "4.2": (1, 10)}  # each table's FMRs, in percent


@dataclass
class Section:
    """One experiment's results, in a form that JSON can hold."""

    number: int
    question: str
    published: str
    table: str
    plots: list[dict[str, str]] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    facts: list[dict[str, str]] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # its figures and scores, within the folder
    setup: dict[str, Any] = field(default_factory=dict, compare=False)  # the options of its run

    @property
    def has_results(self) -> bool:
        return bool(self.plots or self.rows or self.facts)

    def differences(self, setup: dict[str, Any]) -> str:
        """Its own options, where they are not these. Empty if all are the same."""
        return "; ".join(
            f"{name}: {own or 'not given'}"
            for name, own in self.setup.items()
            if own != setup.get(name)
        )

    def add(self, output: Output, folder: Path) -> None:
        """Takes one thing that the experiment yielded, and writes its files into `folder`."""
        match output:
            case Plot(number, caption, figure):
                figure.savefig(self._new_file(folder, f"fig-{number}.png"))
                undated = {"CreationDate": None}
                figure.savefig(self._new_file(folder, f"fig-{number}.pdf"), metadata=undated)
                self.plots.append({"number": number, "caption": caption})
            case Measured(data, method, comparisons):
                words = re.findall(r"[a-z0-9]+", f"exp {self.number:02} {data} {method}".lower())
                comparisons.save(self._new_file(folder, f"scores/{'-'.join(words)}.txt"))
                self.rows.append(_row(output, RATES.get(self.table, RATES["4.2"])))
            case Fact():
                self.facts.append(asdict(output))
            case Skipped():
                self.skipped.append(asdict(output))

    def _new_file(self, folder: Path, name: str) -> Path:
        if name not in self.files:
            self.files.append(name)
        (folder / name).parent.mkdir(exist_ok=True)
        return folder / name


def _row(measured: Measured, rates: tuple[float, ...]) -> dict[str, Any]:
    """Intervals resample the subjects, with each threshold held where all of them put it."""
    system = measured.comparisons
    tallies = {f"{rate:g}": system.accepted_at(system.threshold_at(rate / 100)) for rate in rates}
    subjects = range(len(next(iter(tallies.values())).events))

    def percents(weights: np.ndarray) -> dict[str, float]:
        return {rate: 100 * tally.rate(weights) for rate, tally in tallies.items()}

    published = measured.published or {}
    return {
        "data": measured.data,
        "method": measured.method,
        "tmr": with_intervals(percents, subjects),
        "published": {f"{rate:g}": tmr for rate, tmr in published.items()},
        "unscored": 100 * float(np.isnan(system.mated).mean()),
    }


def run_experiment(study: Study, experiment: Experiment, folder: Path) -> Section:
    """Writes its files into `folder`. What cannot be run is listed as skipped, with the reason."""
    section = Section(
        experiment.number, experiment.question, experiment.published, experiment.table
    )
    waiting = study.external.waiting
    waiting.clear()
    try:
        for output in experiment.run(study):
            if not waiting:
                section.add(output, folder)
    except UnavailableError as error:
        section.add(Skipped("This experiment", str(error)), folder)
    if waiting:
        how = (
            "Score the pairs in each external/pairs-ID.csv into scores-ID.csv "
            f"({len(set(waiting))} to go), and run again."
        )
        section.add(Skipped("This experiment", how), folder)

    drawn = {plot["number"] for plot in section.plots}
    absent = [number for number in experiment.figures if number not in drawn]
    if absent and not section.skipped:
        what = f"Figure {', '.join(absent)}"
        section.add(Skipped(what, "The data has too few such eyes."), folder)
    return section
