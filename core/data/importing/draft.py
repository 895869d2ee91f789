"""Imported rows before their split, and the dataset that they make under a schema."""

from dataclasses import dataclass, replace

import numpy as np

from core.data.dataset import About, Dataset, Flows, row_hashes
from core.data.importing import inference, own_roles
from core.data.importing.categories import capped, with_rare_names
from core.data.importing.split_warnings import split_warnings
from core.data.importing.splitting import split
from core.data.rules.rulebook import rules_of
from core.data.schema import Feature, Schema
from core.errors import HardsightError
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class Draft(Record):
    """The split is made on loading, since it depends on which features the user's schema keeps."""

    about: About
    schema: Schema  # as inferred
    raw: Array  # infinities are still in it: what replaces them depends on the training rows
    y: Array
    test: Array | None = None  # a mask, where the user chose the test rows
    test_is_given: bool = False  # by a file of its own, which is then kept whole
    trains_on_huge_groups: bool = False  # False in format 1, whose studies need the split they had
    names_rare_categories: bool = False  # False in older imports, whose studies need their rows

    def dataset(self, schema: Schema | None = None) -> Dataset:
        schema, raw = self._under(schema or self.schema)
        groups = row_hashes(schema, raw)
        dropped = dict(self.about.dropped)
        parts = list(split(groups, self.y, self.test, self.trains_on_huge_groups))
        if self.test is not None and not self.test_is_given:
            seen = np.isin(groups[parts[2]], groups[~self.test])
            parts[2] = parts[2][~seen]
            dropped |= (
                {"A test row that repeats a training row": int(seen.sum())} if seen.any() else {}
            )
        train, validation, test = (Flows(raw[part], self.y[part]) for part in parts)
        _check_sides(schema, train, validation, test)
        _replace_infinities(train, validation, test)
        dataset = Dataset(self.about, schema, train, validation, test)
        overlap = int(np.isin(groups[parts[2]], groups[np.concatenate(parts[:2])]).sum())
        warnings = (
            *self.about.warnings,
            *split_warnings(dataset, groups, self.y, overlap),
            *own_roles.idle_roles(schema, self.schema),
        )
        about = replace(
            self.about, dropped=dropped, warnings=warnings, test_is_given=self.test_is_given
        )
        return replace(dataset, about=about)

    def _under(self, schema: Schema) -> tuple[Schema, Array]:
        """Check an edited schema against the rows, and recode what it made categorical."""
        if (schema.names, schema.classes) != (self.schema.names, self.schema.classes):
            raise HardsightError(
                "The schema must keep its features and classes, in their order. "
                "Set 'modelled' to false to leave a feature out."
            )
        if not any(f.modelled and f.kind != "categorical" for f in schema.features):
            raise HardsightError(
                "No numeric feature is left, so an attacker would have nothing to move."
            )
        raw = self.raw
        features = list(schema.features)
        for index, (now, before) in enumerate(
            zip(schema.features, self.schema.features, strict=True)
        ):
            _check_settings(now, schema.classes)
            if now.kind == "categorical" and before.kind != "categorical":
                raw = raw.copy() if raw is self.raw else raw
                features[index], raw[:, index] = _as_category(
                    now, raw[:, index], self.names_rare_categories
                )
            elif before.kind == "categorical":
                features[index] = _still_category(now, before)
            elif now.kind != before.kind:
                _check_kind(now, raw[:, index])
        schema = replace(schema, features=tuple(features))
        if raw is not self.raw:  # a rule on a column that is now a category no longer holds
            schema = inference.with_rules_that_hold(schema, raw)
        if [f.control for f in features] != [f.control for f in self.schema.features]:
            schema = replace(schema, roles_known=True)
        rules_of(schema)
        return schema, raw


def _as_category(feature: Feature, values: Array, name_rare: bool) -> tuple[Feature, Array]:
    distinct, codes = np.unique(values + 0.0, return_inverse=True)
    every = [f"{value:.15g}" for value in distinct]
    categories, merged = capped(every, codes, slice(None))
    feature = replace(feature, categories=categories, rare=0)
    return with_rare_names(feature, merged, every, codes) if name_rare else (feature, merged)


def _still_category(now: Feature, before: Feature) -> Feature:
    if now.kind != "categorical":
        raise HardsightError(
            f"'{now.name}' holds categories, such as '{before.categories[0]}', "
            f"so it cannot be {now.kind}."
        )
    return replace(now, categories=before.categories, rare=before.rare)


def _check_settings(now: Feature, classes: tuple[str, ...]) -> None:
    for name in now.fixed_for:
        if name not in classes:
            raise HardsightError(
                f"'{now.name}' is fixed for '{name}', which is not a class. "
                f"Choose from: {', '.join(classes)}."
            )
    if now.low is not None and now.high is not None and now.low > now.high:
        raise HardsightError(f"The low of '{now.name}', {now.low:g}, is above its high.")
    if now.step is not None and now.step < 0:
        raise HardsightError(f"The step of '{now.name}' cannot be negative.")


def _check_kind(feature: Feature, values: Array) -> None:
    values = values[np.isfinite(values)]
    wrong = {"integer": values % 1 != 0, "binary": (values != 0) & (values != 1)}.get(feature.kind)
    if wrong is not None and wrong.any():
        raise HardsightError(
            f"'{feature.name}' holds {values[wrong][0]:g}, so it cannot be {feature.kind}."
        )


def _check_sides(schema: Schema, train: Flows, validation: Flows, test: Flows) -> None:
    if not len(validation) or not len(test):
        raise HardsightError(
            "There are too few distinct rows to set some aside for validation and for testing."
        )
    present = np.unique(train.y)
    if len(present) < 2 or schema.benign_index not in present:
        only = ", ".join(schema.classes[label] for label in present)
        raise HardsightError(
            f"This split leaves only {only} to train on; it takes benign flows and attacks."
        )


def _replace_infinities(train: Flows, *others: Flows) -> None:
    """With the most extreme finite value among the training rows, in place."""
    for index in np.flatnonzero(np.any([np.isinf(f.raw).any(0) for f in (train, *others)], 0)):
        finite = train.raw[np.isfinite(train.raw[:, index]), index] + 0.0
        ends = (
            {"neginf": finite.min(), "posinf": finite.max()}
            if len(finite)
            else {"neginf": 0, "posinf": 0}
        )
        for flows in (train, *others):
            flows.raw[:, index] = np.nan_to_num(flows.raw[:, index], **ends)
