"""A cell: one dataset x model x strategy x variant x budget x fold x seed, and its two keys."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vcebench.data.frames import Rows
from vcebench.data.prepare import PreparedData
from vcebench.digests import digest
from vcebench.planning.selection import FurtherSet, HeldOut, Selection
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.evaluations import EvaluationFolder, Ids
from vcebench.store.records import FORMAT, Evaluation, MetricColumn, PluginUse, Scoring, Settings
from vcebench.store.trainings import TrainingFolder
from vcebench.suite.choices import Choice
from vcebench.suite.recipe_plugins import RecipePlugins
from vcebench.suite.settings import SPEED_ONLY, TrainSettings
from vcebench.training.rules import TRAINING_RULES

RULES = TRAINING_RULES, SCORING_RULES, FORMAT
_NO_EFFECT_ON_WEIGHTS = SPEED_ONLY | {"validations"}
_OPTIMISER = {"optimiser", "lr", "momentum", "weight_decay", "adamw_lr", "pretrained_lr"}
_SCHEDULE = {"schedule", "warm_up"}
_PLUGINS = {"loss", "augmentations"}


@dataclass(frozen=True)
class Cell:
    dataset: Choice
    model: Choice
    strategy: Choice
    train: TrainSettings
    variant: str
    swept: frozenset[str]
    """The training settings that the suite sweeps."""
    selection: Selection
    split: HeldOut
    recipe_plugins: RecipePlugins
    scoring: Scoring
    metrics: Sequence[MetricColumn]
    scored_data: PreparedData
    """Its own data or `tested_on`'s, decoded at the size at which it is scored."""
    further_sets: Sequence[FurtherSet] = ()
    tested_on: FurtherSet | None = None
    reads_unlabelled: bool = True
    """Only building the strategy can show that it does not."""

    @property
    def data(self) -> PreparedData:
        return self.selection.data

    @property
    def scored(self) -> Rows:
        """Rows of `scored_data`."""
        if self.tested_on:
            return self.tested_on.rows
        fold = self.scored_data.folds[self.selection.fold]
        return fold.val if self.split == "val" else fold.test

    def on_every_test_set(self) -> list["Cell"]:
        """Itself, and the cells that score its training on the further sets."""
        return [
            self,
            *(replace(self, tested_on=one, scored_data=one.data) for one in self.further_sets),
        ]

    @functools.cached_property
    def _method(self) -> dict[str, str]:
        unread = set() if self.reads_unlabelled else {"unlabelled_batch"}
        return self._digests(_NO_EFFECT_ON_WEIGHTS | unread)

    @functools.cached_property
    def method(self) -> str:
        """Shared by the cells that differ only in their frames and seed."""
        return digest(self._digests(_NO_EFFECT_ON_WEIGHTS))

    @property
    def causes(self) -> dict[str, str]:
        """With the seed, all that decides a training. No label, id or path is among them."""
        chosen, count = self.selection, self.train.validations
        unlabelled = self.reads_unlabelled and chosen.unlabelled_content
        watched = (
            {"the validations": digest(count, chosen.held_out_content["val"])} if count else {}
        )
        return {"the data": digest(chosen.labelled_content, unlabelled)} | self._method | watched

    @functools.cached_property
    def training_name(self) -> str:
        name, count = self._named(digest(self.causes, self.selection.seed)), self.train.validations
        return f"{name}_v{count}" if count else name

    @functools.cached_property
    def name(self) -> str:
        """Of its evaluation."""
        further = self.tested_on
        frames = further.content if further else self.selection.held_out_content[self.split]
        how = self.scoring.model_dump(exclude_defaults=True)
        return self._named(digest(self.training_name, frames, how, SCORING_RULES))

    @property
    def row(self) -> str:
        """Shared by the cells that differ only in fold and seed."""
        data = self.data
        pool = self.reads_unlabelled and (data.fingerprint, data.pool_fingerprint)
        chosen_by = self.scoring.checkpoint == "best" and self.train.validations
        crop = [dict(data.frames.crop)] if data.frames.crop else []
        return digest(self._method, pool, chosen_by, str(self.selection.budget), *crop)

    @functools.cached_property
    def compilation(self) -> str:
        """Shared by the cells that one compiled step can serve."""
        choices = self.model.identity, self.strategy.identity
        train = self.train.model_dump(exclude=_OPTIMISER | _SCHEDULE)
        return digest(choices, train, len(self.data.frames.classes))

    def training(self, out: Path) -> TrainingFolder:
        return TrainingFolder(out / "trainings" / self.training_name)

    def evaluation(self, out: Path) -> EvaluationFolder:
        return EvaluationFolder(out / "cells" / self.name)

    def ids(self) -> Ids:
        chosen = self.selection
        rows = {"labelled": chosen.labelled, "unlabelled": chosen.unlabelled}
        trained = {role: self.data.frames.ids(found) for role, found in rows.items()}
        return trained | {"test": self.scored_data.frames.ids(self.scored)}

    def description(self) -> Evaluation:
        """What `cell.json` says, whatever the outcome."""
        model, strategy = (
            PluginUse(name=c.name, options=c.options, origin=c.origin, files=c.files)
            for c in (self.model, self.strategy)
        )
        data, chosen = self.data, self.selection
        # A list's path or a pattern may name a patient, and `ids.json` says what they gave.
        split_settings = {
            k: v for k, v in self.dataset.harness_options.items() if k not in ("lists", "volume")
        }
        return Evaluation(
            name=self.name,
            settings=Settings(
                dataset={"name": self.dataset.name, **split_settings},
                model=model,
                strategy=strategy,
                train=self.train.model_dump(mode="json"),
                budget=str(chosen.budget),
                fold=chosen.fold,
                seed=chosen.seed,
                split=self.split,
                scoring=self.scoring,
                crop=self.scored_data.frames.crop,
            ),
            classes=data.frames.classes,
            data_fingerprint=data.fingerprint,
            ids_fingerprint=digest(data.fingerprint, data.split_fingerprint, data.pool_fingerprint),
            causes=self.causes,
            scoring_rules=SCORING_RULES,
        )

    def _digests(self, left_out: set[str]) -> dict[str, str]:
        # Defaults are left out too, so that a release may add a setting and retrain nothing.
        train = self.train.model_dump(exclude=left_out | _PLUGINS, exclude_defaults=True)
        sources = {}
        if loss := self.recipe_plugins.loss:
            train["loss"], sources["the loss's source"] = loss.identity, loss.source
        if augmentations := self.recipe_plugins.augmentations:
            train["augmentations"] = [each.identity for each in augmentations]
            sources["an augmentation's source"] = digest([each.source for each in augmentations])
        classes = len(self.data.frames.classes)
        return {
            "the settings": digest(self.model.identity, self.strategy.identity, train, classes),
            "the model's source": self.model.source,
            "the strategy's source": self.strategy.source,
            **sources,
            "vcebench's training": str(TRAINING_RULES),
        }

    def _named(self, key: str) -> str:
        labels, seed = self.selection.drawn, self.selection.seed
        words = f"{self.model.name[:40]}_{self.strategy.name[:40]}_{labels}_seed{seed}"
        return f"{re.sub(r'[^a-zA-Z0-9_-]', '-', words).lstrip('-')}_{key}"

    def __str__(self) -> str:
        chosen = self.selection
        names = self.dataset.label, self.model.label, self.strategy.label, self.variant
        rest = (
            f"budget {chosen.budget}",
            f"fold {chosen.fold}" if len(self.data.folds) > 1 else "",
            f"seed {chosen.seed}",
            f"on {self.tested_on.choice.label}"
            if self.tested_on
            else "val" * (self.split == "val"),
        )
        return " / ".join(filter(None, (*names, *rest)))
