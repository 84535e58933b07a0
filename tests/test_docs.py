"""The docs' own commands, and installs outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import FunctionType

import pytest

import vcebench
from support import noise, write_folder, write_video

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```bash" in p.read_text()], ids=lambda page: page.name
)
def test_a_pages_commands_work(page, tmp_path):
    """A block that starts with a file's name is saved. Other bash and Python blocks are run."""
    write_folder(tmp_path / "my-data", [f"patient{p}/{n:04}" for p in range(1, 5) for n in (1, 2)])
    write_video(tmp_path / "exam.mp4", (noise(100 + index) for index in range(10)))
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    }
    for language, code in BLOCK.findall(page.read_text()):
        if name := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / name[1]).write_text(code)
        elif runner := {"bash": ["bash", "-ec"], "python": [sys.executable, "-c"]}.get(language):
            run(*runner, code, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text())
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_public_name_has_a_docstring():
    for name in set(vcebench.__all__) - {"IGNORE", "NO_FOREGROUND", "hookimpl"}:
        public = getattr(vcebench, name)
        members = vars(public).items() if isinstance(public, type) else []
        methods = [m for n, m in members if n[0] != "_" and isinstance(m, FunctionType | property)]
        for one in (public, *methods):
            assert one.__doc__, (name, one)
            assert not one.__doc__.startswith(f"{name}("), name  # A dataclass makes that up.


def test_all_that_the_built_in_plugins_use_is_documented():
    code = "".join(file.read_text() for file in ROOT.glob("plugins/vcebench_plugins/*/*.py"))
    documented = set(re.findall(r"\w+", (ROOT / "docs/plugins.md").read_text()))
    assert set(re.findall(r"\bvcebench\.(\w+)", code)) - documented == set()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_install_from_git_runs_the_demo_and_the_example_plugin(tmp_path):
    """pip builds a wheel of the last commit. The dependencies are this environment's."""
    pip, site = [sys.executable, "-m", "pip", "install", "--no-deps", "--target"], tmp_path / "site"
    run(*pip, site, f"git+{ROOT.as_uri()}", ROOT / "plugins/example")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(
        sys.executable, "-c", "import vcebench; print(vcebench.__file__)", **options
    )
    overrides = [
        "--set",
        "seeds=[0]",
        "--set",
        "budgets=[all]",
        "--set",
        "models=[{name: scse-unet, width: 8}, dilated]",
    ]
    assert "synthetic data" in run(site / "bin/vcebench", "run", "demo", *overrides, **options)
    run(site / "bin/vcebench", "report", "runs/demo", "--out", "demo.html", **options)
    assert "scse-unet" in run(site / "bin/vcebench", "report", "quick", **options)
    results = vcebench.load_results(tmp_path / "runs/demo")
    assert (len(results), results["dice"].max() > 0.6) == (4, True)
