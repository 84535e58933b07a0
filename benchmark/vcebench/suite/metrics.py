"""The metrics that every cell has. A plugin's metrics join these."""

MEANS = ("dice", "iou", "miou", "sensitivity", "precision", "hd", "hd95", "assd")
"""Scored for each frame and class, and then averaged."""
METRICS = (*MEANS, "missed", "false_alarm_rate", "pooled_dice")
LOWER_IS_BETTER = {"hd", "hd95", "assd", "missed", "false_alarm_rate"}
