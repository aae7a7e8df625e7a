"""Self-contained HTML reports."""

import base64
import platform
from importlib.metadata import distributions
from pathlib import Path

import jinja2

LIBRARIES = {
    "veilface",
    "numpy",
    "onnxruntime",
    "opencv-python-headless",
    "pillow",
    "torch",
    "dlib-bin",
    "pyiqa",
}


def versions() -> dict[str, str]:
    """Of the installed libraries that can move a figure."""
    installed = {package.name.lower(): package.version for package in distributions()}
    return {"python": platform.python_version()} | {
        name: installed[name] for name in sorted(LIBRARIES & {*installed})
    }


def render(template: str, out: Path, **values: object) -> None:
    """Writes report.html. `embedded(name)` in the template takes a PNG from the same folder."""

    def embedded(name: str) -> str:
        return "data:image/png;base64," + base64.b64encode((out / name).read_bytes()).decode()

    loader = jinja2.PackageLoader("veilface.experiments.reporting")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    (out / "report.html").write_text(
        pages.get_template(template).render(values, embedded=embedded), "utf-8"
    )
