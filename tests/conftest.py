import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import vcebench
from support import TINY, WorkerInThisProcess, write_suite
from vcebench.workers.process import Worker

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory, request):
    """A cache of the tests' own, one thread, and no GPU unless tests/gpu is run alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VCEBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")
        if not all("gpu" in item.path.parts[-2:] for item in request.session.items):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("COLUMNS", "80")
        torch.set_num_threads(1)
        yield


@pytest.fixture
def counted():
    """Stands in for the compiler: counts the graphs it is given, and runs them as they are."""
    from torch._dynamo.testing import CompileCounter

    torch.compiler.reset()
    with torch.compiler.set_stance(force_backend=(counter := CompileCounter())):
        yield counter
    torch.compiler.reset()


@pytest.fixture(scope="session", autouse=True)
def quick_workers():
    """Python calls get a worker in the tests' own process, which saves importing torch again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vcebench.running.api.Worker", WorkerInThisProcess)
        yield


@pytest.fixture
def real_workers(monkeypatch):
    monkeypatch.setattr("vcebench.running.api.Worker", Worker)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("VCEBENCH_DATA", "unset"))
    if not (folder / "WCEBleedGen").is_dir():
        pytest.skip("VCEBENCH_DATA does not name a folder that holds WCEBleedGen")
    return folder


@pytest.fixture(scope="session")
def samples(real_data):
    if not (real_data / "samples").is_dir():
        pytest.skip("VCEBENCH_DATA has no samples folder")
    return real_data / "samples"


@pytest.fixture(scope="session")
def finished_run(isolated, quick_workers, tmp_path_factory):
    """Two strategies and two seeds on synthetic frames. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("finished")
    suite = write_suite(
        folder,
        strategies=["supervised", "mean-teacher"],
        seeds=[0, 1],
        train=TINY | {"steps": 60, "lr": 0.1},
    )
    vcebench.run(suite, folder / "run")
    return folder / "run"
