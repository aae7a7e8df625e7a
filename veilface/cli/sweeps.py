"""Commands that go through a whole gallery, and change nothing."""

from dataclasses import asdict

import typer

from veilface.cli.opening import open_gallery
from veilface.cli.options import AsJson, KeyFile, Place, report
from veilface.cli.subjects import not_searched_lines, scores_text

app = typer.Typer()

ATTEMPTS = {
    "stranger": "A stranger's face and iris",
    "wrong_iris": "A stranger's iris",
    "wrong_face": "A stranger's face",
    "not_enrolled": "Someone not enrolled, named by identify",
}


@app.command()
def duplicates(place: Place, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """List the pairs of subjects who seem to be one person. Exits with 1 if there are any."""
    with open_gallery(place, key_file) as gallery:
        found = gallery.duplicates()
    lines = [f"Pairs that seem to be one person: {len(found.pairs)}"]
    for pair in found.pairs:
        first, second = pair.subjects
        remark = "; by the iris alone" if pair.iris_only else ""
        lines.append(f"  {first!r} and {second!r}: {scores_text(pair)}{remark}")
    report(as_json, asdict(found), "\n".join(lines + not_searched_lines(found.not_searched)))
    raise typer.Exit(1 if found else 0)


@app.command()
def check(place: Place, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Check every record, and how often subjects pass for each other. Exits with 1 on a finding."""
    with open_gallery(place, key_file) as gallery:
        result = gallery.check()
    lines = [f"Subjects: {result.subjects}", f"Faults: {len(result.faults)}"]
    lines += [f"  {fault}" for fault in result.faults]
    if result.rates:
        lines.append("Wrong attempts that pass, among the gallery's own people:")
    else:
        lines.append("No rates: they need 30 subjects who hold no secret, and can be read.")
    for name, rate in result.rates.items():
        share = rate.passed / max(rate.tried, 1)
        verdict = "; TOO HIGH" if rate.is_too_high else ""
        counts = f"{rate.passed:,} of {rate.tried:,} ({share:.3%})"
        lines.append(f"  {ATTEMPTS[name]}: {counts}, limit {rate.limit:.2%}{verdict}")
    report(as_json, {"ok": bool(result), **asdict(result)}, "\n".join(lines))
    raise typer.Exit(0 if result else 1)
