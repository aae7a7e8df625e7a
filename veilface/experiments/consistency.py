"""Experiment 9: do the faces generated from two captures of one subject look alike?"""

from collections.abc import Iterator

import numpy as np

from veilface.experiments.reporting import plots
from veilface.experiments.thesis.outputs import Experiment, Fact, Output, Plot, caption_of, shown
from veilface.experiments.thesis.study import Study

SHOWN = 8


def run(study: Study) -> Iterator[Output]:
    trial, default = study.trials[0], study.default
    first = trial.references
    second = [(subject.faces[1], subject.irises[1]) for subject in trial.subjects]
    pairs = {
        method.name: (method.pictures(first), method.pictures(second))
        for method in study.thesis()[:2]
    }
    pairs["veilface, under one record's rotation"] = (
        default.pictures(first),
        default.pictures(second, records=first),
    )
    pairs["veilface, as two records"] = default.pictures(first), default.pictures(second)
    sheet = {}
    for name, (references, probes) in pairs.items():
        scores = study.matcher.scores(probes, references)
        own = np.ma.masked_invalid(scores.diagonal())
        others = scores[~np.eye(len(scores), dtype=bool)]
        means = (
            f"{own.mean():.2f} for one subject, {np.ma.masked_invalid(others).mean():.2f} for two"
            if own.count()
            else "none"
        )
        yield Fact(f"Mean score: {name}", means, "near 1" if name.startswith("thesis") else "")
        sheet[f"{name}: first capture"] = [("", shown(picture)) for picture in references[:SHOWN]]
        sheet[f"{name}: second"] = [
            (caption_of(s), shown(p))
            for s, p in zip(scores.diagonal(), probes[:SHOWN], strict=False)
        ]
    caption = "Faces generated from two captures of each subject, with their scores."
    yield Plot("4.20", caption, plots.pictures(sheet, "Two captures of one subject"))


EXPERIMENT = Experiment(9, "Do one subject's generated faces look alike?", ["4.20"], run)


if __name__ == "__main__":
    EXPERIMENT.main()
