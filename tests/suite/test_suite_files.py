import shlex

import pytest

import vcebench
from support import write_model
from vcebench.cli.arguments import parse_overrides
from vcebench.planning.crossing import plan_cells
from vcebench.suite.budget import Budget
from vcebench.suite.load import load_suite

GOOD = """\
datasets: [{name: synthetic, clips: 10, frames: 3, size: 16}]
models: [unet]
strategies: [supervised]
train: {size: 16}
"""


def load(tmp_path, text, **overrides):
    path = tmp_path / "s.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_suite(path, overrides)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[unet]", "[unte]", r"s.yaml:2: unknown model 'unte'. Did you mean 'unet'\?"),
        ("models:", "modles:", r"s.yaml:2: unknown key 'modles'. Did you mean 'models'\?"),
        ("train:", "models: [enet]\ntrain:", "s.yaml:4: the key 'models' is repeated from line 2"),
        ("[unet]", "\n  - name: unet\n    widht: 3", "s.yaml:4: unknown key 'widht'.*'width'"),
        ("[unet]", "[{name: unet, width: wide}]", "s.yaml:2: 'width' cannot be 'wide'"),
        ("[unet]", "[{name: unet, width: true}]", "'width' cannot be true"),
        ("[unet]", "[{name: unet, width: [8, 16]}]", "'width' cannot be"),
        ("[unet]", "[{name: unet, train: {steps: 9}}]", "unknown key 'steps'"),
        ("[unet]", "[unet, unet]", "listed twice"),
        ("[unet]", "unet, enet", r"Put a list in brackets"),
        ("[unet]", "[]", "s.yaml:2: 'models' cannot be"),
        ("[unet]", "[unet", r"s.yaml:3: expected ','"),
        ("[unet]", "\n\t- unet", "s.yaml:3: .*not tabs"),
        ("[unet]", "!!python/object/apply:os.getcwd []", "s.yaml:2: could not determine"),
        ("{size: 16}", "{lr: .nan}", "s.yaml:4: 'lr' cannot be nan"),
        ("{size: 16}", "{lr: {sweep: 3}}", "s.yaml:4: write the sweep"),
        ("train:", "budgets: [0.5]\ntrain:", "s.yaml:4: 'budgets' cannot be 0.5.*10%"),
        ("train:", "seeds: 3\ntrain:", r"s.yaml:4: .*\[0, 1, 2\] for three runs"),
        ("train:", "seeds: [1, 1]\ntrain:", "repeated value"),
        ("train:", "exclude: [{model: enet}]\ntrain:", "s.yaml:4: no model is called 'enet'"),
        ("train:", "plugins: [gone.py]\ntrain:", "s.yaml:4: There is no plugin file"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(vcebench.InputError, match=message):
        load(tmp_path, GOOD.replace(old, new))


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9)),
        "a: &a [*a]",
        "a: " + "[" * 5000 + "]" * 5000,
        "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(200)),
    ],
    ids=["bomb", "cycle", "deep", "deep by aliases"],
)
def test_aliases_and_nesting_are_limited(tmp_path, text):
    with pytest.raises(vcebench.InputError, match=r"s.yaml:\d+: .*limit"):
        load(tmp_path, text)


def test_all_mistakes_are_reported_at_once(tmp_path):
    with pytest.raises(vcebench.InputError, match=r"(?s)budgets.*unte.*supervsed.*stepz"):
        load(
            tmp_path,
            "budgets: [0]\n"
            + GOOD.replace("unet", "unte").replace("vised", "vsed").replace("{size", "{stepz"),
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_read_the_same(tmp_path, encoding):
    assert load(tmp_path, GOOD.replace("\n", "\r\n").encode(encoding)).trains[0][0].size == 16


def test_values_as_people_type_them(tmp_path):
    text = GOOD.replace("[unet]", "{name: unet, label: 1.10}").replace("{size: 16}", "{lr: 1e-3}")
    suite = load(tmp_path, text + "seeds: [4]\nbudgets: [10 %, 2 Groups, ALL, '7']")
    assert (suite.models[0].label, suite.trains[0][0].lr, suite.seeds) == ("1.10", 0.001, [4])
    assert suite.budgets == [
        Budget(10, "%"),
        Budget(2, "groups"),
        Budget(0, "all"),
        Budget(7, "frames"),
    ]


def test_overrides_reach_into_lists_and_are_blamed_for_their_mistakes(tmp_path):
    suite = load(tmp_path, GOOD, **{"models.0.width": 4, "train.steps": 9})
    assert (suite.models[0].options, suite.trains[0][0].steps) == ({"width": 4}, 9)
    with pytest.raises(vcebench.InputError, match=r"--set train.step: .*'steps'"):
        load(tmp_path, GOOD, **{"train.step": 9})


def test_a_budget_above_the_training_set_gives_its_size(tmp_path):
    with pytest.raises(vcebench.InputError, match=r"s.yaml:5: .*budget 500 .* 21 labelled frames"):
        plan_cells(load(tmp_path, GOOD + "budgets: [500]"))


def test_cells_are_the_product_of_the_axes_less_exclusions(tmp_path):
    text = GOOD.replace("[unet]", "[enet, {name: unet, width: {sweep: [4, 8]}, train: {zoom: 2}}]")
    cells = plan_cells(load(tmp_path, text + "budgets: [4, 8]\nexclude: {model: enet, budget: 8}"))
    assert len(cells) == len({cell.name for cell in cells}) == (1 + 2 * 2) * 3
    assert {(c.model.label, c.variant, c.split, c.train.zoom) for c in cells} == {
        ("enet", "", "test", 1),
        ("unet", "width=4", "val", 2),
        ("unet", "width=8", "val", 2),
    }


def test_a_sweep_that_a_models_own_recipe_overrides_is_refused(tmp_path):
    text = GOOD.replace("[unet]", "[enet, {name: unet, train: {lr: 0.1}}]")
    with pytest.raises(vcebench.InputError, match=r"s.yaml:2: 'unet' sets train.lr itself"):
        load(tmp_path, text, **{"train.lr": {"sweep": [1, 2]}})


def test_the_command_in_a_report_runs_and_shows_no_private_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "suites").mkdir()
    (tmp_path / "patient7").mkdir()
    (tmp_path / "suites/s.yaml").write_text(GOOD)
    write_model(tmp_path / "suites/mine.py")
    overrides = {
        "plugins": ["suites/mine.py"],
        "datasets": [{"name": "folder", "root": "patient7", "group": r"^(\w+)/x, 'y'"}],
        "models.0.label": "1.10",
        "train.lr": 0.0123456789,
        "train.pretrained_lr": 1e-7,
    }
    _, _, suite, *sets = shlex.split(load_suite("suites/s.yaml", overrides).command)
    overrides["datasets"][0]["root"] = "PATH"
    assert (suite, parse_overrides(sets[1::2])) == ("suites/s.yaml", overrides)


def test_a_sweep_without_a_validation_split_is_refused(tmp_path):
    with pytest.raises(vcebench.InputError, match="lacks a validation split"):
        plan_cells(load(tmp_path, GOOD, **{"datasets.0.folds": 2, "train.lr": {"sweep": [1, 2]}}))


def test_a_broken_plugin_is_named_with_its_line(tmp_path):
    (tmp_path / "bad.py").write_text("import vcebench\nimport no_such_module\n")
    with pytest.raises(vcebench.InputError, match=r"bad.py:2: .*no_such_module"):
        load(tmp_path, GOOD + "plugins: [bad.py]")


def test_two_plugins_with_one_name_are_an_error(tmp_path):
    write_model(tmp_path / "twin.py", name="unet")
    with pytest.raises(vcebench.InputError, match=r"Both vcebench and .*twin.py supply a model"):
        load(tmp_path, GOOD + "plugins: [twin.py]")


def test_a_broken_package_hides_no_other_plugin(tmp_path, monkeypatch):
    (info := tmp_path / "faulty-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[vcebench]\nfaulty = no_such_module\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load(tmp_path, GOOD).models[0].name == "unet"
    with pytest.raises(vcebench.InputError, match="package faulty is broken"):
        load(tmp_path, GOOD.replace("unet", "theirs"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [("table1", 15), ("table2", 24), ("table2-cv", 72), ("methods", 375), ("best", 105)],
)
def test_shipped_suites_plan_on_the_real_frames(real_data, name, cells):
    assert len(plan_cells(load_suite(name, {"train.size": 16}))) == cells
