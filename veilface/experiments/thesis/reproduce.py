"""`veilface reproduce`: runs the experiments, and keeps each one's results for the report."""

import json
import re
import runpy
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from veilface.errors import UnavailableError, VeilfaceError
from veilface.experiments.evaluation.cache import digest
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.experiments.reporting.page import versions
from veilface.experiments.thesis import report
from veilface.experiments.thesis.outputs import Experiment, Fact, Measured, Output, Plot, Skipped
from veilface.experiments.thesis.study import Study
from veilface.plumbing.files import replace_file

NAMES = (
    "baselines",
    "stylegan_pretrained",
    "stylegan_fine_tuned",
    "dcgan_pretrained",
    "dcgan_fine_tuned",
    "without_pca",
    "with_pca",
    "resemblance",
    "consistency",
    "re_pairing",
    "quality",
    "identification",
)
EXPERIMENTS: dict[str, Experiment] = {
    name: import_module(f"veilface.experiments.{name}").EXPERIMENT for name in NAMES
}


def chosen(only: Sequence[str]) -> list[Experiment]:
    """By number, name or figure. A figure runs the experiment that draws it."""
    words = {
        re.sub(r"^fig(ure)?-?", "", word)
        for text in only
        for word in re.findall(r"[^,\s]+", text.lower())
    }
    names = {
        name: {name, str(experiment.number), *experiment.figures}
        for name, experiment in EXPERIMENTS.items()
    }
    if unknown := words.difference(*names.values()):
        raise VeilfaceError(
            f"--only takes 1 to 12, 4.1 to 4.25, or one of {', '.join(NAMES)}; not {min(unknown)!r}."
        )
    return [EXPERIMENTS[name] for name in NAMES if not words or words & names[name]]


def from_script(file: Path) -> Experiment:
    """Runs a Python file, and returns its `EXPERIMENT`. Raises VeilfaceError if it has none."""
    sys.path.append(str(file.resolve().parent))  # for the modules that lie beside it
    experiment = runpy.run_path(str(file)).get("EXPERIMENT")
    if not isinstance(experiment, Experiment):
        raise VeilfaceError(f"{file} must define EXPERIMENT, as the twelve scripts do.")
    return experiment


def _row(study: Study, experiment: Experiment, measured: Measured) -> dict[str, Any]:
    """Intervals resample the subjects, with each threshold held where all of them put it."""
    system = measured.comparisons
    rates = report.RATES["4.1" if experiment.table == "4.1" else "4.2"]
    tallies = {f"{rate:g}": system.accepted_at(system.threshold_at(rate / 100)) for rate in rates}
    subjects = range(len(next(iter(tallies.values())).events))
    file = re.sub(
        r"[^a-z0-9]+", "-", f"exp {experiment.number:02} {measured.data} {measured.method}".lower()
    ).strip("-")
    system.save(study.out / "scores" / f"{file}.txt")
    return {
        "data": measured.data,
        "method": measured.method,
        "tmr": with_intervals(
            lambda weights: {rate: 100 * t.rate(weights) for rate, t in tallies.items()}, subjects
        ),
        "published": {f"{rate:g}": tmr for rate, tmr in (measured.published or {}).items()},
        "unscored": 100 * float(np.isnan(system.mated).mean()),
    }


def _keep(study: Study, experiment: Experiment, output: Output, section: dict[str, Any]) -> None:
    match output:
        case Plot(number, caption, figure):
            figure.savefig(study.out / f"fig-{number}.png")
            figure.savefig(study.out / f"fig-{number}.pdf", metadata={"CreationDate": None})
            section["plots"].append({"number": number, "caption": caption})
        case Measured():
            section["rows"].append(_row(study, experiment, output))
        case Fact():
            section["facts"].append(asdict(output))
        case Skipped():
            section["skipped"].append(asdict(output))


def _run(study: Study, experiment: Experiment) -> dict[str, Any]:
    section = {
        name: getattr(experiment, name) for name in ("number", "question", "published", "table")
    }
    section |= {"plots": [], "rows": [], "facts": [], "skipped": []}
    for pattern in [
        f"scores/exp-{experiment.number:02}-*",
        *(f"fig-{number}.p??" for number in experiment.figures),
    ]:
        for stale in study.out.glob(pattern):
            stale.unlink()
    study.external.waiting.clear()
    try:
        for output in experiment.run(study):
            if not study.external.waiting:
                _keep(study, experiment, output, section)
    except UnavailableError as error:
        _keep(study, experiment, Skipped("This experiment", str(error)), section)
    if waiting := len(set(study.external.waiting)):
        how = f"Score the pairs in each external/pairs-ID.csv into scores-ID.csv ({waiting} to go), and run again."
        _keep(study, experiment, Skipped("This experiment", how), section)
    drawn = {plot["number"] for plot in section["plots"]}
    if not section["skipped"] and (
        absent := [number for number in experiment.figures if number not in drawn]
    ):
        _keep(
            study,
            experiment,
            Skipped(f"Figure {', '.join(absent)}", "The data has too few such eyes."),
            section,
        )
    return section


def _start(study: Study) -> dict[str, Any]:
    """Record the run. Results of a run on other data or options go, so that a folder never mixes two."""
    files = [path for s in study.data.subjects for path in (*s.faces, *s.irises)]
    files += [
        *study.training_faces,
        *study.training_eyes,
        *(sample.path for sample in study.second),
    ]
    files += study.options.generators.values()
    content = digest(study.pack.digest, repr(study.data.subjects), *map(study.cache.key_of, files))
    options = json.loads(json.dumps(asdict(study.options), default=str))
    run = {"options": options, "content": content, "versions": versions()}
    file = study.out / "run.json"
    if file.exists() and json.loads(file.read_text()) != run:
        for stale in [*study.out.glob("fig-4.*.p??"), *study.out.glob("scores/exp-*")]:
            stale.unlink()
        shutil.rmtree(study.cache.folder / "sections", ignore_errors=True)
    for folder in (study.out / "scores", study.cache.folder / "sections"):
        folder.mkdir(exist_ok=True)
    file.write_text(json.dumps(run, indent=2))
    return run


def reproduce(study: Study, experiments: Sequence[Experiment], say: Callable[[str], None]) -> None:
    run, kept = _start(study), study.cache.folder / "sections"
    for experiment in experiments:
        say(f"Experiment {experiment.number}: {experiment.question}")
        (file := kept / f"{experiment.number:02}.json").unlink(missing_ok=True)
        section = _run(study, experiment)
        replace_file(file, json.dumps(section).encode())
        for skipped in section["skipped"]:
            say("  Skipped. {what}: {why}".format(**skipped))
    report.write(study, [json.loads(file.read_text()) for file in sorted(kept.glob("*.json"))], run)
