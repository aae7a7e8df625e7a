"""The two tables as CSV, and everything as one page."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from veilface.errors import UnavailableError
from veilface.experiments.reporting.page import render
from veilface.experiments.thesis.study import Study

RATES = {"4.1": (0.1, 1), "4.2": (1, 10)}  # each table's FMRs, in percent


def _write_table(file: Path, table: str, sections: Sequence[dict[str, Any]]) -> None:
    rates = [f"{rate:g}" for rate in RATES[table]]
    headings = [
        f"{part}_at_fmr_{rate}%" for rate in rates for part in ("tmr", "low", "high", "published")
    ]
    with file.open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["experiment", "data", "method", *headings, "mated_without_score_%"])
        for section in (section for section in sections if section["table"] == table):
            for row in section["rows"]:
                cells = [section["number"], row["data"], row["method"]]
                for rate in rates:
                    cells += [
                        *(f"{value:.1f}" for value in row["tmr"][rate].values()),
                        row["published"].get(rate, ""),
                    ]
                writer.writerow([*cells, f"{row['unscored']:.1f}"])


def write(study: Study, sections: Sequence[dict[str, Any]], run: dict[str, Any]) -> None:
    for table in RATES:
        _write_table(study.out / f"table-{table}.csv", table, sections)
    try:
        matcher = study.matcher.description
    except UnavailableError:
        matcher = "missing"
    render("thesis.html", study.out, study=study, sections=sections, run=run, matcher=matcher)
