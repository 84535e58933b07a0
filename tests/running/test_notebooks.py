import pytest
import torch
from jupyter_client.manager import run_kernel

import vcebench
from support import SYNTHETIC, TINY
from vcebench.plugin.objects import object_digest

MODEL = """
from __future__ import annotations
from pydantic import PositiveFloat
import torch, vcebench
GAIN = 2
def scaled(x):
    return GAIN * x
class Mine(torch.nn.Conv2d):
    '''One convolution.'''
    def __init__(self, in_channels, classes, shift: PositiveFloat = 2):
        super().__init__(in_channels, classes, 1)
    def forward(self, x):
        return super().forward(scaled(x))
spec = vcebench.ModelSpec("mine", Mine)
"""
SUITE = {"datasets": [SYNTHETIC], "strategies": ["supervised"], "seeds": [0], "train": TINY}


def test_a_notebook_runs_its_own_specs_and_shows_a_table(tmp_path):
    with run_kernel(kernel_name="python3", cwd=tmp_path) as kernel:

        def shown(code):
            messages = []
            reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=200)
            assert reply["content"]["status"] == "ok", reply["content"]
            return next((m["content"]["data"] for m in messages if "data" in m["content"]), None)

        area = "vcebench.MetricSpec('area', lambda: lambda marked, true: float(true.sum()))"
        suite = f"{SUITE} | {{'models': [{{'name': spec, 'shift': 1}}], 'metrics': [{area}]}}"
        shown(MODEL)
        table = shown(f"(results := vcebench.run({suite}))[['model', 'status', 'area']]")
        assert all(text in table["text/html"] for text in ("<td>mine</td>", "<td>ok</td>", "area"))
        shown("vcebench.load_model(results.attrs['out'] / results['cell'][0], plugins=[spec])")
        shown(
            MODEL.replace("One convolution", "Reworded").replace("GAIN = 2", "\nGAIN = 2  # Why.")
        )
        assert shown(f"vcebench.plan({suite})['state'][0]")["text/plain"] == "'cached'"


def digest_of(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return object_digest(namespace["spec"])


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("One convolution", "Reworded", False),
        ("    def forward", "\n    # Why.\n    def forward", False),
        ("def scaled(x):", "UNUSED = 1\ndef scaled(x):\n    'A docstring.'", False),
        ("GAIN = 2", "GAIN = 3", True),
        ("GAIN = 2", "GAIN = torch.tensor(2.0)", True),
        ("GAIN * x", "GAIN + x", True),
        ("Float = 2", "Float = 1", True),
        ("nn.Conv2d", "nn.ConvTranspose2d", True),
        ("def scaled", "@torch.no_grad()\ndef scaled", True),
    ],
)
def test_a_specs_key_follows_its_code_and_what_that_uses(old, new, counts):
    assert (digest_of(MODEL.replace(old, new)) != digest_of(MODEL)) == counts


@pytest.mark.parametrize(
    "value",
    [
        "torch.tensor([1.0, {}])",
        "__import__('numpy').arange({})",
        "{{'a', 'b', 'c', str({})}}",
        "__import__('functools').partial(max, {})",
        "__import__('functools').cache(lambda: {})",
        "torch.no_grad()(lambda: {})",
        "torch.nn.LeakyReLU({})",
        "(lambda n: lambda: n)({})",
        "__import__('dataclasses').make_dataclass('C', [('n', int, {})])()",
    ],
)
def test_a_value_in_a_notebook_counts_by_what_it_holds(value):
    first, again, other = (
        digest_of(MODEL.replace("GAIN = 2", f"GAIN = {value.format(n)}")) for n in (2, 2, 3)
    )
    assert first == again != other


def test_a_mistake_in_a_dict_is_named_by_its_place():
    spec = vcebench.ModelSpec(
        "mine", lambda channels, classes: torch.nn.Conv2d(channels, classes, 1)
    )
    with pytest.raises(vcebench.InputError, match=r"suite\['models'\]\[1\]\['wide'\]: unknown key"):
        vcebench.plan(SUITE | {"models": ["colour", {"name": spec, "wide": 1}]})


def test_an_option_that_cannot_be_stored_is_refused_and_a_loss_may_be_a_spec(tmp_path):
    spec = vcebench.ModelSpec(
        "mine", lambda inputs, classes, act=None: torch.nn.Conv2d(inputs, classes, 1)
    )
    with pytest.raises(vcebench.InputError, match=r"'act' is no number.*functools.partial"):
        vcebench.plan(SUITE | {"models": [{"name": spec, "act": torch.nn.GELU}]})
    loss = vcebench.LossSpec("seven", lambda: lambda logits, masks: 0 * logits.sum() + 7)
    results = vcebench.run(SUITE | {"models": [spec], "train": TINY | {"loss": loss}}, tmp_path)
    assert (tmp_path / results["cell"][0] / "curve.csv").read_text().endswith("4,7.0\n")
