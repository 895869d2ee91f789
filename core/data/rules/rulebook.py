"""Every rule by name. Schemas store names and arithmetic, so a stored schema never carries code."""

from core.data.builtin import demo
from core.data.formats import cicflowmeter, nsl_kdd
from core.data.rules.formulas import rule_of
from core.data.rules.language import Rule
from core.data.schema import Schema
from core.errors import choose

RULES = {rule.name: rule for module in (nsl_kdd, cicflowmeter, demo) for rule in module.RULES}


def rules_of(schema: Schema) -> tuple[Rule, ...]:
    """The schema's named rules and its relations, in the order of repair."""
    named = [choose(RULES, name, "rule") for name in schema.rules]
    for relation in schema.relations:
        for name in (relation.target, *relation.terms):
            choose(schema.position, name, "feature for a relation named")
    return (
        *(rule for rule in named if not rule.derives),
        *map(rule_of, schema.relations),
        *(rule for rule in named if rule.derives),
    )
