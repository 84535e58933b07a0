"""Real processes, stopped by real signals at random moments."""

import random
import shutil
import signal
import subprocess
import time

import psutil
import pytest

import vcebench
from support import TINY, VCEBENCH, attempts, wait_for, write_model, write_suite


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A suite slow enough to interrupt, and the weights of its uninterrupted run."""
    folder = tmp_path_factory.mktemp("signals")
    plugin = write_model(folder / "mine.py", "time.sleep(0.004); x = x + 0.1 * random.random()")
    suite = write_suite(
        folder,
        plugins=plugin,
        models="mine",
        strategies="mean-teacher",
        seeds=[0, 1],
        train=TINY | {"steps": 200},
    )
    vcebench.run(suite, folder / "run")
    return suite, weights(folder / "run")


def weights(out):
    return {path.parent.name: path.read_bytes() for path in out.glob("cells/*/weights.safetensors")}


def start(suite, out, *options):
    """Return once a checkpoint is newer than the start, which shows that training has begun."""
    began = time.time_ns()
    process = psutil.Popen(
        [*VCEBENCH, "run", suite, "--out", out, *options], stderr=subprocess.PIPE, text=True
    )
    wait_for(
        lambda: any(newer(path, began) for path in out.glob("trainings/*/checkpoint.safetensors"))
    )
    return process


def newer(path, moment):
    try:
        return path.stat().st_mtime_ns > moment
    except FileNotFoundError:
        return False


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_signals_at_random_moments_change_no_bit_and_leave_no_worker(reference, tmp_path):
    (suite, expected), rng = reference, random.Random(0)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        process = start(suite, tmp_path, "--checkpoint-seconds", "0.05")
        workers = process.children()
        time.sleep(rng.uniform(0, 0.3))
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
        wait_for(lambda: all(map(is_gone, workers)))  # noqa: B023
    results = vcebench.run(suite, tmp_path)
    assert results["resumed_at"].max() > 0
    assert weights(tmp_path) == expected
    assert not list(tmp_path.glob("trainings/*/checkpoint*")) + list(tmp_path.glob("**/*.part"))


def test_a_killed_worker_costs_one_cell_which_the_next_run_resumes(reference, tmp_path):
    suite, expected = reference
    process = start(suite, tmp_path, "--checkpoint-seconds", "0.05")
    process.children()[0].kill()
    process.communicate(timeout=120)
    assert (process.returncode, list(vcebench.load_results(tmp_path)["status"])) == (
        1,
        ["failed", "ok"],
    )
    assert list(vcebench.run(suite, tmp_path)["resumed_at"] > 0) == [True, False]
    assert weights(tmp_path) == expected


def test_two_runs_on_one_folder_share_the_cells(reference, tmp_path):
    suite, expected = reference
    first = start(suite, tmp_path, "--checkpoint-seconds", "0.05")
    (holder,) = first.children()
    holder.suspend()  # It keeps its cell, so the second run must take the other and then wait.
    second = subprocess.Popen([*VCEBENCH, "run", suite, "--out", tmp_path])
    wait_for(lambda: list(tmp_path.glob("cells/*seed1*/cell.json")))
    assert second.poll() is None
    holder.resume()
    first.communicate(timeout=120)
    assert (first.returncode, second.wait(120)) == (0, 0)
    assert weights(tmp_path) == expected
    assert list(vcebench.load_results(tmp_path)["resumed_at"]) == [0, 0]


def test_an_interrupted_force_keeps_the_old_results_and_resumes(reference, tmp_path):
    suite, expected = reference
    out = shutil.copytree(suite.parent / "run", tmp_path / "run")
    before, trained = vcebench.load_results(out), attempts(out)
    process = start(suite, out, "--checkpoint-seconds", "0.05", "--force")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert vcebench.load_results(out).equals(before)
    after = vcebench.run(suite, out, force=True)
    assert list(after["resumed_at"] > 0) == [True, False]
    assert (attempts(out) != trained).all()
    assert weights(out) == expected
    assert set(vcebench.plan(suite, out, force=True)["state"]) == {"forced"}
