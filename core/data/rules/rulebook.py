"""Every rule by name. Schemas store only names, so a stored schema never carries code."""

from core.data.builtin import demo
from core.data.formats import cicflowmeter, nsl_kdd
from core.data.rules.language import Rule
from core.data.schema import Schema
from core.errors import choose

RULES = {rule.name: rule for module in (nsl_kdd, cicflowmeter, demo) for rule in module.RULES}


def rules_of(schema: Schema) -> tuple[Rule, ...]:
    return tuple(choose(RULES, name, "rule") for name in schema.rules)
