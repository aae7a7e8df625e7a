"""`veilface reproduce` cold and warm on the research data, and the memory of scoring at the thesis's size."""

import argparse
import time
from pathlib import Path

import numpy as np
from common import DATA, peak_megabytes, row
from interfaces import command

from veilface.experiments.evaluation.metrics import Comparisons, ranks
from veilface.experiments.matchers.faces import similarities

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `veilface reproduce`."
    )
    parser.add_argument("--out", type=Path, default=Path("runs/thesis"), help="a new folder")
    options, others = parser.parse_known_args()
    if options.out.exists():
        parser.error(f"{options.out} exists, so the run would not be cold")
    data = [DATA / "test.csv", "--train", DATA / "train.csv", "--second-faces", DATA / "orl"]
    for name in ("cold", "redraw"):
        row(
            name,
            "{:.0f} s, {:.0f} MB".format(
                *command("reproduce", *data, "--out", options.out, *others)
            ),
        )

    start, rng, subjects = time.perf_counter(), np.random.default_rng(0), np.arange(1000).repeat(10)
    probes, references = rng.standard_normal((1000, 128), np.float32)[
        subjects
    ] + rng.standard_normal((2, 10_000, 128), np.float32)
    system = Comparisons(scores := similarities(probes, references), subjects, subjects)
    system.curve(), system.threshold_at(0.01), ranks(scores, np.arange(10_000))
    row(
        "scoring 10,000 faces against 10,000",
        f"{time.perf_counter() - start:.0f} s, {peak_megabytes():.0f} MB",
    )
