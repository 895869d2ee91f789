"""Which of a format's relations a file's rows obey, given how the file rounds its values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from core.data.rules.formulas import rule_of
from core.data.rules.language import Rule
from core.data.schema import Relation, Schema
from core.records import Array

# The share of rows that must obey. A row that does not is exempt, so these can be lenient; but
# the wrong one of two equations can also fit many rows, such as those with no payload.
_BOUND_HOLDS = 0.5
_EQUATION_HOLDS = 0.85
_STILL_HOLDS = 0.995  # datasets that are stored were made by this figure


def share_obeying(rule: Rule, schema: Schema, raw: Array) -> float | None:
    """None if a column that the rule needs is missing, or is of another kind."""
    try:
        return float(rule.holds(schema, raw).mean())
    except (KeyError, IndexError):
        return None


def with_those_that_hold(
    schema: Schema, raw: Array, rules: Sequence[Rule], relations: Sequence[Relation]
) -> Schema:
    """The schema with each bound that most rows obey, and the best equation for each column."""
    shares: dict[Rule | Relation, float] = {r: share_obeying(r, schema, raw) or 0.0 for r in rules}
    for relation in relations:
        if applies(relation, schema):
            fit, share = fitted(relation, schema, raw)
            shares[fit] = share
    best: dict[str, tuple[tuple[bool, float], Rule | Relation]] = {}
    kept = set()
    for each, share in shares.items():
        target = _derived_by(each)
        if target is None and share >= _BOUND_HOLDS:
            kept.add(each)
        elif target is not None and share >= _EQUATION_HOLDS:
            # An equation that leans on the unchanged row always fits it, so it comes last.
            merit = (isinstance(each, Rule) or "was(" not in each.formula, share)
            if target not in best or merit > best[target][0]:
                best[target] = merit, each
    kept |= {each for _, each in best.values()}
    return replace(
        schema,
        rules=tuple(rule.name for rule in rules if rule in kept),
        relations=tuple(each for each in shares if isinstance(each, Relation) and each in kept),
    )


def still_holds(rule: Rule, schema: Schema, raw: Array) -> bool:
    """For a rule that held before a feature became a category."""
    return (share_obeying(rule, schema, raw) or 0.0) >= _STILL_HOLDS


def fitted(relation: Relation, schema: Schema, raw: Array) -> tuple[Relation, float]:
    """The relation with the rounding that suits the rows best, and the share that obeys it."""
    forms = [relation]
    if relation.sign == "=":
        values = raw[:, schema.position[relation.target]]
        decimals = next((n for n in range(7) if _has_decimals(values, n)), None)
        if decimals:
            forms = [replace(relation, slack=0.51 * 10.0**-decimals)]
        elif decimals == 0 and "/" in relation.formula:
            rounded = [f"{how}({relation.formula})" for how in ("floor", "round")]
            if not relation.formula.startswith("floor("):
                forms = [replace(relation, formula=formula) for formula in rounded]
    shares = [share_obeying(rule_of(form), schema, raw) or 0.0 for form in forms]
    return forms[int(np.argmax(shares))], max(shares)


def renamed(relations: Sequence[Relation], columns: Mapping[str, str]) -> list[Relation]:
    """The relations of which `columns` has every name, under the names that it maps them to."""
    return [
        replace(each, target=columns[each.target], terms=tuple(columns[t] for t in each.terms))
        for each in relations
        if {each.target, *each.terms} <= columns.keys()
    ]


def applies(relation: Relation, schema: Schema) -> bool:
    names = (relation.target, *relation.terms)
    return all(name in schema.position and schema[name].kind != "categorical" for name in names)


def _derived_by(rule: Rule | Relation) -> str | None:
    if isinstance(rule, Relation):
        return rule.target if rule.sign == "=" else None
    return rule.targets[0] if rule.derives else None


def _has_decimals(values: Array, decimals: int) -> bool:
    scaled = values * 10.0**decimals
    return bool((np.abs(scaled - np.rint(scaled)) <= 1e-9 + 1e-14 * np.abs(scaled)).all())
