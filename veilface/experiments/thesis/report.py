"""The two tables as CSV and as Markdown, and everything as one page."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from veilface.errors import UnavailableError
from veilface.experiments.reporting import markdown
from veilface.experiments.reporting.page import render
from veilface.experiments.thesis.sections import RATES, Section
from veilface.experiments.thesis.study import Study

# The Markdown tables' columns. Any other method gets a column under its own name.
HEADING_OF_METHOD = {
    "ordinary face matcher": "Ordinary matcher",
    "ordinary iris matcher": "Ordinary matcher",
    "veilface's face half": "veilface's half",
    "veilface's iris half": "veilface's half",
    "thesis, whole eye": "Whole eye",
    "thesis, unwrapped": "Unwrapped",
    "thesis, whole eye, shared face": "Whole eye, shared face",
    "thesis, unwrapped, shared face": "Unwrapped, shared face",
    "veilface default": "veilface",
}


def _write_csv(file: Path, rates: Sequence[str], sections: Sequence[Section]) -> None:
    headings = ["experiment", "data", "method"]
    for rate in rates:
        headings += [f"{part}_at_fmr_{rate}%" for part in ("tmr", "low", "high", "published")]
    with file.open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([*headings, "mated_without_score_%"])
        for section in sections:
            for row in section.rows:
                cells = [section.number, row["data"], row["method"]]
                for rate in rates:
                    cells += [f"{row['tmr'][rate][part]:.1f}" for part in ("value", "low", "high")]
                    cells.append(row["published"].get(rate, ""))
                writer.writerow([*cells, f"{row['unscored']:.1f}"])


def _markdown_table(table: str, rate: str, sections: Sequence[Section]) -> str:
    """At one FMR: a line for each experiment and data set, and a column for each method."""
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for section in sections:
        for row in section.rows:
            line = lines.setdefault((f"{section.number}. {section.question}", row["data"]), {})
            if rate in row["published"]:
                line["Published"] = f"{row['published'][rate]:.1f}"
            method = row["method"].removesuffix(", no PCA")
            heading = HEADING_OF_METHOD.get(method, row["method"])
            line[row["method"] if heading in line else heading] = f"{row['tmr'][rate]['value']:.1f}"

    columns = list(dict.fromkeys(heading for line in lines.values() for heading in line))
    rows = [["Experiment", "Data", *columns]]
    for labels, line in lines.items():
        rows.append([*labels, *(line.get(column, "") for column in columns)])
    first = 1 if table == "4.1" else 0  # that table has only one experiment
    headings, *body = ([markdown.text(cell) for cell in cells[first:]] for cells in rows)
    return markdown.table(f"**Table {table}.** TMR in percent, at FMR {rate}%.", headings, body)


def note_on_options(sections: Sequence[Section], setup: dict[str, Any]) -> str:
    """Names the experiments that were run with other options than `setup`, if there are any."""
    numbers = [str(section.number) for section in sections if section.differences(setup)]
    if not numbers:
        return ""
    return (
        f"Kept from runs with other options: experiment {', '.join(numbers)}. "
        "In report.html, each gives its own."
    )


def write(
    study: Study, sections: Sequence[Section], setup: dict[str, Any], versions: dict[str, str]
) -> None:
    """Writes table-4.1.csv, table-4.2.csv, tables.md and report.html into the study's folder."""
    note = note_on_options(sections, setup)
    blocks = [note] if note else []
    for table, numbers in RATES.items():
        rates = [f"{rate:g}" for rate in numbers]
        own = [section for section in sections if section.table == table and section.rows]
        _write_csv(study.out / f"table-{table}.csv", rates, own)
        if own:
            blocks += [_markdown_table(table, rate, own) for rate in rates]
    markdown.write(study.out, blocks)

    try:
        matcher = study.matcher.description
    except UnavailableError:
        matcher = "missing"
    render(
        "thesis.html",
        study.out,
        study=study,
        sections=sections,
        setup=setup,
        note=note,
        versions=versions,
        matcher=matcher,
    )
