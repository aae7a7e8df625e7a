"""Experiment 9: do the faces generated from two captures of one subject look alike?"""

from collections.abc import Iterator

import numpy as np

from veilface.experiments.reporting import plots
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, shown, with_scores
from veilface.experiments.thesis.study import Study

SHOWN = 8


def _means(scores: np.ndarray) -> str:
    mated = np.ma.masked_invalid(scores.diagonal())
    non_mated = np.ma.masked_invalid(scores[~np.eye(len(scores), dtype=bool)])
    if not mated.count():
        return "none"
    return f"{mated.mean():.2f} for one subject, {non_mated.mean():.2f} for two"


def run(study: Study) -> Iterator[Output]:
    trial = study.trials[0]
    first = trial.references
    second = [(subject.faces[1], subject.irises[1]) for subject in trial.subjects]
    pairs = {}
    for method in study.thesis()[:2]:
        pairs[method.name] = method.pictures(first), method.pictures(second)
    stored = study.default.pictures(first)
    probe_surrogates = study.default.pictures(second, records=first)
    pairs["veilface, under one record's rotation"] = stored, probe_surrogates
    pairs["veilface, as two records"] = stored, study.default.pictures(second)

    sheet = {}
    for name, (references, probes) in pairs.items():
        scores = study.matcher.scores(probes, references)
        published = "near 1" if name.startswith("thesis") else ""
        yield Fact(f"Mean score: {name}", _means(scores), published)
        sheet[f"{name}: first capture"] = [("", shown(picture)) for picture in references[:SHOWN]]
        sheet[f"{name}: second"] = with_scores(probes[:SHOWN], scores.diagonal()[:SHOWN])
    caption = "Faces generated from two captures of each subject, with their scores."
    yield Plot("4.20", caption, plots.pictures(sheet, "Two captures of one subject"))


EXPERIMENT = Experiment(9, "Do one subject's generated faces look alike?", ["4.20"], run)


if __name__ == "__main__":
    EXPERIMENT.main()
