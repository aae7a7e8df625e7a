"""The findings as the Markdown tables of docs/privacy.md."""

from collections.abc import Iterator
from typing import Any

from veilface.experiments.audit.attacks.inversion import MOST_TEMPLATES
from veilface.experiments.audit.attacks.queries import A_DAY, BUDGETS
from veilface.experiments.reporting import markdown

DEFAULT_SCHEME = "veilface default"
THREATS = (
    "Gallery stolen",
    f"{MOST_TEMPLATES} renewals",
    "All others known",
    f"{A_DAY} decisions",
    f"{BUDGETS[-1]:,} scores",
    "Gallery and key",
)

Found = dict[str, Any]


def _bold_if(is_marked: bool, text: str) -> str:
    return f"**{text}**" if is_marked else text


def _percent(figure: Found) -> str:
    """Bold if its whole interval lies above chance."""
    return _bold_if(figure["low"] > figure["chance"], f"{round(100 * figure['value'], 1):g}")


def _best_query(scheme: Found, reply: str, budget: int, measure: str) -> Found:
    figures = [by_budget[str(budget)][measure] for by_budget in scheme["queries"][reply].values()]
    return max(figures, key=lambda figure: figure["value"])


def _by_threat(scheme: Found, measure: str) -> list[Found]:
    """Its "named" or its "iamr" under each of THREATS."""

    def of(outcome: Found) -> Found:
        return outcome["named"] if measure == "named" else outcome["iamr"]["same sample"]["0.1%"]

    return [
        of(scheme["gallery"]),
        of(scheme["gallery"]["renewals"]),
        of(scheme["known_people"]),
        _best_query(scheme, "decisions", A_DAY, measure),
        _best_query(scheme, "exact scores", BUDGETS[-1], measure),
        of(scheme["key"]),
    ]


def _overview(schemes: Found) -> str:
    rows = []
    for name, scheme in schemes.items():
        tmr = f"{100 * scheme['accuracy']['same key']['value']:.1f}"
        worst = scheme["worst_linkage"]
        d_sys = _bold_if(worst["linkable"], f"{worst['d_sys']['value']:.3f}")
        rows.append([markdown.text(name), tmr, d_sys, f"{int(scheme['cost']['bytes']):,}"])
    headings = ["Scheme", "TMR at FMR 0.1%", "Worst D_sys", "Bytes"]
    return markdown.table("**Accuracy, linkage and size.**", headings, rows)


def _attacks(schemes: Found, measure: str, caption: str) -> str:
    rows = []
    for name, scheme in schemes.items():
        rows.append([markdown.text(name), *map(_percent, _by_threat(scheme, measure))])
    return markdown.table(caption, ["Scheme", *THREATS], rows)


def _further_figures(findings: Found) -> Iterator[tuple[str, Found]]:
    scheme = findings["schemes"][DEFAULT_SCHEME]
    for view, by_label in scheme["attributes"].items():
        source = view if view == "with the key" else f"from {view}"
        yield f"Sex is predicted {source}", by_label["sex"]
    for budget in (A_DAY, 50):
        broken = _best_query(scheme, "exact scores", budget, "iamr")
        yield f"{budget} exact scores give a code that passes", broken
    for system, by_sample in scheme["key"]["images"].items():
        judge = "veilface" if system == "the same system" else system
        passed = by_sample["another sample"]["0.1%"]
        yield f"Images made with the key pass as another sample in {judge}", passed
    if control := findings["stored_unwrapped_iris"]:
        passed = control["another sample"]["0.1%"]
        yield "An eye made from an unprotected unwrapped iris passes likewise in IrisCode", passed


def _guessing(false_accept_bits: Found) -> str:
    rows = []
    for what, found in false_accept_bits.items():
        bits = f"at least {found['at_limit']}" if found["bits"] is None else str(found["bits"])
        rows.append([what, bits])
    caption = "**Guessing.** log2 of the attempts that give an even chance of a false accept."
    return markdown.table(caption, ["To be guessed", "Bits"], rows)


def tables(findings: Found) -> Iterator[str]:
    """From what audit.json holds."""
    schemes = findings["schemes"]
    yield _overview(schemes)
    chance = 100 / findings["subjects"]
    yield _attacks(schemes, "named", f"**Named**, in percent. Chance is {chance:.1f}.")
    yield _attacks(schemes, "iamr", "**IAMR**, in percent.")
    if DEFAULT_SCHEME in schemes:
        figures = _further_figures(findings)
        rows = [[what, f"{100 * figure['value']:.0f}"] for what, figure in figures]
        yield markdown.table(
            "**More attacks on veilface's default.**", ["Outcome", "Percent"], rows
        )
    yield _guessing(findings["false_accept_bits"])
