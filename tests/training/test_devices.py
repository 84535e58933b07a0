"""What a CPU can show of the GPU path, and of check-device."""

import warnings
from unittest import mock

import pytest
import torch
from typer.testing import CliRunner

import vcebench
from vcebench.checking import device
from vcebench.checking.bench import probe_job
from vcebench.cli import app
from vcebench.devices import find_devices
from vcebench.suite.settings import TrainSettings
from vcebench.training import graphs, trainer
from vcebench.training.machine import peak_memory_mb
from vcebench.training.modes import Mode
from vcebench_plugins.models._upsample import _Double

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


def with_gpus(*capabilities, built=CUDA_13, starts=lambda: True):
    return mock.patch.multiple(
        torch.cuda,
        device_count=lambda: len(capabilities),
        is_available=starts,
        get_arch_list=lambda: built,
        get_device_capability=lambda number: capabilities[number],
        get_device_name=lambda _: "Card",
    )


@pytest.mark.parametrize("written", [None, "cuda", "cuda:0"])
def test_an_old_driver_is_refused_and_never_passed_over(written):
    def too_old():
        warnings.warn("The NVIDIA driver is too old (found version 12020). Update", stacklevel=1)
        return False

    with with_gpus((9, 0), starts=too_old):
        with pytest.raises(vcebench.InputError, match=r"(?s)12020.*--device cpu.*whl/cu126"):
            find_devices(written)
        with pytest.raises(vcebench.InputError, match="cannot start CUDA"):
            vcebench.load_model("cell", device=written)
        assert find_devices("cpu") == ["cpu"]


@pytest.mark.parametrize(
    ("capability", "built", "advice"), [((7, 0), CUDA_13, "cu126"), ((12, 0), CUDA_12, "cu130")]
)
def test_a_card_without_kernels_is_refused_unless_left_out(capability, built, advice):
    with with_gpus((8, 9), capability, built=built):
        with pytest.raises(vcebench.InputError, match=f"(?s)no kernels for cuda:1.*{advice}"):
            find_devices(None)
        assert find_devices("cuda:0") == ["cuda:0"]


def test_usable_gpus_are_all_taken_and_none_means_the_cpu():
    with with_gpus((7, 5), (13, 0)):
        assert find_devices(None) == ["cuda:0", "cuda:1"]
    with with_gpus():
        assert find_devices(None) == ["cpu"]


def test_graphs_share_a_pool_and_keep_torchs_warnings_from_users(monkeypatch):
    cuda = mock.MagicMock()
    cuda.set_sync_debug_mode.side_effect = lambda mode: (
        mode == "error" and warnings.warn("a prototype", stacklevel=1)
    )
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(graphs, "_capture_stream", mock.Mock())
    recorder = graphs.CudaGraphs("cuda:0")
    with warnings.catch_warnings(action="error"), pytest.raises(KeyError):
        recorder.warm_up(lambda: {}[0], last=True)
    assert cuda.set_sync_debug_mode.call_args_list == [mock.call("error"), mock.call("default")]
    recorder.record(list), recorder.record(list)
    assert [call.args[1] for call in cuda.graph.call_args_list] == [cuda.graph_pool_handle()] * 2


def test_peak_memory_leaves_out_the_first_steps_trials_and_the_later_checks(tmp_path, monkeypatch):
    job = probe_job(tmp_path, TrainSettings(steps=5, size=8, labelled_batch=2))
    training, peaks = trainer.Trainer(job, Mode("cpu")), iter([9e9, 2e9, 4e9, 4e9, 4e9])
    training.mode = Mode("cuda:0")
    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", lambda _: None)
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda _: next(peaks))
    for number in range(5):
        training.take_step(number)
    assert peak_memory_mb(training) == 2000


@pytest.fixture
def quick(monkeypatch, counted):
    tiny = TrainSettings(steps=3, size=32, labelled_batch=2, unlabelled_batch=2)
    monkeypatch.setattr("vcebench.training.timing._TIMED_STEPS", 1)
    monkeypatch.setitem(device._TIMED, "cpu", tiny)
    monkeypatch.setitem(device.COMPARED, "cpu", tiny)
    monkeypatch.setattr("vcebench.training.modes.tune_process", lambda _: None)


def test_check_device_passes_on_the_cpu(quick):
    done = CliRunner().invoke(app, ["check-device", "--device", "cpu"])
    assert done.exit_code == 0, done.output
    for words in (
        "two phases",
        "two networks",
        "resume",
        "streaming",
        "scoring",
        " ms, ",
        "torch ",
    ):
        assert words in done.stdout
    assert done.stdout.endswith("Training is right, on the fastest path.\n")


def test_check_device_finds_a_gradient_that_is_wrong_in_one_mode(quick, monkeypatch):
    def faulty(context, gradient):
        return backward(context, gradient) * (3 if gradient.stride(1) == 1 else 1)

    backward, checks = _Double.backward, device._checks
    monkeypatch.setattr(_Double, "backward", staticmethod(faulty))
    monkeypatch.setattr(device, "_checks", lambda *given: [next(checks(*given))])
    done = CliRunner().invoke(app, ["check-device"])
    assert (done.exit_code, "failed cpu: mean-teacher" in done.stdout) == (1, True), done.output
