"""The figure of a recording's modes."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from siftnode.decomposition.excerpts import Excerpt
from siftnode.files import PathLike, replacing
from siftnode.recordings import Channel

COLUMNS = 2000
"""More than a panel has pixels across."""


def modes_figure(excerpt: Excerpt, modes: np.ndarray, names: list[str], method: str) -> Figure:
    """A column for each channel: the signal, then its modes and residue, each to its own scale."""
    channels, rows = len(modes), len(names) + 1
    figure = Figure(figsize=(6 + 3 * channels, 1 + 0.9 * rows), layout="constrained")
    panels = figure.subplots(rows, channels, sharex=True, squeeze=False)
    figure.suptitle(f"{Path(excerpt.path).name}: {method}", parse_math=False)
    for column, channel, signal, its_modes in zip(
        panels.T, excerpt.channels, excerpt.signals, modes, strict=True
    ):
        column[0].set_title(channel_title(channel), parse_math=False)
        column[-1].set_xlabel(excerpt.time_label)
        for panel, row in zip(column, [signal, *its_modes], strict=True):
            shown = _outline(row)
            colour = "black" if row is signal else "tab:blue"
            panel.plot(excerpt.times(shown), row[shown], color=colour, linewidth=0.6)
            panel.margins(x=0)
    for panel, name in zip(panels[:, 0], ["signal", *names], strict=True):
        panel.set_ylabel(name)
    figure.align_ylabels()
    return figure


def channel_title(channel: Channel) -> str:
    return f"Channel {channel.name}" + (f", in {channel.unit}" if channel.unit else "")


def save_figure(figure: Figure, path: PathLike) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format=Path(path).suffix[1:].lower())


def _outline(row: np.ndarray) -> np.ndarray:
    """The samples that draw the same picture as all would: each column's lowest and highest."""
    width = max(len(row) // COLUMNS, 1)
    starts = np.arange(0, len(row) - width + 1, width)
    columns = row[: len(starts) * width].reshape(-1, width)
    leftover = np.arange(columns.size, len(row))
    return np.unique(np.r_[starts + columns.argmin(1), starts + columns.argmax(1), leftover])
