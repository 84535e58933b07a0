"""Training cells as a Slurm job array, through submitit."""

import itertools
import json
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping

from filelock import FileLock

from vcebench.devices import gpu_numbers
from vcebench.errors import InputError, RunStopped, require_extra
from vcebench.files import write_json
from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.workers.batch_job import BatchJob
from vcebench.workers.display import Display
from vcebench.workers.messages import Workplace
from vcebench.workers.pool import Pool

_CELLS_PER_JOB = 12
_MOST_JOBS = 1000  # Slurm's default limit on an array.
_MOST_REQUEUES = 100
_POLL_SECONDS = 1
_POLLS_PER_QUEUE_CHECK = 10


class Cluster:
    def __init__(
        self,
        workplace: Workplace,
        options: Mapping[str, str],
        device: str | None,
        workers: int | None,
        login_node: Pool,
    ) -> None:
        self._submitit = require_extra("submitit", "slurm")
        self._workplace, self._device, self._workers = workplace, device, workers
        self._folder = workplace.out / "slurm"
        self._sbatch = {key.replace("_", "-"): str(value) for key, value in options.items()}
        per_job = self._sbatch.pop("cells-per-job", str(_CELLS_PER_JOB))
        if not re.fullmatch(r"[1-9]\d*", per_job):
            raise InputError(f"--slurm cells-per-job={per_job}: write a whole number.")
        self._cells_per_job = int(per_job)
        for key, value in self._sbatch.items():
            if not re.fullmatch(r"[a-z][a-z-]*", key) or not value.isprintable():
                raise InputError(f"--slurm {key}: write sbatch's options, as in time=2:00:00.")
        gpus = gpu_numbers(device) if device else None
        if not any(key.startswith(("gres", "gpus")) for key in self._sbatch):
            if gpus is not None:
                self._sbatch["gres"] = f"gpu:{max(gpus, default=0) + 1}"
            elif not device:
                say("These jobs ask for no GPU. Add --device cuda, or gres=gpu:1, to get one.")
        if not shutil.which("sbatch"):
            raise InputError("--slurm: there is no sbatch here. Run this on a login node.")
        # Building every model here leaves its pretrained weights in the shared cache.
        self.vet = login_node.vet

    def train(self, cells: list[Cell]) -> None:
        """Submit the cells that no live job holds, and wait for them all."""
        if not cells:
            return
        with FileLock(self._folder / "jobs.lock"):
            ledger = self._folder / "jobs.json"
            jobs: dict[str, str] = json.loads(ledger.read_bytes()) if ledger.exists() else {}
            live = _live_jobs()
            jobs = {name: job for name, job in jobs.items() if job in live}
            if jobs:
                say(f"Picking up {len(set(jobs.values()))} Slurm jobs that are still in the queue.")
            jobs |= self._submit([cell for cell in cells if cell.name not in jobs])
            write_json(ledger, jobs)
        try:
            self._wait(cells, jobs)
        except KeyboardInterrupt:
            raise RunStopped("The jobs go on. The same command picks them up.", 130) from None

    def _submit(self, cells: list[Cell]) -> dict[str, str]:
        size = max(self._cells_per_job, math.ceil(len(cells) / _MOST_JOBS))
        ordered = sorted(cells, key=lambda cell: cell.compilation)
        shared = [list(same) for _, same in itertools.groupby(ordered, lambda c: c.compilation)]
        batches = [same[i : i + size] for same in shared for i in range(0, len(same), size)]
        if not batches:
            return {}
        for cell in cells:
            cell.folder(self._workplace.out).reset(keep_checkpoint=True)
        executor = self._submitit.SlurmExecutor(self._folder, max_num_timeout=_MOST_REQUEUES)
        defaults = {
            "job-name": "vcebench",
            "time": "4:00:00",
            "cpus-per-task": "2",
            "requeue": True,
        }
        executor.update_parameters(
            signal_delay_s=60,
            stderr_to_stdout=True,
            setup=["export HF_HUB_OFFLINE=1"],
            additional_parameters={
                k.replace("-", "_"): v for k, v in (defaults | self._sbatch).items()
            },
        )
        work = [BatchJob(self._workplace, batch, self._device, self._workers) for batch in batches]
        try:
            submitted = executor.submit_array(work)
        except self._submitit.core.utils.FailedJobError as error:
            raise InputError(f"--slurm: sbatch refused the jobs. {error}") from error
        say(f"Submitted {len(batches)} Slurm jobs. Ctrl-C leaves them running.")
        pairs = zip(submitted, batches, strict=True)
        return {cell.name: job.job_id for job, batch in pairs for cell in batch}

    def _wait(self, cells: list[Cell], jobs: dict[str, str]) -> None:
        waiting = list(cells)
        with Display(cells, self._workplace.out) as display:
            for poll in itertools.count():
                live = set(jobs.values()) if poll % _POLLS_PER_QUEUE_CHECK else _live_jobs()
                for cell in list(waiting):
                    folder, job = cell.folder(self._workplace.out), jobs[cell.name]
                    if folder.record()["status"] == "unfinished":
                        if job in live:
                            continue
                        error = f"Slurm job {job} ended before this cell did."
                        folder.fail(cell.record(), error, f"{error} Logs are in {self._folder}.\n")
                    waiting.remove(cell)
                    display.finished(cell)
                if not waiting:
                    return
                time.sleep(_POLL_SECONDS)


def _live_jobs() -> set[str]:
    """From the controller, since without accounting submitit never learns that a job was killed."""
    command = ["squeue", "--noheader", "--all", "--array", "--format=%i", f"--user={os.getuid()}"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise RunStopped(f"Slurm does not answer: {answer.stderr.strip()}. Run the command again.")
    return set(answer.stdout.split())
