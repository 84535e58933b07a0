"""Frame-level detection: does this frame show anything at all?"""

import math

import numpy as np

from vcebench.scoring.aggregate import Columns
from vcebench.suite.metrics import DETECTION, FALSE_ALARMS


def detection_scores(scores: Columns) -> dict[str, float]:
    """Frames are ranked by their `peak`. NaN without that, or without both kinds of frame."""
    _, first, frame_of = np.unique(scores["id"], return_index=True, return_inverse=True)
    shows = np.bincount(frame_of, scores["true"]) > 0
    peaks = scores["peak"][first] if "peak" in scores else np.array([math.nan])
    if shows.all() or not shows.any() or np.isnan(peaks).any():
        return dict.fromkeys(DETECTION, math.nan)
    from sklearn import metrics  # Slow to import.

    false_alarms, found, _ = metrics.roc_curve(shows, peaks, drop_intermediate=False)
    return {
        "roc_auc": float(metrics.auc(false_alarms, found)),
        "average_precision": float(metrics.average_precision_score(shows, peaks)),
        "frame_sensitivity": float(found[false_alarms <= FALSE_ALARMS].max()),
    }
