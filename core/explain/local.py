"""Why one flow got its verdict."""

from dataclasses import dataclass

import numpy as np

from core.data.encoding import Encoder
from core.data.rules.language import Columns
from core.data.rules.rulebook import rules_of
from core.data.rules.validity import snap
from core.data.schema import Schema
from core.detector import Detector, affordable
from core.explain.mixing import Mixer
from core.explain.shapley import shap_values
from core.process import global_random
from core.records import Array

_PROFILE_POINTS = 101


@dataclass(frozen=True, eq=False)
class Attribution:
    """`base` plus the `values`, one for each of `Encoder.features`, is the class's probability."""

    base: float
    values: Array


def local_shap(
    model: Detector, encoder: Encoder, background: Array, raw: Array, label: int
) -> Attribution:
    values, base = shap_values(
        model, encoder, background, raw[None], np.array([label]), affordable(model, 8, 2)
    )
    return Attribution(float(base[label]), values[0])


def break_down(
    model: Detector, encoder: Encoder, background: Array, raw: Array, label: int
) -> Attribution:
    """DALEX's break-down: fix the flow's features one by one, the most telling first."""
    import dalex
    import pandas as pd

    mixer = Mixer(model, encoder, encoder.inputs(np.vstack([background, raw])))
    columns = [f"f{place}" for place in range(len(encoder.features))]
    data, flow = (pd.DataFrame(rows, columns=columns) for rows in np.split(mixer.donors(), [-1]))
    with global_random():
        explainer = dalex.Explainer(
            model,
            data,
            predict_function=lambda _, frame: mixer(frame)[:, label],
            model_type="classification",
            precalculate=False,
            verbose=False,
        )
        result = explainer.predict_parts(flow, type="break_down").result
    parts = result.set_index("variable_name")["contribution"]
    return Attribution(float(parts.iloc[0]), parts[columns].to_numpy())


def with_values(schema: Schema, original: Array, raw: Array, name: str, values: Array) -> Array:
    """Copies of the flow `raw` with `name` set to each of `values`, shape (values, features).

    What derives from `name` follows, by the rules that hold for the unedited flow, `original`:
    between two edits a flow may break a rule that it is still bound by.
    """
    changed = np.tile(raw, (len(values), 1))
    changed[:, schema.position[name]] = values
    for rule in rules_of(schema):
        if rule.derives and name not in rule.targets and rule.holds(schema, original[None])[0]:
            targets = [schema.position[target] for target in rule.targets]
            first, before, now = (
                rule.bounds(Columns(schema, rows, original[None]))[0]
                for rows in (original[None], raw[None], changed)
            )
            # A file's values are rounded, so keep them wherever the formula has not moved.
            followed = np.where(now == first, original[targets], now)
            changed[:, targets] = np.where(now == before, raw[targets], followed)
    return changed


def profile_values(encoder: Encoder, raw: Array, name: str) -> Array:
    """The values to try for a feature: those that training saw, and the flow's own."""
    schema = encoder.schema
    index = schema.position[name]
    if name in encoder.categories:
        values = np.array(
            [schema[name].categories.index(c) for c in encoder.categories[name]], float
        )
    else:
        values = encoder.unscale(np.linspace(0, 1, _PROFILE_POINTS), encoder.groups[name])
        values = snap(values, schema.steps[index])
    return np.unique([*values, raw[index]])
