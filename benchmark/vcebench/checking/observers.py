"""Checks of the plugins that only look on: metrics and trackers."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from vcebench.checking.findings import NotApplicable
from vcebench.plugin.registry import Plugin
from vcebench.plugin.specs import MetricSpec, TrackerSpec
from vcebench.plugin.tracker import TrackedCell
from vcebench.suite.choices import Choice

Checks = dict[str, Callable[[], str | None]]


def checks_of(plugin: Plugin[Any], choice: Choice, scratch: Path) -> Checks:
    is_metric = isinstance(plugin.spec, MetricSpec)
    return _metric_checks(plugin, choice) if is_metric else _tracker_checks(plugin, choice, scratch)


def _metric_checks(plugin: Plugin[MetricSpec], choice: Choice) -> Checks:
    truth = np.zeros((40, 48), bool)
    truth[4:14, 6:16] = True
    far = truth[::-1, ::-1].copy()

    def score(prediction: Any, true: Any = truth) -> float:
        metric = plugin.build(choice.options)
        if not math.isfinite(value := float(metric(prediction.copy(), true.copy()))):
            raise AssertionError(f"it returns {value}")
        return value

    def direction() -> None:
        gain = (score(truth) - score(far)) * (1 if plugin.spec.higher_is_better else -1)
        if gain < 0:
            raise AssertionError(
                "a miss beats the truth itself: set higher_is_better the other way"
            )

    def determinism() -> None:
        if score(far | truth) != score(far | truth):
            raise AssertionError("two calls on the same masks differ")

    def volumes() -> None:
        try:
            score(np.stack([far, truth]), np.stack([truth, truth]))
        except Exception as error:
            raise NotApplicable(f"it takes frames only ({type(error).__name__})") from error

    return {
        "returns a number": lambda: f"{score(truth):g} for the truth itself",
        "empty prediction": lambda: f"{score(np.zeros_like(truth)):g}",
        "full prediction": lambda: f"{score(np.ones_like(truth)):g}",
        "direction": direction,
        "determinism": determinism,
        "volumes": volumes,
    }


def _tracker_checks(plugin: Plugin[TrackerSpec], choice: Choice, scratch: Path) -> Checks:
    def follow(status: str, scores: dict[str, float]) -> Callable[[], None]:
        def check() -> None:
            tracker = plugin.build(choice.options)
            tracker.start(
                TrackedCell("check", "check", {"model": "probe", "train.lr": 0.1}, scratch)
            )
            if scores:
                tracker.scalars(1, {"loss": 0.5})
                tracker.pictures(1, {"frame 1": np.zeros((8, 8, 3), np.uint8)})
            tracker.end(status, scores)

        return check

    return {"a whole cell": follow("ok", {"dice": 0.5}), "a failed cell": follow("failed", {})}
