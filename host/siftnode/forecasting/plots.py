"""The figure of a recording's forecasts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from siftnode.decomposition.excerpts import Excerpt
from siftnode.decomposition.plots import channel_title
from siftnode.forecasting.comparison import Forecast
from siftnode.recordings.figures import literal

SHOWN = 80
DRAWN = ("iemd-elm", "autoregression")
"""More lines than these would hide the signal."""


def forecast_figure(excerpt: Excerpt, forecasts: Sequence[Forecast]) -> Figure:
    """A row for each channel: the last tests and the future, beside every method's error."""
    figure = Figure(figsize=(12, 1 + 2.8 * len(forecasts)), layout="constrained")
    figure.suptitle(literal(Path(excerpt.path).name))
    panels = figure.subplots(len(forecasts), 2, squeeze=False, width_ratios=[5, 2])
    for (course, errors), channel, result in zip(panels, excerpt.channels, forecasts, strict=True):
        colours = {method: f"C{number}" for number, method in enumerate(result.future)}
        course.set_title(channel_title(channel), loc="left")
        _draw_course(course, excerpt, result, colours)
        _draw_errors(errors, result, colours)
    courses = panels[0, 0].get_legend_handles_labels()
    figure.legend(*courses, loc="outside lower left", ncols=4, frameon=False)
    return figure


def _draw_course(panel: Axes, excerpt: Excerpt, result: Forecast, colours: dict[str, str]) -> None:
    steps = result.actual.shape[1]
    tested = result.origins[-SHOWN:] + steps - 1
    future = excerpt.times(tested[-1] + 1 + np.arange(steps))
    panel.plot(excerpt.times(tested), result.actual[-SHOWN:, -1], "k", label="signal")
    for method in DRAWN:
        colour, label = colours[method], f"{method}, {steps} ahead"
        predicted = result.predicted[method][-SHOWN:, -1]
        panel.plot(excerpt.times(tested), predicted, color=colour, linewidth=1, label=label)
        panel.plot(future, result.future[method], ".--", color=colour, linewidth=1)
    panel.axvspan(excerpt.times(tested)[-1], future[-1], color="0.9", label="future")
    panel.set_xlabel(excerpt.time_label)
    panel.ticklabel_format(useOffset=False)


def _draw_errors(panel: Axes, result: Forecast, colours: dict[str, str]) -> None:
    steps = result.actual.shape[1]
    if steps == 1:
        heights = [error[0] for error in result.errors.values()]
        panel.barh(list(colours), heights, color=list(colours.values()))
        panel.invert_yaxis()
        panel.set_xlabel("RMS error")
        panel.xaxis.set_major_locator(MaxNLocator(4))
        return
    for method, error in result.errors.items():
        panel.plot(np.arange(1, steps + 1), error, color=colours[method], label=method)
    panel.set(xlabel="Steps ahead", ylabel="RMS error", ylim=(0, None))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
