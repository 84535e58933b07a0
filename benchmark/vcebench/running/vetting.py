"""Trying a cell's model and strategy together, before anything trains."""

from vcebench.errors import InputError
from vcebench.planning.cells import Cell
from vcebench.running.runner import CellRunner
from vcebench.training.optimisers import unread_settings
from vcebench.workers.messages import Outcome


def vet(cell: Cell, runner: CellRunner) -> Outcome:
    """Building the networks also fetches any pretrained weights."""
    try:
        unread, reason = unread_settings(runner.job(cell).new_strategy(), cell.train)
    except InputError as error:
        return Outcome("refused", str(error))
    except (Exception, SystemExit):
        return Outcome("ok")  # A fault, not a refusal: the cell will fail, and keep the traceback.
    if not unread:
        return Outcome("ok")
    swept = {part.partition("=")[0] for part in cell.variant.split(", ")}
    # Such a sweep would train one recipe several times, and name a winner.
    pointless = swept & set(unread) and "optimiser" not in swept
    message = f"train.{' and train.'.join(unread)} would have no effect: {reason}"
    return Outcome("refused" if pointless else "ok", message)
