"""From a window's features to its verdict.

ELM and SVM are one network here: standardise, project, an optional hidden layer (the ELM's random
units or the SVM's support vectors), and outputs that see both the projection and the hidden layer.
"""

from collections import namedtuple

from siftcore.compilers import const, integers, micropython
from siftcore.features import AT_RAILS, RMS, STUCK_AXES
from siftcore.layers import (
    UNRIVALLED,
    follow_curve,
    measure_distances,
    score_pairs,
    standardise,
    weigh,
)
from siftcore.pausing import give_way

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from siftcore.features import Pause

# Verdicts that are no class. They are numbered from -1 down, so they index from the end.
RESERVED_LABELS = ("clipped", "flat", "stopped", "unknown")
UNKNOWN = const(-1)
STOPPED = const(-2)
FLAT = const(-3)
CLIPPED = const(-4)

# A result.
LABEL = const(0)
NEAREST = const(1)
CONFIDENCE = const(2)  # per mille
RESULT_SIZE = const(3)

Classifier = namedtuple(
    "Classifier",
    (
        "features",
        "inputs",
        "units",
        "radial",
        "outputs",
        "pairwise",
        "classes",
        "regions",
        "margin_shift",
        "most_at_rails",
        "live_axes",
        "stopped_rms",
        "scaling",
        "projection",
        "hidden",
        "activation",
        "output",
        "familiar",
        "calibration",
    ),
)

Scratch = namedtuple("Scratch", ("standard", "layer", "sums"))


def make_scratch(classifier: Classifier) -> Scratch:
    return Scratch(
        integers(classifier.features),
        integers(classifier.inputs + classifier.units + 4),
        integers(max(classifier.outputs, classifier.regions)),
    )


@micropython.native
def judge(
    features: "Any",
    condition: "Any",
    classifier: Classifier,
    scratch: Scratch,
    scores: "Any",
    result: "Any",
    pause: "Pause",
) -> None:
    """Fill `scores`, one per class, and `result`."""
    sums = scratch.sums
    standardise(classifier.scaling, features, scratch.standard, classifier.features)
    _score(classifier, scratch, scores, pause)
    give_way(pause)

    nearest = 0
    margin = UNRIVALLED
    for index in range(1, classifier.classes):
        lead = scores[nearest] - scores[index]
        if lead < 0:
            nearest = index
            margin = -lead
        elif lead < margin:
            margin = lead

    measure_distances(classifier.familiar, scratch.standard, sums, 0, pause)
    strangeness = sums[0]
    for index in range(1, classifier.regions):
        if sums[index] < strangeness:
            strangeness = sums[index]

    quiet = condition[RMS] < classifier.stopped_rms
    # On a machine at rest, one axis of a coarse sensor may well not move.
    if condition[RMS] == 0 or (condition[STUCK_AXES] & classifier.live_axes and not quiet):
        label = FLAT
    elif condition[AT_RAILS] > classifier.most_at_rails:
        label = CLIPPED
    elif quiet:
        label = STOPPED
    elif strangeness > 0:
        label = UNKNOWN
    else:
        label = nearest

    sums[0] = min(margin >> classifier.margin_shift, 65535) - 32768
    follow_curve(classifier.calibration, sums, 0, 1)
    result[LABEL] = label
    result[NEAREST] = nearest
    result[CONFIDENCE] = sums[0] if label >= 0 else 0


@micropython.native
def _score(classifier: Classifier, scratch: Scratch, scores: "Any", pause: "Pause") -> None:
    layer = scratch.layer
    weigh(classifier.projection, scratch.standard, layer, 0, pause)
    give_way(pause)
    if classifier.radial:
        measure_distances(classifier.hidden, layer, layer, classifier.inputs, pause)
    else:
        weigh(classifier.hidden, layer, layer, classifier.inputs, pause)
    follow_curve(classifier.activation, layer, classifier.inputs, classifier.units)
    give_way(pause)
    if classifier.pairwise:
        weigh(classifier.output, layer, scratch.sums, 0, pause)
        score_pairs(scratch.sums, scores, classifier.classes)
    else:
        weigh(classifier.output, layer, scores, 0, pause)
