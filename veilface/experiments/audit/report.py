"""audit.json, the page and its figures. It adds to an earlier audit of the same setting."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from veilface.experiments.audit.attacks.queries import A_DAY, BUDGETS
from veilface.experiments.audit.tables import DEFAULT_SCHEME, tables
from veilface.experiments.reporting import markdown, plots
from veilface.experiments.reporting.earlier import Earlier
from veilface.experiments.reporting.page import render
from veilface.plumbing.files import replace_file

SIGNIFICANCE = 0.05
RECORD = "audit.json"
FILES = ("report.html", markdown.TABLES, "linkage.png", "multiplicity.png", "queries.png", RECORD)


def _linkages(scheme: dict[str, Any]) -> list[dict[str, Any]]:
    return [test for by_score in scheme["linkage"].values() for test in by_score.values()]


def _mark_linkable(schemes: dict[str, Any]) -> None:
    """Holm's correction, over every linkage test in the audit."""
    tests = [test for scheme in schemes.values() for test in _linkages(scheme)]
    tests.sort(key=lambda test: test["p_value"])
    corrected = 0.0
    for rank, test in enumerate(tests):
        scaled = min(1, test["p_value"] * (len(tests) - rank))
        corrected = max(corrected, scaled)
        test["corrected_p_value"] = corrected
        test["linkable"] = corrected < SIGNIFICANCE
    for scheme in schemes.values():
        scheme["worst_linkage"] = max(_linkages(scheme), key=lambda test: test["d_sys"]["value"])


def _percents(figures: Iterable[dict[str, float]]) -> list[float]:
    return [100 * figure["value"] for figure in figures]


def _draw_linkage(schemes: dict[str, Any], file: Path) -> None:
    curves = {}
    for name, scheme in schemes.items():
        test = scheme["linkage"]["renewals"]["its own score"]
        curves[name] = test["scores"], test["d"]
    plots.lines(curves, "Score s between two templates of one gallery", "D(s)").savefig(file)


def _draw_multiplicity(schemes: dict[str, Any], file: Path) -> None:
    curves = {}
    for name, scheme in schemes.items():
        by_count = scheme["gallery"]["named_by_templates"]
        curves[name] = [int(count) for count in by_count], _percents(by_count.values())
    figure = plots.lines(curves, "Templates of one subject, without the key", "Re-identified (%)")
    figure.savefig(file)


def _draw_queries(scheme: dict[str, Any], file: Path) -> None:
    curves = {}
    for reply, attacks in scheme["queries"].items():
        for attack, by_budget in attacks.items():
            broken = _percents(outcome["iamr"] for outcome in by_budget.values())
            curves[f"{attack}, {reply}"] = BUDGETS, broken
    plots.lines(curves, "Queries", "Subjects broken, at FMR 0.01% (%)", log_x=True).savefig(file)


def _kept_schemes(out: Path, setting: str, say: Callable[[str], None]) -> dict[str, Any]:
    """Those of the folder's audit. If that had another setting, it is set aside instead."""
    if not (out / RECORD).exists():
        return {}
    try:
        found = json.loads((out / RECORD).read_bytes())
    except ValueError:
        found = {}
    if found.get("setting") == setting:
        return found["schemes"]
    earlier = Earlier(out)
    earlier.move(FILES)
    say(f"The folder's audit was of other data or options. It is now in {earlier.folder}.")
    return {}


def write(
    findings: dict[str, Any], out: Path, order: Sequence[str], say: Callable[[str], None]
) -> dict[str, Any]:
    """Writes FILES, with the schemes in `order` first, and returns what audit.json holds."""
    plain = json.loads(json.dumps(findings, default=asdict))
    merged = _kept_schemes(out, plain["setting"], say) | plain["schemes"]
    schemes = {name: merged[name] for name in [*order, *merged] if name in merged}
    _mark_linkable(schemes)
    plain["schemes"] = schemes
    replace_file(out / RECORD, json.dumps(plain, indent=1).encode())

    shown = DEFAULT_SCHEME if DEFAULT_SCHEME in schemes else next(iter(schemes))
    _draw_linkage(schemes, out / "linkage.png")
    _draw_multiplicity(schemes, out / "multiplicity.png")
    _draw_queries(schemes[shown], out / "queries.png")
    markdown.write(out, tables(plain))
    render("audit.html", out, **plain, a_day=str(A_DAY), most=str(BUDGETS[-1]), shown_queries=shown)
    return plain
