"""Time vcebench's step: step_vcebench.py MODEL STRATEGY DEVICE SIZE resident|streamed"""

import itertools
import sys
from dataclasses import replace

from turns import serve
from vcebench.planning.crossing import plan_cells
from vcebench.running.training import CellTrainer
from vcebench.suite.load import load_suite
from vcebench.training.machine import peak_memory_mb
from vcebench.training.modes import tune_process
from vcebench.training.trainer import Trainer


def main(model, strategy, device, size, source):
    tune_process(device)
    suite = load_suite("table2", {"models": model, "strategies": strategy, "train.size": size})
    cell, cells = plan_cells(suite)[0], CellTrainer(suite.registry, device)
    job, (mode, _) = cells.job(cell), cells.first_mode(cell)
    job = replace(job, data=replace(job.data, streamed=source == "streamed"))
    trainer = Trainer(job, replace(mode, compiled=device != "cpu"))
    numbers = itertools.count()
    serve(lambda: trainer.take_step(next(numbers)), device, lambda: peak_memory_mb(trainer))


if __name__ == "__main__":
    main(*sys.argv[1:])
