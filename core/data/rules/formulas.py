"""Relations as rules. A formula is arithmetic that is interpreted here, and never run as code.

It holds numbers, the terms x0, x1, ..., + - * / < >, and the calls of `FUNCTIONS`. `was(...)` is
its value in the unchanged row. Dividing by 0 gives 0, as flow meters have it.
"""

import ast
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from core.data.rules.language import Columns, Rule
from core.data.schema import Relation
from core.errors import HardsightError
from core.metrics import share
from core.records import Array

Value = Callable[[Columns], Array]
_LONGEST = 2000  # characters
_TERM = re.compile(r"\bx(\d+)\b")
_OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: share,
    ast.Lt: np.less,
    ast.Gt: np.greater,
}
FUNCTIONS: dict[tuple[str, int], Callable[..., Array]] = {  # by name and number of arguments
    ("floor", 1): lambda value: np.floor(value + 1e-9),
    ("ceil", 1): lambda value: np.ceil(value - 1e-9),
    ("round", 1): lambda value: np.floor(value + 0.5),
    ("sqrt", 1): lambda value: np.sqrt(np.maximum(value, 0)),
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("where", 3): np.where,
}


def rule_of(relation: Relation, name: str = "") -> Rule:
    value = compiled(relation.formula, relation.terms)

    def formula(columns: Columns) -> Array:
        found = value(columns)
        return found if found.ndim else np.broadcast_to(found, len(columns))

    return Rule(
        name=name,
        text=relation.text or in_words(relation),
        targets=(relation.target,),
        low=None if relation.sign == "<=" else formula,
        high=None if relation.sign == ">=" else formula,
        tolerance=relation.tolerance,
        slack=relation.slack,
        relation=relation,
    )


def in_words(relation: Relation) -> str:
    formula = _TERM.sub(lambda term: relation.terms[int(term[1])], relation.formula)
    return f"{relation.target} {relation.sign} {formula}"


def is_square(node: ast.BinOp) -> bool:
    return isinstance(node.op, ast.Mult) and ast.dump(node.left) == ast.dump(node.right)


@lru_cache(maxsize=4096)
def compiled(formula: str, terms: tuple[str, ...]) -> Value:
    def build(node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=int() | float() as number):
                return lambda _: np.array(float(number))
            case ast.Name(id="inf"):
                return lambda _: np.array(np.inf)
            case ast.Name(id=name) if _TERM.fullmatch(name) and int(name[1:]) < len(terms):
                feature = terms[int(name[1:])]
                return lambda columns: columns[feature]
            case ast.BinOp(left) if is_square(node):
                return call(np.square, [left])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)], [left, right])
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return call(_OPERATORS[type(comparison)], [left, right])
            case ast.Call(ast.Name(id="was"), [argument], []):
                inner = build(argument)
                return lambda columns: inner(columns.unchanged())
            case ast.Call(ast.Name(id=name), arguments, []) if (name, len(arguments)) in FUNCTIONS:
                return call(FUNCTIONS[name, len(arguments)], arguments)
        raise SyntaxError(f"'{ast.unparse(node)}' is not allowed")

    def call(function: Callable[..., Array], nodes: list[ast.expr]) -> Value:
        arguments = [build(node) for node in nodes]
        return lambda columns: np.asarray(function(*(each(columns) for each in arguments)), float)

    try:
        if len(formula) > _LONGEST:
            raise SyntaxError(f"it has more than {_LONGEST} characters")
        return build(ast.parse(formula, mode="eval").body)
    except (SyntaxError, ValueError) as error:
        raise HardsightError(f"The formula '{formula[:80]}' cannot be read: {error}.") from error
