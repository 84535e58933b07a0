"""Against a real Slurm: scripts/with-slurm pytest tests/running/test_slurm.py"""

import json
import os
import signal
import subprocess

import pytest

import vcebench
from support import TINY, VCEBENCH, cli, wait_for, write_model, write_suite

pytestmark = [
    pytest.mark.skipif("VCEBENCH_TEST_SLURM" not in os.environ, reason="needs scripts/with-slurm"),
    pytest.mark.xdist_group("slurm"),
]
SLURM = ["--slurm", "partition=test,time=10,cpus-per-task=1"]


def gated_suite(tmp_path):
    """Its steps are slow while the file `slow` exists."""
    (slow := tmp_path / "slow").touch()
    body = (
        f"'SLURM_JOB_ID' in os.environ and open('{tmp_path}/started', 'w').close() is None "
        f"and time.sleep(0.5 * os.path.exists('{slow}'))"
    )
    plugin = write_model(tmp_path / "mine.py", body)
    return write_suite(
        tmp_path,
        plugins=plugin,
        models=["mine", "colour"],
        seeds=[0, 1],
        train=TINY | {"steps": 300},
    )


def jobs(out):
    return json.loads((out / "slurm/jobs.json").read_text())


def test_a_requeued_job_resumes_and_a_run_can_be_left_and_picked_up(tmp_path):
    suite, out = gated_suite(tmp_path), tmp_path / "run"
    # A shell's background jobs inherit an ignored SIGINT.
    interruptible = ["env", "--default-signal=INT"]
    first = subprocess.Popen([*interruptible, *VCEBENCH, "run", suite, "--out", out, *SLURM])
    wait_for((tmp_path / "started").exists)
    first.send_signal(signal.SIGINT)
    assert first.wait(60) == 130
    submitted = jobs(out)
    assert (len(submitted), len(set(submitted.values()))) == (4, 2)  # A job per compilation.
    job = next(job for cell, job in submitted.items() if cell.startswith("mine"))
    subprocess.run(["scancel", "--signal=TERM", job], check=True)  # What pre-emption sends.
    wait_for(lambda: list(out.glob("trainings/mine*/checkpoint.safetensors")))
    subprocess.run(["scancel", "--signal=USR2", job], check=True)  # What nearing the limit sends.
    wait_for(
        lambda: any("Exiting gracefully" in log.read_text() for log in out.glob("slurm/*.out"))
    )
    (tmp_path / "slow").unlink()
    second = subprocess.Popen([*VCEBENCH, "run", suite, "--out", out, *SLURM])

    def finished():
        # Slurm holds a requeued job back for two minutes.
        subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], capture_output=True)
        return second.poll() is not None

    wait_for(finished, 240)
    results = vcebench.load_results(out)
    assert (second.returncode, list(results["resumed_at"] > 0)) == (0, [True, False, False, False])
    assert set(jobs(out).values()) <= set(submitted.values())
    local = vcebench.run(suite, tmp_path / "local")
    for cell in local["cell"]:
        assert (out / cell / "weights.safetensors").read_bytes() == (
            tmp_path / "local" / cell / "weights.safetensors"
        ).read_bytes()


def test_a_killed_job_fails_its_cells_instead_of_hanging(tmp_path):
    out = tmp_path / "run"
    process = subprocess.Popen(
        [*VCEBENCH, "run", gated_suite(tmp_path), "--set", "models=[mine]", "--out", out, *SLURM]
    )
    wait_for((tmp_path / "started").exists)
    subprocess.run(["scancel", "--signal=KILL", *set(jobs(out).values())], check=True)
    assert process.wait(120) == 1
    assert list(vcebench.load_results(out)["status"]) == ["failed", "failed"]


def test_an_unknown_partition_is_bad_input(tmp_path):
    done = cli("run", write_suite(tmp_path), "--slurm", "partition=none", cwd=tmp_path)
    assert (done.returncode, "nvalid partition" in done.stderr) == (2, True)


def test_a_node_without_a_usable_gpu_is_bad_input_and_trains_nothing(tmp_path):
    options = "partition=test,time=10,cpus-per-task=1,gres=none"
    done = cli("run", write_suite(tmp_path), "--device", "cuda", "--slurm", options, cwd=tmp_path)
    assert (done.returncode, "--device cpu" in done.stderr) == (2, True)
    assert not list(tmp_path.glob("runs/*/trainings/*"))
