"""Time vcebench's step: step_vcebench.py MODEL STRATEGY DEVICE SIZE resident|streamed"""

import itertools
import sys

from vcebench.running.runner import CellRunner

from timing import seconds_per_step
from vcebench.planning.crossing import plan_cells
from vcebench.running.environment import peak_memory_mb
from vcebench.suite.load import load_suite
from vcebench.training import feed
from vcebench.training.modes import fastest_mode, tune_process
from vcebench.training.trainer import Trainer


def main(model, strategy, device, size, source):
    if source == "streamed":
        feed._room = lambda _: 0
    tune_process(device)
    suite = load_suite("table2", {"models": model, "strategies": strategy, "train.size": size})
    cell, runner = plan_cells(suite)[0], CellRunner(suite.registry, device)
    trainer = Trainer(
        runner.job(cell), fastest_mode(device, cell.train, [], shared_steps=36_000)[0]
    )
    numbers = itertools.count()
    print(
        seconds_per_step(lambda: trainer.take_step(next(numbers)), device), peak_memory_mb(device)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
