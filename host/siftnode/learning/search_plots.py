"""The scores of a search for c and g, as a contour map and as a surface."""

import numpy as np
from matplotlib.figure import Figure

from siftnode.errors import SiftnodeError
from siftnode.learning.grid_search import GridSearch

AXIS_LABELS = {"xlabel": "log$_2$ c", "ylabel": "log$_2$ g"}
SCORE_LABEL = "Cross-validated balanced accuracy (%)"


def search_figure(search: GridSearch) -> Figure:
    if min(search.scores.shape) < 2:
        raise SiftnodeError("a plot of the search needs at least two values each of c and g")
    grid_c, grid_g = np.meshgrid(search.log2_c, search.log2_g)
    percent = 100 * search.scores
    best_c, best_g = np.log2(search.c), np.log2(search.g)
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle(
        f"SVM with the {search.machine.kernel} kernel: {100 * search.score:.1f}% "
        f"at c = $2^{{{best_c:g}}}$, g = $2^{{{best_g:g}}}$"
    )

    flat = figure.add_subplot(1, 2, 1, **AXIS_LABELS)
    bands = flat.contourf(grid_c, grid_g, percent, levels=10)
    figure.colorbar(bands, label=SCORE_LABEL)
    flat.plot(best_c, best_g, "*", color="red", markersize=14, clip_on=False, label="chosen")
    if not search.converged.all():
        stopped = grid_c[~search.converged], grid_g[~search.converged]
        flat.plot(*stopped, "x", color="grey", markersize=4, label="stopped at its bound")
    flat.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)

    raised = figure.add_subplot(1, 2, 2, projection="3d", zlabel="Accuracy (%)", **AXIS_LABELS)
    raised.plot_surface(grid_c, grid_g, percent, cmap=bands.cmap, norm=bands.norm)
    raised.view_init(elev=30, azim=130)
    raised.set_box_aspect(None, zoom=0.9)
    return figure
