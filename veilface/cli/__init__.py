"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import json
import sys
import traceback

import typer

from veilface.cli import audit, gallery, reproduce, service, tools, train
from veilface.errors import VeilfaceError

EXTRA_OF_MODULE = {
    **dict.fromkeys(["matplotlib", "huggingface_hub", "jinja2"], "experiments"),
    **dict.fromkeys(["torch", "torchvision", "onnx", "dlib"], "train"),
    **dict.fromkeys(["sklearn", "scipy", "galois", "zxcvbn"], "audit"),
    **dict.fromkeys(["seal", "msgspec", "httpx"], "encrypted"),
    **dict.fromkeys(["anyio", "fastapi", "pydantic", "starlette", "uvicorn"], "serve"),
    "psycopg": "postgres",
    "ray": "ray",
}

app = typer.Typer(
    help="Face and iris recognition that stores only a face belonging to nobody.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, which hold codes
    rich_markup_mode=None,
)
app.add_typer(gallery.app)
app.add_typer(service.app)
app.add_typer(tools.app)
app.add_typer(reproduce.app)
app.add_typer(audit.app)
app.add_typer(train.app, name="train")


def _explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and (
        extra := EXTRA_OF_MODULE.get(str(error.name).split(".")[0])
    ):
        return (
            f"This command needs {error.name}. In veilface's folder, run: pip install '.[{extra}]'"
        )
    if not isinstance(error, VeilfaceError | OSError):
        traceback.print_exc()
    return str(error)


def main(arguments: list[str] | None = None, experiment: object = None) -> None:
    try:
        app(arguments, obj=experiment)
    except Exception as error:  # every failure exits with 2, since 1 means "no match"
        message = _explain(error)
        if "--json" in sys.argv:
            print(json.dumps({"error": type(error).__name__, "message": message}))
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
