"""One flow at a time: finding it, and what each detector makes of it."""

from dataclasses import dataclass

import numpy as np

from core.attacks.counterfactuals import Counterfactuals, find_counterfactuals
from core.attacks.nearest import find_nearest
from core.attacks.threats import Threat
from core.audit.radius import Radii, flip_radii
from core.caching import cached_property
from core.data.encoding import Rows
from core.data.rules.validity import Validity
from core.detector import Differentiable
from core.errors import HardsightError, choose
from core.explain import local
from core.records import Array
from core.studies.live.lab import Lab

FILTERS = {
    "missed": "Missed attacks",
    "false": "False alarms",
    "disagree": "Detectors disagree",
    "alerts": "Alerts",
    "all": "All test flows",
}


def matching_flows(lab: Lab, regime: str, wanted: str | tuple[int, int]) -> Array:
    """Positions of the test flows in one of `FILTERS`, or in a confusion cell (true, predicted)."""
    y = lab.test.y
    predicted = lab.verdicts(regime)
    benign = lab.study.schema.benign_index

    def agrees(verdicts: Array | int, source: str = regime) -> Array:
        if lab.study.alerts_only(regime) or lab.study.alerts_only(source):
            return (predicted == benign) == (verdicts == benign)
        return predicted == verdicts

    if isinstance(wanted, tuple):
        return np.flatnonzero((y == wanted[0]) & agrees(wanted[1]))
    if wanted == "disagree":
        return np.flatnonzero(~np.all([agrees(lab.verdicts(r), r) for r in lab.at_hand()], 0))
    masks = {
        "missed": (y != benign) & (predicted == benign),
        "false": (y == benign) & (predicted != benign),
        "alerts": predicted != benign,
    }
    return np.flatnonzero(masks.get(wanted, np.ones(len(y), bool)))


@dataclass(frozen=True, eq=False)
class Flow:
    lab: Lab
    raw: Array  # (features,)
    y: int
    source: "Flow | None" = None  # the dataset's flow, if this one is an edit of it

    @property
    def original(self) -> "Flow":
        return self.source or self

    @cached_property
    def editable(self) -> list[str]:
        """The model's inputs, and the other features that inputs derive from."""
        features = self.lab.study.schema.features
        drivers = self._validity.drivers
        return [f.name for f, drives in zip(features, drivers, strict=True) if f.modelled or drives]

    @cached_property
    def rows(self) -> Rows:
        return Rows(
            self.raw[None], self.lab.study.encoder.encode(self.raw[None]), np.array([self.y])
        )

    def value(self, name: str) -> float | str:
        schema = self.lab.study.schema
        value = float(self.raw[schema.position[name]])
        return schema[name].categories[int(value)] if schema[name].kind == "categorical" else value

    def with_row(self, raw: Array) -> "Flow":
        return Flow(self.lab, raw, self.y, self.original)

    def edited(self, name: str, value: float | str) -> "Flow":
        """With one feature set to a number or a category. What derives from it follows."""
        with np.errstate(all="ignore"):
            [raw] = self._with_values(name, np.array([self._number(name, value)]))
        if not np.isfinite(raw).all():
            raise HardsightError(f"{name} cannot be {value}: a value would not be a finite number.")
        return self.with_row(raw)

    def check(self, name: str, value: float | str) -> None:
        """Raise unless the feature can take the value. The dataset's own value always passes."""
        schema = self.lab.study.schema
        index = schema.position[name]
        number = self._number(name, value)
        if schema[name].kind == "categorical" or number == self.original.raw[index]:
            return
        low = schema.lows[index]
        high = schema.highs[index]
        whole = schema[name].kind != "continuous"
        if not low <= number <= high or (whole and number % 1):
            allowed = f"{'a whole number' if whole else 'a number'}{_range_in_words(low, high)}"
            raise HardsightError(f"{name} must be {allowed}, not {number:.15g}.")

    def edits(self) -> dict[str, float | str]:
        """The values that make this flow of the original, when they are set in this order."""
        schema = self.lab.study.schema
        replayed = self.original
        edits = {}
        for index in np.argsort(self._validity.derived, kind="stable"):
            if replayed.raw[index] != self.raw[index]:
                name = schema.names[index]
                edits[name] = self.value(name)
                replayed = replayed.edited(name, edits[name])
        return edits

    def probabilities(self, regime: str) -> Array:
        return self.lab.detector(regime).probabilities(self.rows)[0]

    def verdict(self, regime: str) -> int:
        return int(self.lab.detector(regime).scores(self.rows).argmax())

    def attribution(self, regime: str, method: str) -> local.Attribution:
        """By "shap" or "break-down", for the class that the regime gives the flow."""
        explain = local.local_shap if method == "shap" else local.break_down
        model = self.lab.detector(regime)
        encoder = self.lab.study.encoder
        return explain(model, encoder, self.lab.background, self.raw, self.verdict(regime))

    def profile(self, regime: str, name: str) -> tuple[Array, Array]:
        """Values of one feature, and the probabilities (values, classes) that each would give."""
        encoder = self.lab.study.encoder
        values = local.profile_values(encoder, self.raw, name)
        rows = encoder.inputs(self._with_values(name, values))
        return values, self.lab.detector(regime).probabilities(rows)

    def flipped_by(self, regime: str, name: str) -> "Flow | None":
        """With the nearest of the profile's values that gives another verdict, if any does."""
        encoder = self.lab.study.encoder
        values = local.profile_values(encoder, self.raw, name)
        raw = self._with_values(name, values)
        verdicts = self.lab.detector(regime).scores(encoder.inputs(raw)).argmax(1)
        others = np.flatnonzero(verdicts != self.verdict(regime))
        if not len(others):
            return None
        own = self.raw[encoder.schema.position[name]]
        return self.with_row(raw[others[np.abs(values[others] - own).argmin()]])

    def counterfactual(self, regime: str) -> Counterfactuals:
        """The nearest valid flow that was found with another verdict."""
        encoder = self.lab.study.encoder
        limit = self.lab.study.recipe.counterfactual_limit
        model = self.lab.detector(regime)
        if isinstance(model, Differentiable):
            return find_counterfactuals(model, encoder, self.rows, limit)
        return find_nearest(model, encoder, self.rows, limit)

    def nearest_change(self, regime: str) -> tuple[dict[str, float], "Flow"] | None:
        """The counterfactual as values to type in, and the flow that they make. They have the
        fewest digits that still give its verdict."""
        found = self.counterfactual(regime)
        if not found.found[0]:
            return None
        names = self.lab.study.schema.names
        moved = np.flatnonzero((found.raw[0] != self.raw) & ~self._validity.derived)
        exact = {names[i]: float(found.raw[0, i]) for i in moved if names[i] in self.editable}
        for digits in range(3, 18):
            values = {name: _rounded(value, digits) for name, value in exact.items()}
            changed = self
            for name, value in values.items():
                changed = changed.edited(name, value)
            if changed.verdict(regime) == found.predicted[0]:
                return values, changed
        return None

    def radii(self, regime: str) -> Radii:
        threat = Threat(self.lab.study.recipe.attacker.threat, self.lab.study.encoder)
        return flip_radii(self.lab.detector(regime), threat, self.rows, self.lab.surrogate(regime))

    @cached_property
    def _validity(self) -> Validity:
        return Validity(self.lab.study.schema, self.original.raw[None])

    def _with_values(self, name: str, values: Array) -> Array:
        return local.with_values(self.lab.study.schema, self.original.raw, self.raw, name, values)

    def _number(self, name: str, value: float | str) -> float:
        """A value as raw rows hold it."""
        schema = self.lab.study.schema
        feature = schema.features[choose(schema.position, name, "feature")]
        if feature.kind == "categorical":
            codes = {category: code for code, category in enumerate(feature.categories)}
            return choose(codes, str(value), name)
        try:
            return float(value)
        except ValueError as error:
            raise HardsightError(f"{name} must be a number, not '{value}'.") from error


def flow_at(lab: Lab, split: str, position: int) -> Flow:
    flows = lab.dataset.splits[split]
    return Flow(lab, flows.raw[position], int(flows.y[position]))


def flow_number(position: int) -> int:
    """What pages call the flow at a position of its split: they count from 1."""
    return int(position) + 1


def typical_flow(lab: Lab, regime: str, label: int) -> int:
    """The position of the test flow nearest to its class's median, of those that the detector
    gets right if there are any."""
    own = lab.test.y == label
    right = own & (lab.verdicts(regime) == label)
    positions = np.flatnonzero(right if right.any() else own)
    x = lab.test.x[positions]
    return int(positions[np.abs(x - np.median(x, axis=0)).sum(1).argmin()])


def a_class_at_a_time(y: Array) -> Array:
    """The order that takes the first flow of each class, then the second of each, and so on."""
    turn = np.zeros(len(y), int)
    for label in np.unique(y):
        turn[y == label] = np.arange((y == label).sum())
    return np.argsort(turn, kind="stable")


def _rounded(value: float, digits: int) -> float:
    """To `digits` significant digits, but never past the units."""
    return float(round(value)) if abs(value) >= 10**digits else float(f"{value:.{digits}g}")


def _range_in_words(low: float, high: float) -> str:
    if np.isfinite(low) and np.isfinite(high):
        return f" from {low:.15g} to {high:.15g}"
    if np.isfinite(low):
        return f" of at least {low:.15g}"
    return f" of at most {high:.15g}" if np.isfinite(high) else ""
