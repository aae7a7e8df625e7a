"""What the commands about one subject share: their options, and lines of their reports."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import veilface

Subject = Annotated[str, typer.Argument(help="The subject's id.")]
FACE = typer.Option(help="A face photo. Repeat for more samples.")
IRIS = typer.Option(help="An eye image. Repeat for more samples of the same eye.")
Irises = Annotated[list[Path] | None, IRIS]
LeftIrises = Annotated[
    list[Path] | None, typer.Option(help="Instead of --iris: the left eye. Repeatable.")
]
RightIrises = Annotated[
    list[Path] | None, typer.Option(help="Instead of --iris: the right eye. Repeatable.")
]
Eye = Annotated[str | None, typer.Option(metavar="left|right", help="Which eye --iris is.")]
Token = Annotated[Path | None, typer.Option(help="The subject's own token file.")]
Passphrase = Annotated[
    bool, typer.Option("--passphrase", help="Ask for the subject's own passphrase.")
]


def ask_passphrase(wanted: bool, twice: bool = False) -> str | None:
    """Typed, or a line of standard input. Never an argument, which other users can see."""
    if not wanted:
        return None
    if sys.stdin.isatty():
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True))
    return sys.stdin.readline()


def scores_text(result: "veilface.Verification | veilface.Duplicate") -> str:
    return f"score {result.score:.3f}, face {result.face_score:.3f}, iris {result.iris_score:.3f}"


def quality_text(
    result: "veilface.Accepted | veilface.Verification | veilface.Identification",
) -> str:
    return f"Quality: face {result.face_quality}, iris {result.iris_quality}."


def not_searched_lines(count: int) -> list[str]:
    return [f"Not searched, since they hold a secret of their own: {count}"] if count else []


def accepted_lines(outcome: str, accepted: "veilface.Accepted") -> list[str]:
    dropped = [f"Sample dropped: {cause}" for cause in accepted.dropped]
    return [f"{outcome} {quality_text(accepted)}", *dropped]
