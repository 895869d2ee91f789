"""Interval arithmetic on a relation's formula: every value that it takes in a box of rows."""

import ast
from collections.abc import Callable
from functools import reduce

import numpy as np

from core.data.rules.formulas import FUNCTIONS, compiled, is_square
from core.data.rules.language import Columns
from core.data.schema import Relation
from core.records import Array

Interval = tuple[Array, Array]


def formula_range(relation: Relation, box: Callable[[str], Interval], source: Columns) -> Interval:
    """The lowest and highest value for each row. `box` gives those of a feature, by its name."""

    def walk(node: ast.expr) -> Interval:
        match node:
            case ast.Name(id=name) if name != "inf":
                return box(relation.terms[int(name[1:])])
            case ast.BinOp(left) if is_square(node):
                return _square(walk(left))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return _OPERATORS[type(operator)](walk(left), walk(right))
            case ast.Call(ast.Name(id="where"), arguments):
                return _where(*map(walk, arguments))
            case ast.Call(ast.Name(id=name), arguments) if name != "was":
                rising = FUNCTIONS[name, len(arguments)]
                lows, highs = zip(*map(walk, arguments), strict=True)
                return rising(*lows), rising(*highs)
        value = compiled(ast.unparse(node), relation.terms)(source)
        return value, value

    compiled(relation.formula, relation.terms)  # refuses what is no formula
    with np.errstate(all="ignore"):
        low, high = walk(ast.parse(relation.formula, mode="eval").body)
    return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


def _product(a: Interval, b: Interval) -> Interval:
    corners = [np.where((x == 0) | (y == 0), 0.0, x * y) for x in a for y in b]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _square(a: Interval) -> Interval:
    nearest = np.clip(0.0, *a)
    return nearest * nearest, np.maximum(a[0] * a[0], a[1] * a[1])


def _quotient(a: Interval, b: Interval) -> Interval:
    """Dividing by 0 gives 0, and dividing by nearly 0 gives anything."""
    corners = [np.where(x == 0, 0.0, x / (y + 0.0)) for x in a for y in b]
    low, high = reduce(np.fmin, corners), reduce(np.fmax, corners)
    has_zero = (b[0] <= 0) & (b[1] >= 0)
    either_sign = has_zero & (b[0] < 0)
    low = np.where(either_sign, -np.inf, np.where(has_zero, np.minimum(low, 0), low))
    high = np.where(either_sign, np.inf, np.where(has_zero, np.maximum(high, 0), high))
    only_zero = (b[0] == 0) & (b[1] == 0)
    return np.where(only_zero, 0.0, low), np.where(only_zero, 0.0, high)


def _less(a: Interval, b: Interval) -> Interval:
    return 1.0 * (a[1] < b[0]), 1.0 * (a[0] < b[1])


def _where(condition: Interval, yes: Interval, no: Interval) -> Interval:
    always = (condition[0] > 0) | (condition[1] < 0)
    never = (condition[0] == 0) & (condition[1] == 0)
    return (
        np.minimum(np.where(never, np.inf, yes[0]), np.where(always, np.inf, no[0])),
        np.maximum(np.where(never, -np.inf, yes[1]), np.where(always, -np.inf, no[1])),
    )


_OPERATORS: dict[type, Callable[[Interval, Interval], Interval]] = {
    ast.Add: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    ast.Sub: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    ast.Mult: _product,
    ast.Div: _quotient,
    ast.Lt: _less,
    ast.Gt: lambda a, b: _less(b, a),
}
