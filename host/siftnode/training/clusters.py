"""Stand in for many windows with a few points."""

import numpy as np
from sklearn.cluster import KMeans

_MOST_POINTS = 2000


def summarise(points: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` cluster centres, and the share of the points that each stands for."""
    if len(points) <= most:
        return points, np.full(len(points), 1 / len(points))
    sample = points[:: -(-len(points) // _MOST_POINTS)]
    clusters = KMeans(most, n_init=1, max_iter=20, random_state=0).fit(sample)
    sizes = np.bincount(clusters.labels_, minlength=most)
    return clusters.cluster_centers_[sizes > 0], sizes[sizes > 0] / len(sample)
