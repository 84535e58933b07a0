"""A suite's entries for datasets, models and strategies, checked against their plugins."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from vcebench.digests import content_digest, digest
from vcebench.errors import InputError, refuse
from vcebench.plugin.options import Keys, allows_paths, as_stored, map_paths, option_problems
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import DatasetSpec, ModelSpec, Spec, TrackerSpec
from vcebench.suite.schema import (
    DatasetSettings,
    OtherDatasetSettings,
    SplitSettings,
    TrackerSettings,
)
from vcebench.suite.settings import Recipe
from vcebench.suite.sweeps import Variant, describe, variants
from vcebench.suite.yaml_file import YamlFile

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Choice:
    """One plugin with one value for each option."""

    name: str
    label: str
    variant: str
    options: dict[str, Any]
    files: dict[str, str]
    """For each path among a model's or strategy's options, a digest of what it holds."""
    harness_options: dict[str, Any]
    """A dataset's split settings, or a model's own recipe."""
    identity: str
    """A digest of the name and options, in which a file counts by its content."""
    source: str
    origin: str
    place: str
    keys: Keys
    """Those that lead to its entry in the suite."""
    swept: tuple[tuple[str, ...], ...] = ()


def checked(model: type[M], given: dict[Any, Any], document: YamlFile, keys: Keys) -> M:
    problems = option_problems(model, given)
    refuse([f"{document.place(*keys, *inner)}: {problem}" for inner, problem in problems])
    return model.model_validate(given)


def expanded(given: dict[Any, Any], place: str, private: bool = False) -> list[Variant]:
    try:
        return variants(given, private)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error


def read_choices(
    kind: type[Spec],
    entries: list[dict[Any, Any]],
    doc: YamlFile,
    registry: Registry,
    built_in: Collection[str] = (),
    key: str = "",
) -> list[Choice]:
    """`built_in` names need no plugin, and are passed over. `key` holds them in the suite."""
    key = key or kind.plural
    choices: list[Choice] = []
    problems: list[str] = []
    labels = _labels(entries, private=kind is DatasetSpec)
    for index, (entry, label) in enumerate(zip(entries, labels, strict=True)):
        place = doc.place(key, index)
        if label in labels[:index]:
            problems.append(f"{place}: '{label}' is listed twice. Give each a 'label:'.")
        if entry["name"] in built_in:
            problems += [f"{place}: '{entry['name']}' takes no options."] * (len(entry) > 1)
            continue
        try:
            plugin = registry.find(kind, entry["name"], built_in)
        except InputError as error:
            problems.append(f"{place}: {error}")
            continue
        written = {k: value for k, value in entry.items() if k not in ("name", "label")}
        try:
            for variant in expanded(written, place, private=kind is DatasetSpec):
                choice = choice_of(plugin, variant.options, doc, (key, index))
                choices.append(
                    replace(choice, label=label, variant=variant.name, swept=variant.swept)
                )
        except InputError as error:
            problems.append(str(error))
    refuse(problems)
    return choices


def lone_choice(
    kind: type[Spec],
    entry: dict[str, str],
    options: Mapping[str, object],
    registry: Registry,
    source: str,
) -> Choice:
    """An entry that was given on the command line, not in a suite."""
    document = YamlFile(Path(source), {}, {})
    for key, value in options.items():
        document.override(key, value)
    return choice_of(registry.find(kind, entry.pop("name")), entry | document.data, document, ())


def _labels(entries: list[dict[Any, Any]], private: bool) -> list[str]:
    """An entry goes by its name, with its options where the name alone would be ambiguous.

    A dataset's text options are private, since they may be paths that name a patient.
    """
    uses = Counter(entry["name"] for entry in entries if not entry.get("label"))
    labels = []
    for entry in entries:
        public = {k: v for k, v in entry.items() if not private or isinstance(v, int | float)}
        options = describe({key: value for key, value in public.items() if key != "name"})
        ambiguous = uses[entry["name"]] > 1 and options
        automatic = f"{entry['name']} ({options})" if ambiguous else entry["name"]
        labels.append(str(entry.get("label") or automatic))
    return labels


def choice_of(plugin: Plugin[Spec], given: dict[Any, Any], doc: YamlFile, keys: Keys) -> Choice:
    """The options of the entry at `keys`, checked and with their paths resolved."""
    own: dict[str, Any] = {}
    if isinstance(plugin.spec, DatasetSpec):
        # A builder that has a `crop` or a `volume` of its own keeps it.
        theirs = plugin.options.model_fields.keys() - SplitSettings.model_fields.keys()
        is_other = keys[:1] in (("test_on",), ("pool_from",))
        model = OtherDatasetSettings if is_other else DatasetSettings
        ours = [key for key in model.model_fields if key in given and key not in theirs]
        settings = checked(model, {key: given.pop(key) for key in ours}, doc, keys)
        own = settings.model_dump(mode="json")
        for side, file in (own["lists"] or {}).items():
            own["lists"][side] = str(doc.resolve(Path(file), *keys, "lists", side, private=True))
    elif isinstance(plugin.spec, TrackerSpec):
        own = {key: given.pop(key) for key in TrackerSettings.model_fields if key in given}
        own = checked(TrackerSettings, own, doc, keys).model_dump()
    elif isinstance(plugin.spec, ModelSpec) and "train" in given:
        recipe = checked(Recipe, given.pop("train") or {}, doc, (*keys, "train"))
        own = recipe.model_dump(exclude_unset=True)
    options = checked(plugin.options, given, doc, keys)
    # A dataset is known by its decoded frames, and a tracker decides nothing.
    is_data = isinstance(plugin.spec, DatasetSpec | TrackerSpec)
    files: dict[str, str] = {}

    def resolved(key: str, path: Path) -> Path:
        if key in given:
            path = doc.resolve(path, *keys, key, private=is_data)
            if not path.exists() and not isinstance(plugin.spec, TrackerSpec):
                raise InputError(f"{doc.place(*keys, key)}: {path} does not exist.")
        if path.exists() and not is_data:
            files[str(path)] = content_digest(path)
        return path

    def is_path(key: str, text: str) -> bool:
        """Under `str | Path`, text such as "imagenet" names no file, and stays as it is."""
        if not allows_paths(plugin.options.model_fields[key].annotation):
            return False
        return (doc.resolve(Path(text), *keys, key) if key in given else Path(text)).exists()

    paths = {k: map_paths(v, partial(resolved, k), partial(is_path, k)) for k, v in options}
    values = as_stored(paths.items())
    refuse(
        [
            f"{doc.place(*keys, key)}: '{key}' is no number, text, path or list, so it cannot be "
            "stored. Bind it to the builder instead, with functools.partial."
            for key in given
            if key not in values
        ]
    )
    by_content = ((k, map_paths(v, lambda p: files.get(str(p), p))) for k, v in paths.items())
    name = plugin.spec.name
    return Choice(
        name=name,
        label=name,
        variant="",
        options=values,
        files=files,
        harness_options=own,
        identity=digest(name, as_stored(by_content)),
        source=plugin.source,
        origin=Path(plugin.origin).name,
        place=doc.place(*keys),
        keys=keys,
    )
