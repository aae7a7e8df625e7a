"""DET and CMC plots."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from veilface.experiments.metrics import Curve

# Okabe and Ito's colours, which survive colour blindness, each with a line style of its own.
STYLES: list[dict[str, Any]] = [
    {"color": c, "linestyle": s} for c, s in [("#0072B2", "-"), ("#D55E00", "--"), ("#009E73", "-.")]
]


def _axes(xlabel: str, ylabel: str) -> Axes:
    axes = Figure(figsize=(5.5, 4.2), layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    return axes


def _save(axes: Axes, path: Path) -> None:
    axes.legend()
    cast(Figure, axes.figure).savefig(path, dpi=150)


def det(curves: dict[str, Curve], path: Path) -> None:
    axes = _axes("False match rate (%)", "False non-match rate (%)")
    for (name, curve), style in zip(curves.items(), STYLES, strict=False):
        axes.loglog(100 * curve.fmr, 100 * curve.fnmr, label=name, **style)
    axes.set(xlim=(0.001, 100), ylim=(0.01, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    _save(axes, path)


def cmc(ranks: dict[str, np.ndarray], gallery_size: int, path: Path) -> None:
    axes, places = _axes("Rank", "Identification rate (%)"), np.arange(1, min(gallery_size, 20) + 1)
    for (name, own), style in zip(ranks.items(), STYLES, strict=False):
        axes.plot(places, 100 * (own[:, None] <= places).mean(axis=0), marker=".", label=name, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _save(axes, path)
