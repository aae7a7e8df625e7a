"""audit.json, and the page."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from veilface.experiments.audit.attacks.queries import A_DAY, BUDGETS
from veilface.experiments.reporting import plots
from veilface.experiments.reporting.page import render

SIGNIFICANCE = 0.05
SHOWN_QUERIES = "veilface default"


def _linkages(scheme: dict[str, Any]) -> list[dict[str, Any]]:
    return [found for by_score in scheme["linkage"].values() for found in by_score.values()]


def _mark_linkable(schemes: dict[str, Any]) -> None:
    """Holm's correction, over every linkage test in the audit."""
    tests = sorted(
        (found for scheme in schemes.values() for found in _linkages(scheme)),
        key=lambda t: t["p_value"],
    )
    corrected = 0.0
    for rank, test in enumerate(tests):
        corrected = max(corrected, min(1, test["p_value"] * (len(tests) - rank)))
        test |= {"corrected_p_value": corrected, "linkable": corrected < SIGNIFICANCE}
    for scheme in schemes.values():
        scheme["worst_linkage"] = max(_linkages(scheme), key=lambda test: test["d_sys"]["value"])


def _percents(figures: Any) -> list[float]:
    return [100 * figure["value"] for figure in figures]


def _draw(schemes: dict[str, Any], out: Path) -> None:
    own = {name: scheme["linkage"]["renewals"]["its own score"] for name, scheme in schemes.items()}
    curves = {name: (found["scores"], found["d"]) for name, found in own.items()}
    plots.lines(curves, "Score s between two templates of one gallery", "D(s)").savefig(
        out / "linkage.png"
    )
    named = {name: scheme["gallery"]["named_by_templates"] for name, scheme in schemes.items()}
    curves = {
        name: (list(map(int, found)), _percents(found.values())) for name, found in named.items()
    }
    plots.lines(curves, "Templates of one subject, without the key", "Re-identified (%)").savefig(
        out / "multiplicity.png"
    )
    curves = {
        f"{attack}, {reply}": (BUDGETS, _percents(found["iamr"] for found in by_budget.values()))
        for reply, attacks in schemes.get(SHOWN_QUERIES, next(iter(schemes.values())))[
            "queries"
        ].items()
        for attack, by_budget in attacks.items()
    }
    plots.lines(curves, "Queries", "Subjects broken, at FMR 0.01% (%)", log_x=True).savefig(
        out / "queries.png"
    )


def write(findings: dict[str, Any], out: Path) -> dict[str, Any]:
    plain = json.loads(json.dumps(findings, default=asdict))
    _mark_linkable(schemes := plain["schemes"])
    (out / "audit.json").write_text(json.dumps(plain, indent=1))
    _draw(schemes, out)
    shown = SHOWN_QUERIES if SHOWN_QUERIES in schemes else next(iter(schemes))
    render("audit.html", out, **plain, a_day=str(A_DAY), most=str(BUDGETS[-1]), shown_queries=shown)
    return plain
