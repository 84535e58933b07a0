"""What retrains a cell, and what must not."""

import ast
import json
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vcebench
from support import TINY, noise, save, square, write_folder, write_model, write_suite
from vcebench.planning.plan import Plan
from vcebench.plugin.registry import Registry
from vcebench.plugin.sources import plugin_digest, syntax_digest
from vcebench.suite.load import load_suite
from vcebench.workers.slurm import batched


def trainings(out):
    return {file: file.stat().st_mtime_ns for file in out.glob("trainings/*/training.json")}


def test_only_what_decides_the_weights_retrains(tmp_path):
    root, out = write_folder(tmp_path / "data", "abcdefgh"), tmp_path / "run"
    plugin = write_model(tmp_path / "mine.py")
    data = {"name": "folder", "root": root, "classes": {"blood": 255}}
    keys = {"plugins": plugin, "datasets": data, "models": "mine", "budgets": "all"}
    keys["strategies"] = ["supervised", "mean-teacher"]

    def suite(**changes):
        return write_suite(tmp_path, **keys | changes)

    def needs(**changes):
        plan = Plan.of(load_suite(suite(**changes), {}), out)
        return [state.needs for state in plan.states(plan.planned)]

    results = vcebench.run(suite(), out)
    first, count = trainings(out), int(results["labels"][0])
    data["root"] = root = root.rename(tmp_path / "moved")
    data["classes"] = {"bleed": 255}
    plugin.write_text(plugin.read_text().replace("One convolution", "Reworded") + "# A comment.\n")
    for mask in root.glob("masks/*"):
        mask.unlink()
        save(mask.with_suffix(".bmp"), square())
    same = {"models": {"name": "mine", "label": "new"}, "budgets": count}
    again = vcebench.run(suite(**same, train=TINY | {"compile": False, "capture": False}), out)
    assert (list(again["cell"]), list(again["model"])) == (list(results["cell"]), ["new"] * 2)
    assert vcebench.load_model(out / again["cell"][0], plugins=[plugin]).classes[1] == "bleed"
    assert list(vcebench.run(suite(split="val"), out)["status"]) == ["ok"] * 2
    assert trainings(out) == first

    save(tmp_path / "pool/z.png", noise(99))
    assert needs(datasets=data | {"unlabelled": "pool"}) == ["nothing", "training"]
    assert needs(train=TINY | {"unlabelled_batch": 2}) == ["nothing", "training"]
    assert needs(seeds=[0, 1]) == ["nothing", "training"] * 2
    assert needs(train=TINY | {"lr": 0.5}) == ["training"] * 2
    ids = json.loads((out / again["cell"][0] / "ids.json").read_text())
    save(root / f"masks/{ids['test'][0]}.bmp", square(side=9))
    assert needs() == ["scoring"] * 2
    save(root / f"masks/{ids['labelled'][0]}.bmp", square(side=9))
    write_model(plugin, "x = 2 * x")
    assert set(vcebench.plan(suite(), out)["state"]) == {"the data and the model's source changed"}


@pytest.mark.parametrize(
    ("parameter", "options"),
    [
        ("weights: Path = Path('w.pt')", {}),
        ("weights: Path | None = 'w.pt'", {}),
        ("weights=Path('w.pt')", {}),
        ("weights: list[Path] = []", {"weights": ["w.pt"]}),
        ("weights: list[Path] = ['w.pt']", {}),
        ("weights: list[str | Path] = []", {"weights": ["imagenet", "w.pt"]}),
        ("weights: os.PathLike | None = None", {"weights": "w.pt"}),
        ("weights: str | os.PathLike = ''", {"weights": "w.pt"}),
        ("weights: Files = Files(Path('w.pt'))", {}),
        ("weights: dict[str, tuple[Path, int]] = {}", {"weights": {"a": ["w.pt", 1]}}),
    ],
)
def test_a_file_behind_an_option_counts_by_its_content(tmp_path, monkeypatch, parameter, options):
    monkeypatch.chdir(tmp_path)
    plugin = write_model(tmp_path / "mine.py")
    text = plugin.read_text().replace("flag: bool", f"{parameter}, flag: bool")
    files = "import dataclasses\nFiles = dataclasses.make_dataclass('Files', [('path', Path)])"
    plugin.write_text(f"from pathlib import Path\n{files}{text}")
    suite, found = write_suite(tmp_path, plugins=plugin, models={"name": "mine", **options}), []
    for content in "aba":
        (tmp_path / "w.pt").write_text(content)
        found.append(load_suite(suite, {}).models[0].identity)
    assert found[0] == found[2] != found[1]


def test_a_module_that_is_imported_by_name_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (plugin := tmp_path / "mine.py").write_text("importlib.import_module('named_layers_of_mine')")
    found = set()
    for width in (1, 2):
        (tmp_path / "named_layers_of_mine.py").write_text(f"WIDTH = {width}")
        found.add(plugin_digest([plugin]))
    assert len(found) == 2


def test_a_plugins_source_includes_an_editable_package_that_it_imports(tmp_path, monkeypatch):
    class Finder:  # As `pip install -e` leaves one. The package is not on sys.path.
        def find_spec(name, *_):
            from importlib.util import spec_from_file_location

            return (
                spec_from_file_location(name, tmp_path / "src/__init__.py")
                if name == "lab"
                else None
            )

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Finder])
    (tmp_path / "src").mkdir()
    texts = {
        "plugin.py": "def f():\n    import lab.nets",
        "src/__init__.py": "",
        "src/nets.py": "from . import blocks",
        "src/blocks.py": "",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    digests = [plugin_digest([tmp_path / "plugin.py"])]
    for name in ("src/other.py", "src/blocks.py"):
        (tmp_path / name).write_text("x = 1")
        digests.append(plugin_digest([tmp_path / "plugin.py"]))
    assert digests[0] == digests[1] != digests[2]


def test_a_plugin_gets_the_helper_beside_it_or_a_refusal(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "net.py").write_text(f"NAME = {name!r}")
        plugin = write_model(tmp_path / name / "mine.py")
        plugin.write_text("import net" + plugin.read_text().replace('"mine"', "net.NAME"))
        assert ("model", name) in Registry([plugin]).plugins
    with pytest.raises(vcebench.InputError, match=r"'net' would be .*a/net.py, not .*b/net.py"):
        Registry(sorted(tmp_path.glob("*/mine.py")))


VALUES = st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.just("None")


@given(VALUES, VALUES)
def test_code_counts_and_its_wording_does_not(first, second):
    plain = ast.parse(f"def f(x={first!r}): return x")
    worded = ast.parse(f"'Doc.'\ndef f(\n  x = {second!r},  # Why.\n):\n  'Doc.'\n  return (x)")
    assert (syntax_digest(plain) == syntax_digest(worded)) == (repr(first) == repr(second))


def test_a_syntax_digest_is_the_same_in_every_python():
    tree = ast.parse("class A:\n  def f(self, *x: int): return [f'{i!r:>3}' for i in x if i]")
    assert syntax_digest(tree) == "f4ec5cf9ee8eaeb9"


@given(st.integers(1, 2500), st.integers(1, 2500), st.integers(1, 20))
def test_any_sweep_fits_one_slurm_array(count, compilations, size):
    work = [
        SimpleNamespace(number=n, cells=[SimpleNamespace(compilation=str(n % compilations))])
        for n in range(count)
    ]
    batches = batched(work, size)
    assert len(batches) <= 1000
    assert sorted(one.number for batch in batches for one in batch) == list(range(count))
