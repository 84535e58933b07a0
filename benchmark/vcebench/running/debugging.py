"""`run --debug`: one cell, in this process, with nothing between it and a debugger."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import torch

from vcebench.files import PathLike
from vcebench.messages import say
from vcebench.planning.cells import RULES, Cell
from vcebench.planning.plan import Plan
from vcebench.reporting.report import write_summaries
from vcebench.running.cell import CellRunner
from vcebench.store.results import read_results, results_table
from vcebench.suite.load import SuiteSource, load_suite
from vcebench.workers.local import describe_slots, find_slots
from vcebench.workers.tasks import Work, Workplace


def debug_one_cell(
    suite: SuiteSource, out: PathLike | None, overrides: Mapping[str, object], device: str | None
) -> pd.DataFrame:
    """Its result goes to a folder of its own, since a debugger may have changed anything."""
    slot, loaded = find_slots(device, None)[0], load_suite(suite, overrides)
    say(describe_slots([slot], [train for train, _ in loaded.trains]))
    if slot.device != "cpu":
        torch.cuda.set_device(slot.device)
    plan = Plan.of(loaded, out)
    cell = min(plan.planned, key=lambda cell: _interest(cell, plan))
    cell = replace(cell, train=cell.train.model_copy(update={"compile": False, "capture": False}))
    plan = replace(plan, out=plan.out / "debug", planned=[cell])
    say(f"Debugging {cell}, in {plan.out}")
    workplace = Workplace(plan.out, math.inf, RULES, trackers=plan.suite.trackers, debugging=True)
    runner = CellRunner(workplace, slot, lambda: False, lambda _: None, plan.suite.registry)
    runner.do(Work([cell], cell.train.steps, forced=uuid.uuid4().hex))
    leaderboard = plan.leaderboard([cell], finished=True)
    with plan.folder.lock():
        plan.folder.save(leaderboard)
    write_summaries(plan.folder)
    table = results_table(read_results(plan.folder.with_outside_rows(leaderboard)))
    table.attrs.update(out=plan.out, leaderboard=plan.folder.file_of(leaderboard), failures=0)
    return table


def _interest(cell: Cell, plan: Plan) -> tuple[bool, int]:
    """First a cell that has failed, and then the one with the most of the user's own code."""
    own = sum(choice.origin != "vcebench" for choice in (cell.model, cell.strategy))
    return cell.evaluation(plan.out).failure() is None, -own
