"""Exact relations that nobody declared, found in the rows: copies, sums, ratios, and parts.

Each column is reduced to two numbers by random weights. Columns that are related have related
numbers, so every pair can be looked up at once, and only the matches are tried on the rows.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from core.data.rules.fitting import fitted, share_obeying
from core.data.rules.formulas import rule_of
from core.data.rules.language import Columns
from core.data.rules.rulebook import rules_of
from core.data.schema import Relation, Schema
from core.metrics import share
from core.records import Array

_ROWS = 2000
_HOLDS = 0.995
_LEAST_VALUES = 8  # distinct ones; with fewer, a column can fit a relation by chance
_MATCHES = 3  # tried on the rows, for each column and kind of relation
_SCALES = np.array([m * 10.0**e for m in (1, 8) for e in (-6, -3, 0, 2, 3, 6)] + [60.0])
_TELLING = 0.05  # the share of rows in which a part would exceed another row's total


def with_found_relations(schema: Schema, raw: Array, open_to: Collection[str]) -> Schema:
    """The schema with what else the rows obey. Only the features `open_to` it are bound."""
    rows = raw[:: 1 + len(raw) // _ROWS]
    usable = [
        feature.name
        for feature, values in zip(schema.features, rows.T, strict=True)
        if feature.kind != "categorical" and len(np.unique(values)) >= _LEAST_VALUES
    ]
    if len(usable) < 2 or not set(usable) & set(open_to):
        return schema
    values = rows[:, [schema.position[name] for name in usable]]
    needs = _dependencies(schema, rows)
    found: dict[str, Relation] = {}
    for candidate in _candidates(values, usable, open_to):
        if candidate.target in needs or _closes_a_loop(needs, candidate):
            continue
        relation, obeying = fitted(candidate, schema, rows)
        if obeying >= _HOLDS and _is_telling(relation, schema, rows):
            found[relation.target] = relation
            needs[relation.target] = set(relation.terms)
    equations = [found[name] for name in TopologicalSorter(needs).static_order() if name in found]
    free = [place for place, name in enumerate(usable) if name not in needs]
    parts = _parts(schema, values[:, free], [usable[place] for place in free], open_to)
    held = [each for each in parts if (share_obeying(rule_of(each), schema, raw) or 0) >= _HOLDS]
    return replace(schema, relations=(*held, *schema.relations, *equations))


def _candidates(values: Array, names: list[str], open_to: Collection[str]) -> Iterator[Relation]:
    """Copies first, then sums, then ratios. Of columns that follow each other, the last does."""
    size = np.abs(values) / np.maximum(np.median(np.abs(values), 0), 1e-12)
    calm = 1 / (1 + np.median(size, 1))
    weights = np.random.default_rng(0).uniform(0.5, 1.5, (2, len(values))) ** [[1], [6]] * calm
    marks = weights @ values  # (2, columns)
    targets = [place for place in reversed(range(len(names))) if names[place] in open_to]
    for target in targets:
        for other in np.flatnonzero(np.isclose(marks[0], marks[0, target], rtol=1e-9, atol=0)):
            if other != target:
                yield Relation(names[target], "=", "x0", (names[other],))
    sums = _Pairs(np.triu(marks[0][:, None] + marks[0], 1))
    for target in targets:
        for first, second in sums.nearest(marks[0, target], apart_from=target):
            yield Relation(names[target], "=", "x0 + x1", (names[first], names[second]), 1e-5)
    inverses = share(1.0, values)
    ratio_marks = np.array([(values.T * each) @ inverses for each in weights])
    np.fill_diagonal(ratio_marks[0], 0)
    ratios = _Pairs(share(*ratio_marks))  # the quotient of the two marks is free of any scale
    for target in sorted(targets, key=lambda place: not (values[:, place] % 1).any()):
        for top, bottom in ratios.nearest(float(share(*marks[:, target])), apart_from=target):
            scale = float(share(marks[0, target], ratio_marks[0, top, bottom]))
            usual = _SCALES[np.abs(scale / _SCALES - 1).argmin()]
            formula = "x0 / x1" if usual == 1 else f"{usual:g} * x0 / x1"
            yield Relation(names[target], "=", formula, (names[top], names[bottom]), 1e-5)


class _Pairs:
    """A number for each pair of columns, sorted to be looked up. 0 stands for none."""

    def __init__(self, numbers: Array) -> None:
        pairs = np.argwhere(numbers != 0)
        order = np.argsort(numbers[numbers != 0])
        self._pairs = pairs[order]
        self._numbers = numbers[numbers != 0][order]

    def nearest(self, number: float, apart_from: int) -> list[tuple[int, int]]:
        at = int(np.searchsorted(self._numbers, number))
        near = np.arange(max(0, at - 50), min(len(self._numbers), at + 50))
        near = near[(self._pairs[near] != apart_from).all(1)]
        gaps = np.abs(self._numbers[near] - number)
        chosen = near[np.argsort(gaps)][np.sort(gaps) <= 0.02 * abs(number)][:_MATCHES]
        return [(first, second) for first, second in self._pairs[chosen].tolist()]


def _is_telling(relation: Relation, schema: Schema, rows: Array) -> bool:
    """Whether every term matters: one that is lost in the rounding would fit by chance."""
    for term in relation.terms:
        shuffled = rows.copy()
        shuffled[:, schema.position[term]] = np.roll(rows[:, schema.position[term]], len(rows) // 3)
        if rule_of(relation).holds(schema, shuffled).mean() >= _HOLDS:
            return False
    return True


def _parts(
    schema: Schema, values: Array, names: list[str], open_to: Collection[str]
) -> Iterator[Relation]:
    """A column that never exceeds another in its own row, although it would in other rows."""
    others = np.random.default_rng(0).permutation(values)
    first = values[:64]
    within = (first[:, :, None] <= first[:, None]).all(0) & ~np.eye(len(names), dtype=bool)
    for part, whole in np.argwhere(within):
        own = values[:, part]
        is_within = own.min() >= 0 and (own <= values[:, whole]).all()
        within[part, whole] = is_within and (own > others[:, whole]).mean() >= _TELLING
    direct = within & ~(within @ within)
    # Smaller totals first, since raising one may raise the next.
    for part, whole in sorted(np.argwhere(direct), key=lambda pair: values[:, pair[1]].sum()):
        if names[whole] in open_to and schema[names[whole]].control in ("up", "free"):
            yield Relation(names[whole], ">=", "x0", (names[part],))
        elif names[part] in open_to:
            yield Relation(names[part], "<=", "x0", (names[whole],))


def _dependencies(schema: Schema, rows: Array) -> dict[str, set[str]]:
    """What each feature that is already derived follows."""
    needs: dict[str, set[str]] = {}
    for rule in rules_of(schema):
        if rule.derives:
            columns = Columns(schema, rows[:1])
            rule.bounds(columns)
            needs |= dict.fromkeys(rule.targets, columns.read)
    return needs


def _closes_a_loop(needs: dict[str, set[str]], relation: Relation) -> bool:
    try:
        TopologicalSorter({**needs, relation.target: set(relation.terms)}).prepare()
    except CycleError:
        return True
    return False
