"""Figures fit for a paper. Each function returns one, ready to save."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from veilface.experiments.evaluation.metrics import Curve

# Okabe and Ito's colours, which survive colour blindness, each with a line style of its own.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#000000")
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
STYLES: list[dict[str, Any]] = [
    {"color": colour, "linestyle": line} for colour, line in zip(COLOURS, LINES, strict=True)
]
DPI = 150

Cell = tuple[str, np.ndarray | None]  # a caption and a picture


def _axes(xlabel: str, ylabel: str, title: str) -> Axes:
    figure = Figure((5.5, 4.8), DPI, layout="constrained")
    axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel, title=title)
    axes.grid(alpha=0.3)
    return axes


def _with_legend(axes: Axes) -> Figure:
    figure = cast(Figure, axes.figure)
    figure.legend(loc="outside lower center", frameon=False, fontsize="small")
    return figure


def det(curves: Mapping[str, Curve]) -> Figure:
    """FNMR against FMR, on logarithmic axes."""
    axes = _axes("False match rate (%)", "False non-match rate (%)", "")
    for (name, curve), style in zip(curves.items(), cycle(STYLES)):
        fmr = np.r_[1, curve.fmr]
        fnmr = np.r_[curve.fnmr[0], curve.fnmr]
        axes.loglog(100 * fmr, 100 * fnmr, label=name, **style)
    axes.set(xlim=(0.001, 100), ylim=(0.01, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    return _with_legend(axes)


def roc(
    curves: Mapping[str, Curve], title: str, published: Mapping[float, float] | None = None
) -> Figure:
    """TMR against FMR. `published` gives the thesis's TMR at each FMR, in percent."""
    axes = _axes("False match rate (%)", "True match rate (%)", title)
    rates = np.geomspace(1e-4, 1, 200)
    for (name, curve), style in zip(curves.items(), cycle(STYLES)):
        tmr = [100 * curve.tmr_at(rate) for rate in rates]
        axes.semilogx(100 * rates, tmr, label=name, **style)
    if published:
        axes.plot(list(published), list(published.values()), "kx", label="published, on other data")
    axes.set_xlim(0.01, 100)
    axes.xaxis.set_major_formatter("{x:g}")
    return _with_legend(axes)


def cmc(ranks: Mapping[str, np.ndarray], gallery_size: int, title: str = "") -> Figure:
    """The share of probes whose own reference is within each rank, up to 20."""
    axes = _axes("Rank", "Identification rate (%)", title)
    places = np.arange(1, min(gallery_size, 20) + 1)
    for (name, own), style in zip(ranks.items(), cycle(STYLES)):
        identified = (own[:, None] <= places).mean(axis=0)
        axes.plot(places, 100 * identified, marker=".", label=name, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _with_legend(axes)


def histogram(values: Mapping[str, np.ndarray], xlabel: str, title: str) -> Figure:
    """An outline for each set of values, over the same bins."""
    axes = _axes(xlabel, "Share of pictures (%)", title)
    edges = np.histogram_bin_edges(np.hstack([*values.values()]), 30)
    for (name, own), style in zip(values.items(), cycle(STYLES)):
        counts, _ = np.histogram(own, edges)
        axes.stairs(100 * counts / max(len(own), 1), edges, label=name, linewidth=1.5, **style)
    return _with_legend(axes)


def lines(
    curves: Mapping[str, tuple[Sequence, Sequence]], xlabel: str, ylabel: str, log_x: bool = False
) -> Figure:
    """A line for each pair of x and y values."""
    axes = _axes(xlabel, ylabel, "")
    for number, ((name, (x, y)), style) in enumerate(zip(curves.items(), cycle(STYLES))):
        marker = "o^"[number // len(STYLES) % 2]  # it changes when the styles repeat
        axes.plot(x, y, marker=marker, markersize=4, label=name, **style)
    axes.set_xscale("log" if log_x else "linear")
    return _with_legend(axes)


def pictures(rows: Mapping[str, Sequence[Cell]], title: str) -> Figure:
    """Rows with headings, and a caption under each picture. A missing picture is left blank."""
    columns = max(map(len, rows.values()))
    has_captions = any(caption for row in rows.values() for caption, _ in row)
    step = 1.55 if has_captions else 1.35  # in picture heights
    picture_inches = 6.8 / (1.05 * columns)
    figure = Figure((7, 0.4 + picture_inches * step * len(rows)), DPI, layout="constrained")
    axes = figure.add_subplot(title=title)
    for line, (heading, row) in enumerate(rows.items()):
        top = line * step + 0.3
        axes.text(0, top - 0.07, heading, fontsize="small")
        for column, (caption, picture) in enumerate(row):
            left = 1.05 * column
            if picture is not None:
                axes.imshow(picture, extent=(left, left + 1, top + 1, top), interpolation="none")
            axes.text(left + 0.5, top + 1.04, caption, ha="center", va="top", fontsize="x-small")
    axes.set(xlim=(0, 1.05 * columns), ylim=(step * len(rows), 0))
    axes.axis("off")
    return figure
