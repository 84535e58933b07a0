"""Trying a cell's model and strategy together, before anything trains."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from vcebench.checking.logits import require_logits
from vcebench.checking.parts import require_sound_parts
from vcebench.errors import InputError
from vcebench.planning.cells import Cell
from vcebench.running.tracking import build_tracker
from vcebench.running.training import CellTrainer
from vcebench.suite.choices import Choice
from vcebench.training.modes import Mode
from vcebench.training.optimisers import unread_settings
from vcebench.workers.tasks import Outcome


def vet(cell: Cell, trainer: CellTrainer, trackers: Iterable[Choice]) -> Outcome:
    """Building the networks also fetches any pretrained weights."""
    try:
        job = trainer.job(cell)
        strategy = job.new_strategy()
        with _only_refusals():
            network = Mode(trainer.device, channels_last=False).place(strategy.scored_network())
            outputs = require_logits(network, job.train.size, trainer.device)
            if cell.scoring.size:
                require_logits(network, cell.scoring.size, trainer.device)
            require_sound_parts(job, outputs > 1, trainer.device)
    except InputError as error:
        return Outcome("refused", str(error))
    for choice in trackers:
        try:
            with _only_refusals():
                build_tracker(choice, trainer.registry)
        except InputError as error:
            return Outcome("fatal", f"{choice.place}: '{choice.label}' cannot be used. {error}")
    unread, reason = unread_settings(strategy, cell.train)
    # Such a sweep would train one recipe several times, and name a winner.
    pointless = cell.swept & set(unread) and "optimiser" not in cell.swept
    message = f"train.{' and train.'.join(unread)} would have no effect: {reason}" if unread else ""
    return Outcome("refused" if pointless else "ok", message, strategy.unlabelled_batches > 0)


@contextmanager
def _only_refusals() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception:
        pass  # A fault, not a refusal. It shows again in its cells, with the traceback.
