"""The tables with a line per method: labels needed, and cost."""

from vcebench.analysis.boards import Board
from vcebench.analysis.efficiency import NEARLY, all_labels_row, by_method, smallest_sufficient
from vcebench.analysis.rows import by_hardware, mean_cost
from vcebench.reporting.document import Table, Value
from vcebench.reporting.numbers import Shown, number


def efficiency_table(board: Board, dice: Shown) -> Table:
    lines = []
    for method, rows in by_method(board).items():
        reference = all_labels_row(board, rows[0])
        if reference and reference.mean("dice") and rows[0].entry.budget != "all":
            enough = smallest_sufficient(rows, reference)
            needed = Value(enough.entry.budget, enough.labels) if enough else Value("not reached")
            lines.append([Value(method), dice.value(reference.mean("dice")), needed])
    note = f"The smallest budget whose mean Dice reaches {NEARLY:.0%} of the reference: "
    note += "the baseline's Dice with all labels or, without that row, the method's own."
    return Table(
        "Labels needed", ["Method", "Reference", "Labels needed"], lines, 1, note, "efficiency"
    )


def cost_table(board: Board) -> Table:
    columns = {
        "Parameters": ("parameters", ",.0f"),
        "Training (s)": ("train_seconds", ".1f"),
        "Memory (MB)": ("peak_memory_mb", ".0f"),
        "Frames/s": ("frames_per_second", ".0f"),
    }
    timed = [
        ((method, hardware), cells)
        for method, rows in by_method(board).items()
        if not rows[0].entry.outside
        for hardware, cells in by_hardware(rows).items()
    ]
    note = "Means per cell. Memory is the peak in training; frames a second is for inference."
    heads = ["Method"]
    if len({hardware for (_, hardware), _ in timed}) > 1:
        heads.append("Hardware")
        note += " Compare only lines with the same hardware."
    lines = [
        [*map(Value, names[: len(heads)])]
        + [number(mean_cost(cells, name), form) for name, form in columns.values()]
        for names, cells in timed
    ]
    return Table("Cost", [*heads, *columns], lines, len(heads), note, "cost")
