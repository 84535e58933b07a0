"""The plugins that a recipe names: `train.loss` and `train.augmentations`."""

from dataclasses import dataclass
from typing import Any

from vcebench.errors import InputError
from vcebench.plugin.options import Keys
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import AugmentationSpec, LossSpec
from vcebench.suite.choices import Choice, choice_of
from vcebench.suite.settings import Recipe
from vcebench.suite.yaml_file import YamlFile


@dataclass(frozen=True)
class RecipePlugins:
    """Checked against their builders. No loss means the default one."""

    loss: Choice | None = None
    augmentations: tuple[Choice, ...] = ()


def recipe_plugins(
    recipe: Recipe, model: Choice, document: YamlFile, registry: Registry
) -> RecipePlugins:
    """`recipe` is the suite's, with whatever `model` sets for itself."""

    def chosen(
        kind: type[LossSpec | AugmentationSpec], entry: dict[str, Any], *at: str | int
    ) -> Choice:
        keys: Keys = (*(model.keys if at[0] in model.harness_options else ()), "train", *at)
        try:
            plugin = registry.find(kind, entry["name"])
        except InputError as error:
            raise InputError(f"{document.place(*keys)}: {error}") from error
        return choice_of(plugin, {k: v for k, v in entry.items() if k != "name"}, document, keys)

    listed = enumerate(recipe.augmentations)
    return RecipePlugins(
        chosen(LossSpec, recipe.loss, "loss") if recipe.loss else None,
        tuple(chosen(AugmentationSpec, entry, "augmentations", index) for index, entry in listed),
    )
