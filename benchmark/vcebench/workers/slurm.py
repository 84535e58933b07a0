"""Doing work as a Slurm job array, through submitit."""

import itertools
import json
import math
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock

from vcebench.devices import gpu_numbers
from vcebench.digests import digest
from vcebench.errors import InputError, RunStopped, refuse, require_extra
from vcebench.files import write_file, write_json
from vcebench.messages import say
from vcebench.planning.states import record_failure, state_of
from vcebench.workers.display import Display
from vcebench.workers.local import LocalWorkers, describe_slots, find_slots
from vcebench.workers.process import Worker
from vcebench.workers.tasks import Pace, Work, Workplace

MOST_JOBS = 1000  # Slurm's default limit on an array.
_CELLS_PER_JOB = 12
_MOST_REQUEUES = 100
_POLL_SECONDS = 1
_POLLS_PER_QUEUE_CHECK = 10


@dataclass
class BatchJob:
    """What runs on a compute node: the same workers as on one machine."""

    workplace: Workplace
    work: list[Work]
    device: str | None
    workers: int | None
    _running: ClassVar[LocalWorkers | None] = None
    """On the class, so that it is not pickled with the job."""

    def __call__(self) -> None:
        try:
            slots = find_slots(self.device, self.workers)
        except InputError as error:
            job = require_extra("submitit", "slurm").JobEnvironment().job_id
            write_file(self.workplace.out / "slurm" / f"{job}.refused", str(error))
            raise
        say(describe_slots(slots, [one.cells[0].train for one in self.work]))
        with LocalWorkers(self.workplace, slots, Worker(), handles_signals=False) as workers:
            BatchJob._running = workers
            # It goes on until it is killed: Slurm does not requeue a job that ends by itself.
            signal.signal(signal.SIGTERM, lambda *_: workers.checkpoint())
            workers.do(self.work, {})

    def checkpoint(self) -> Any:
        """submitit calls this on USR2, as near the time limit, and then requeues the job."""
        if workers := self._running:
            workers.stop(RunStopped("Slurm is taking the node back."))
            workers.wait_until_idle()
        return require_extra("submitit", "slurm").helpers.DelayedSubmission(self)


class SlurmWorkers:
    def __init__(
        self,
        workplace: Workplace,
        options: Mapping[str, str],
        device: str | None,
        workers: int | None,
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
        asked = [f"{k}={v}" for k, v in self._sbatch.items() if k.startswith(("gres", "gpus"))]
        if "gpu" in " ".join(asked):
            self._device = device or "cuda"  # Or a job that cannot use its GPU would only hold it.
        elif gpus is not None and not asked:
            self._sbatch["gres"] = f"gpu:{max(gpus, default=0) + 1}"
        elif not device:
            say("These jobs ask for no GPU. Add --device cuda, or gres=gpu:1, to get one.")
        if not shutil.which("sbatch"):
            raise InputError("--slurm: there is no sbatch here. Run this on a login node.")

    def do(self, work: list[Work], paces: Mapping[str, Pace]) -> None:
        """Submit the work that no live job holds, and wait for all of it."""
        with FileLock(self._folder / "jobs.lock"):
            jobs = queued_jobs(self._workplace.out)
            if jobs:
                say(f"Picking up {len(set(jobs.values()))} Slurm jobs that are still in the queue.")
            jobs |= self._submit([one for one in work if _ticket(one) not in jobs])
            write_json(self._folder / "jobs.json", jobs)
        try:
            self._wait(work, jobs)
        except KeyboardInterrupt:
            raise RunStopped("The jobs go on. The same command picks them up.", 130) from None

    def _submit(self, work: list[Work]) -> dict[str, str]:
        if not (batches := batched(work, self._cells_per_job)):
            return {}
        for cell in (cell for one in work for cell in one.cells):
            cell.evaluation(self._workplace.out).forget_failure()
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
        jobs = [BatchJob(self._workplace, batch, self._device, self._workers) for batch in batches]
        try:
            submitted = executor.submit_array(jobs)
        except self._submitit.core.utils.FailedJobError as error:
            raise InputError(f"--slurm: sbatch refused the jobs. {error}") from error
        say(f"Submitted {len(batches)} Slurm jobs. Ctrl-C leaves them running.")
        pairs = zip(submitted, batches, strict=True)
        return {_ticket(one): job.job_id for job, batch in pairs for one in batch}

    def _wait(self, work: list[Work], jobs: dict[str, str]) -> None:
        out, waiting, refusals = self._workplace.out, list(work), []
        with Display(work, out, {}, workers=0) as display:
            for poll in itertools.count():
                live = set(jobs.values()) if poll % _POLLS_PER_QUEUE_CHECK else _live_jobs()
                still = []
                for one in waiting:
                    job = jobs[_ticket(one)]
                    if (refusal := self._folder / f"{job}.refused").exists():
                        refusals.append(f"On the compute node: {refusal.read_text('utf-8')}")
                    elif not _has_ended(one, out) and job in live:
                        still.append(one)
                    else:
                        if not _has_ended(one, out):
                            error = f"Slurm job {job} ended before this cell did."
                            record_failure(
                                one.cells, out, one.forced, error, f"Logs are in {self._folder}.\n"
                            )
                        display.finished(one)
                if not (waiting := still):
                    break
                time.sleep(_POLL_SECONDS * max(1, len(waiting) / 50))  # Spares a shared disk.
        refuse(refusals)


def batched(work: list[Work], size: int) -> list[list[Work]]:
    """A job holds one compilation, unless that would take more jobs than an array may have."""

    def compilation(one: Work) -> str:
        return one.cells[0].compilation

    ordered = sorted(work, key=compilation)
    shared = [list(same) for _, same in itertools.groupby(ordered, compilation)]
    if sum(math.ceil(len(same) / size) for same in shared) > MOST_JOBS:
        shared, size = [ordered], max(size, math.ceil(len(work) / MOST_JOBS))
    return [same[start : start + size] for same in shared for start in range(0, len(same), size)]


def queued_jobs(out: Path) -> dict[str, str]:
    """For each piece of the folder's work that a live job holds, that job."""
    ledger = out / "slurm/jobs.json"
    if not ledger.exists() or not shutil.which("squeue"):
        return {}
    live = _live_jobs()
    return {name: job for name, job in json.loads(ledger.read_bytes()).items() if job in live}


def _ticket(work: Work) -> str:
    """Names all that a job was asked for, so that one which does less is not waited on."""
    first = work.cells[0]
    asked = [cell.name for cell in work.cells], [column.key for column in first.metrics]
    return f"{first.training_name}_{digest(asked, work.forced)}"


def _has_ended(work: Work, out: Path) -> bool:
    return all(
        cell.evaluation(out).failure() is not None
        or state_of(cell, out, work.forced).needs == "nothing"
        for cell in work.cells
    )


def _live_jobs() -> set[str]:
    """From the controller, since without accounting submitit never learns that a job was killed."""
    command = ["squeue", "--noheader", "--all", "--array", "--format=%i", f"--user={os.getuid()}"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise RunStopped(f"Slurm does not answer: {answer.stderr.strip()}. Run the command again.")
    return set(answer.stdout.split())
