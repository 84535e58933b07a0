"""The version of the harness's part in a training."""

TRAINING_RULES = 1
"""Raise this when a change moves a seeded loss, or a default setting. Everything then retrains."""
