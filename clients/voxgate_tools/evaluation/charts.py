"""Charts as inline SVG, whose text and axes take the colour of the page."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from voxgate_models.arrays import Floats
from voxgate_tools.evaluation.metrics import Curve

type Line = tuple[Sequence[float] | Floats, Sequence[float] | Floats]

_DET_TICKS_PERCENT = np.array([0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80])
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999933", "#888888"]
_INK = "#010101"


def det_curves(
    curves: Mapping[str, Curve], operating_point: tuple[float, float] | None = None
) -> str:
    """Error trade-offs on normal-deviate axes. `operating_point` is a (FAR, FRR) to mark."""
    ticks = ndtri(_DET_TICKS_PERCENT / 100)
    labels = [f"{tick:g}" for tick in _DET_TICKS_PERCENT]
    low, high = ndtri([0.00005, 0.9])

    def deviates(rates: Floats | float) -> Floats:
        return np.asarray(ndtri(np.clip(rates, 1e-6, 1 - 1e-6)))

    def draw(axes: Axes) -> None:
        axes.plot([low, high], [low, high], color=_INK, linewidth=0.5, linestyle=":")
        for label, curve in curves.items():
            axes.plot(deviates(curve.far), deviates(curve.frr), label=label)
        if operating_point:
            x, y = (np.clip(deviates(rate), low, high) for rate in operating_point)
            axes.plot(x, y, "o", color=_INK, label="live policy", clip_on=False)
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
        axes.set(xlim=(low, high), ylim=(low, high), xlabel="FAR %", ylabel="FRR %")

    return _svg(draw, 4.6, "best")


def lines(
    named: Mapping[str, Line],
    x_label: str,
    y_label: str,
    top: float | None = None,
    dots: bool = True,
) -> str:
    def draw(axes: Axes) -> None:
        for label, (x, y) in named.items():
            axes.plot(x, y, label=label, marker="o" if dots else "", markersize=4)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, top))

    return _svg(draw, 3.6, "upper left")


def _svg(
    draw: Callable[[Axes], None], height: float, legend_place: Literal["best", "upper left"]
) -> str:
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The browser draws the text, so glyphs that matplotlib's font lacks do not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcParams.update(
            {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "voxgate"}
        )
        figure = Figure((5, height), layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(color=_COLOURS)
        draw(axes)
        axes.grid(color=_INK, alpha=0.12)
        axes.tick_params(colors=_INK, labelsize=9)
        axes.spines[:].set_color(_INK)
        axes.legend(loc=legend_place, frameon=False, fontsize=9)
        page = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(page, format="svg", transparent=True, metadata=no_metadata)
    svg = page.getvalue()
    return svg[svg.index("<svg") :].replace(_INK, "currentColor")
