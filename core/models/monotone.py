"""A detector whose alert no amount of a sender's levers can lower."""

from typing import Literal

import numpy as np

from core.data.encoding import Encoder, Rows
from core.data.shaping.levers import Levers
from core.data.shaping.shaper import directions
from core.detector import ABSENT
from core.ensemble import Ensemble
from core.models.boosting import boost
from core.models.classical import class_mix
from core.models.sklearn_trees import boosted_trees
from core.models.trees import TreeEnsemble

Way = Literal["fixed", "up", "down", "both"]  # in which the levers move a feature
_SLOPES = {"fixed": 0, "up": 1, "down": -1}
_ROWS_A_CLASS = 5000
_ALERT_TREES = 300


def ways_of(encoder: Encoder, rows: Rows, levers: Levers) -> dict[str, Way]:
    """How any amount of the levers can move each model input, in the flows of any attack class."""
    schema = encoder.schema
    falls, rises = np.zeros((2, len(schema.features)), bool)
    for label in np.setdiff1d(rows.y, schema.benign_index):
        own = rows[np.flatnonzero(rows.y == label)[:_ROWS_A_CLASS]]
        lower, higher = directions(schema, levers, own.raw, own.y)
        falls |= lower
        rises |= higher
    table: dict[tuple[bool, bool], Way] = {
        (False, False): "fixed",
        (False, True): "up",
        (True, False): "down",
        (True, True): "both",
    }
    found = {}
    for name in encoder.features:
        way = table[falls[schema.position[name]], rises[schema.position[name]]]
        found[name] = "both" if name in encoder.categories and way != "fixed" else way
    return found


def fit_monotone(
    encoder: Encoder, rows: Rows, validation: Rows, ways: dict[str, Way], seed: int
) -> TreeEnsemble:
    """The alert sees no feature that moves both ways, and rises with each that moves one way. A
    second model, which sees everything, names the attack."""
    schema = encoder.schema
    benign = schema.benign_index
    slopes = {
        column: _SLOPES[way]
        for name, way in ways.items()
        if way != "both"
        for column in encoder.groups[name].tolist()
    }
    columns = np.array(list(slopes) or [0])
    # With no feature left, it is shown a constant: it then detects nothing, and is called so.
    x, check_x = (each.x[:, columns] * bool(slopes) for each in (rows, validation))
    alert = boost(
        x,
        rows.y != benign,
        check_x,
        validation.y != benign,
        seed,
        max_iter=_ALERT_TREES,
        monotonic_cst=list(slopes.values()) or None,
    )
    trees = [tree._replace(column=columns[tree.column]) for tree in boosted_trees(alert)]
    attacks = rows[rows.y != benign]
    present = np.unique(attacks.y)
    mix = np.zeros((len(schema.classes), 0))
    base = np.where(np.arange(len(schema.classes)) == present[0], 0.0, ABSENT)
    if len(present) > 1:
        namer = boost(attacks.x, attacks.y, validation.x, validation.y, seed)
        mix, base = class_mix(namer.classes_, len(schema.classes))
        base += mix @ namer._baseline_prediction[0]
        trees += boosted_trees(namer, first_output=1)
    mix = np.column_stack([-np.eye(len(schema.classes))[benign], mix])
    base[benign] = -alert._baseline_prediction[0, 0]
    return TreeEnsemble(Ensemble.of(trees), mix, base, benign, "gated")
