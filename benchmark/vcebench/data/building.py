"""A suite's dataset entry, as the records that its builder, its volumes and its lists give."""

import re
from dataclasses import replace
from pathlib import Path

from vcebench.data.lists import with_lists
from vcebench.data.records import Dataset
from vcebench.errors import InputError, refuse
from vcebench.media.classes import IGNORE
from vcebench.media.masks import MaskRule
from vcebench.plugin.registry import Plugin
from vcebench.plugin.specs import DatasetSpec
from vcebench.suite.choices import Choice
from vcebench.suite.schema import OtherDatasetSettings, SplitSettings

MAX_CLASSES = IGNORE - 1


def settings_of(choice: Choice) -> OtherDatasetSettings:
    return OtherDatasetSettings(**choice.harness_options)


def build_dataset(plugin: Plugin[DatasetSpec], choice: Choice) -> Dataset:
    settings = settings_of(choice)
    return _listed(_in_volumes(_build(plugin, choice), settings.volume), settings)


def _in_volumes(dataset: Dataset, pattern: re.Pattern[str] | None) -> Dataset:
    if pattern is None:
        return dataset
    found = [pattern.search(record.id) for record in dataset.records]
    if not any(found):
        example = dataset.records[0].id
        raise InputError(f"the pattern under 'volume:' matches no id. One is '{example}'.")
    records = [
        replace(record, volume=match and match[1 if match.lastindex else 0])
        for record, match in zip(dataset.records, found, strict=True)
    ]
    return replace(dataset, records=records)


def _listed(dataset: Dataset, settings: SplitSettings) -> Dataset:
    """A suite's lists come first. Those found with the data serve if there is one for each side."""
    if settings.lists is not None:
        lists = {str(side): Path(path) for side, path in settings.lists.items()}
    elif all(len(found) == 1 for found in dataset.lists.values()):
        lists = {side: found[0] for side, found in dataset.lists.items()}
    else:
        found = ", ".join(str(path) for paths in dataset.lists.values() for path in paths)
        example = ", ".join(f"{side}: FILE" for side in dataset.lists)
        question = (
            f"These look like split lists: {found}. Choose with lists: {{{example}}}, "
            "or write lists: {} to use none."
        )
        return replace(dataset, problems=[*dataset.problems, question])
    return with_lists(dataset, lists) if lists else dataset


def _build(plugin: Plugin[DatasetSpec], choice: Choice) -> Dataset:
    try:
        dataset = plugin.build(choice.options)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the dataset '{choice.name}' from {plugin.origin} failed: {error!r}"
        ) from error
    if not isinstance(dataset, Dataset):
        raise InputError(f"the builder of '{choice.name}' must return a vcebench.Dataset.")
    if len(dataset.classes) > MAX_CLASSES:
        raise InputError(f"a dataset may have at most {MAX_CLASSES} foreground classes.")
    MaskRule(dataset.mask_values, dataset.threshold)  # Refuses a rule that could read no mask.
    dataset = replace(dataset, records=list(dataset.records))
    if not dataset.records:
        refuse([*dataset.problems, f"the dataset '{choice.name}' has no frames."])
    return dataset
