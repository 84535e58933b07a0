import pytest

import vcebench
from support import write_model
from vcebench.plugin.registry import Registry


def test_installed_plugins_and_files_answer_on_one_manager(tmp_path):
    registry = Registry([write_model(tmp_path / "mine.py")])
    names = {spec.name for specs in registry.manager.hook.vcebench_models() for spec in specs}
    assert {"mine", "scse-unet", "segnet"} <= names
    assert registry.find(vcebench.ModelSpec, "mine").origin == str(tmp_path / "mine.py")
    assert registry.find(vcebench.ModelSpec, "segnet").origin == "vcebench"


@pytest.mark.parametrize("hook", ["vcebench_modles()", "vcebench_models(x)", "vcebench_models()"])
def test_a_broken_plugin_does_not_break_the_next(tmp_path, hook):
    broken, registry = tmp_path / "broken.py", Registry()
    broken.write_text(f"import vcebench\n@vcebench.hookimpl\ndef {hook}: return [1]")
    with pytest.raises(vcebench.InputError, match="this plugin is broken"):
        registry.add_file(broken)
    assert len(registry.add_file(write_model(tmp_path / "mine.py"))) == 1
    assert [1] not in registry.manager.hook.vcebench_models()
