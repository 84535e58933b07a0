"""What `--dry-run` prints."""

from collections import Counter

import pandas as pd

from vcebench.messages import counted, duration, printable


def print_plan(plan: pd.DataFrame) -> None:
    if plan.empty:
        print("The board has every cell.")
        return
    for dataset, folds in plan.attrs["splits"].items():
        for number, sides in enumerate(folds):
            fold = f", fold {number}" if len(folds) > 1 else ""
            print(printable(f"{dataset}{fold}: {describe_split(sides)}"))
    columns = [name for name in plan if name != "cell" and (plan[name] != "").any()]
    print(printable(f"\n{plan[columns].to_string(index=False)}\n"))
    counts = ", ".join(f"{count} {state}" for state, count in Counter(plan["state"]).items())
    print(f"{counted(len(plan), 'cell')}: {counts}")
    if seconds := plan.attrs.get("seconds"):
        print(f"This will take about {duration(seconds)}.")
    if "pruned" in plan.attrs:
        lines = [f"--prune would delete {name}" for name in plan.attrs["pruned"]]
        print(printable("\n".join(lines)) or "--prune would delete nothing.")


def describe_split(sides: dict[str, dict[str, int]]) -> str:
    return "; ".join(
        f"{side} {counted(count['frames'], 'frame')}"
        + (f" of {counted(count['volumes'], 'volume')}" if "volumes" in count else "")
        + f" in {counted(count['groups'], 'group')}"
        for side, count in sides.items()
        if count["frames"]
    )
