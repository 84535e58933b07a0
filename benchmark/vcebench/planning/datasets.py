"""The data of one of a suite's datasets: its own, what joins its pool, and further test sets."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from vcebench.data.building import build_dataset, settings_of
from vcebench.data.pools import with_pool
from vcebench.data.prepare import PreparedData, held_out_at, prepare_records
from vcebench.data.records import Dataset
from vcebench.data.test_sets import leaks_into, lookalikes_in, matched_classes, only_tested
from vcebench.errors import InputError, refuse
from vcebench.planning.selection import FurtherSet
from vcebench.plugin.specs import DatasetSpec
from vcebench.suite.choices import Choice
from vcebench.suite.load import Suite


class DataOf:
    """Each is prepared when it is first asked for, at each size."""

    def __init__(self, choice: Choice, suite: Suite) -> None:
        self._choice, self._suite = choice, suite
        self.own = functools.cache(self._own)
        self.pooled = functools.cache(self._pooled)
        self.scored = functools.cache(self._scored)
        self.further = functools.cache(self._further)

    @functools.cached_property
    def _dataset(self) -> Dataset:
        return self._built(self._choice)

    def _own(self, size: int) -> PreparedData:
        dataset = self._dataset
        with _blaming(self._choice):
            data = prepare_records(dataset, self._choice, size)
            refuse([*data.dataset.problems, *filter(None, [data.unsplittable])])
        return data

    def _pooled(self, size: int) -> PreparedData:
        data, others = self.own(size), [(c, self._built(c)) for c in self._suite.pool_from]
        if not others:
            return data
        with _blaming(others[0][0]):
            return with_pool(data, (self._choice, self._dataset), others)

    def _scored(self, size: int, scored_size: int) -> PreparedData:
        data = self.own(size)
        with _blaming(self._choice):
            same = size == scored_size
            return data if same else held_out_at(scored_size, data, self._dataset, self._choice)

    def _further(self, size: int, scored_size: int) -> tuple[FurtherSet, ...]:
        trained = self.pooled(size)
        return tuple(self._tested(choice, trained, scored_size) for choice in self._suite.test_on)

    def _tested(self, choice: Choice, trained: PreparedData, size: int) -> FurtherSet:
        dataset, settings = self._built(choice), settings_of(choice)
        with _blaming(choice):
            data = prepare_records(only_tested(dataset), choice, size)
            refuse(data.dataset.problems)
            classes = matched_classes(trained.frames.classes, data.frames.classes)
            refuse(list(leaks_into(data, trained, by_group=not settings.distinct_groups)))
        if close := lookalikes_in(data, trained, settings.near_duplicate):
            caveat = (
                f"{close} frames have a near-duplicate among the training frames of "
                f"{self._choice.label}, so scores may be high."
            )
            data = replace(
                data, dataset=replace(data.dataset, caveats=[*data.dataset.caveats, caveat])
            )
        return FurtherSet(choice, data, classes)

    def _built(self, choice: Choice) -> Dataset:
        with _blaming(choice):
            return build_dataset(self._suite.registry.find(DatasetSpec, choice.name), choice)


@contextmanager
def _blaming(choice: Choice) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{choice.place}: cannot use '{choice.label}':\n{error}") from error
