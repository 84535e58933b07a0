"""The metrics that every cell has. A plugin's metrics join these."""

MEANS = ("dice", "iou", "miou", "sensitivity", "precision", "hd", "hd95", "assd")
"""Scored for each frame and class, and then averaged."""
DETECTION = ("roc_auc", "average_precision", "frame_sensitivity")
"""Of telling frames with foreground from negatives. Scored for each cell, and then averaged."""
FALSE_ALARMS = 0.05
"""The share of negatives that `frame_sensitivity` may flag."""
METRICS = (*MEANS, "missed", "false_alarm_rate", "pooled_dice", *DETECTION)
LOWER_IS_BETTER = {"hd", "hd95", "assd", "missed", "false_alarm_rate"}
