"""Fit a user's model to a study: converted if that gives the same verdicts, else a black box."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.data.dataset import Dataset
from core.data.encoding import Encoder, Inputs
from core.data.schema import EMPTY_CELL
from core.errors import HardsightError
from core.models.own import pickles
from core.models.own.black_box import BlackBox
from core.models.own.conversion import converted_forms
from core.models.own.input_matching import match_inputs
from core.models.own.inputs import ModelInputs
from core.models.own.output_matching import match_outputs
from core.models.own.outputs import Outputs
from core.models.own.parts import NotConvertibleError
from core.models.own.predictor import Predictor, first_line
from core.models.own.reading import Given
from core.models.own.stored import OwnModel, at_threshold
from core.records import Array

_MULTIPLICATIONS_A_SECOND = 2e10
_SAMPLE = 2000  # rows, to time it and to compare it off the test rows
_CLOSE = 1e-3  # in probability


@dataclass(frozen=True)
class Adopted:
    model: OwnModel
    alerts_only: bool
    warnings: tuple[str, ...]
    pickle: bytes | None = None  # what the private cache must hold before the model is used


def adopt(
    given: Given,
    dataset: Dataset,
    encoder: Encoder,
    *,
    threshold: float | None = None,
    columns: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> Adopted:
    if threshold is not None and not 0 < threshold < 1:
        raise HardsightError(f"The threshold must lie between 0 and 1, not {threshold:g}.")
    predictor = given.predictor
    inputs, warnings = match_inputs(predictor, dataset, columns)
    answer = predictor.ask(inputs.frame(dataset.test.raw))
    if threshold is not None and answer.probabilities is None:
        raise HardsightError(
            "The model gives labels and no probabilities, so it cannot take a threshold.",
            options=("threshold",),
        )
    outputs, assumed = match_outputs(answer, dataset, classes)
    original = _Original(predictor, inputs, outputs)
    deployed = at_threshold(original, outputs.benign, threshold)
    verdicts = deployed.scores(encoder.rows(dataset.test)).argmax(1)
    warnings += [*assumed, *_score_warnings(verdicts, dataset)]
    try:
        model = _converted(original, threshold, verdicts, dataset, encoder)
    except NotConvertibleError as reason:
        warnings.append(f"The model is treated as a black box, with no proof: {reason}.")
    else:
        return Adopted(model, outputs.alerts_only, tuple(warnings))
    black_box = BlackBox(predictor.library, inputs, outputs, _cost(original, dataset.test.raw))
    pickle = None
    if given.content is None:
        checksum, pickle = pickles.pickled(given.code)
        black_box = replace(black_box, checksum=checksum)
    else:
        black_box = replace(black_box, content=np.frombuffer(given.content, np.uint8))
    model = OwnModel(outputs.benign, threshold, black_box=black_box)
    return Adopted(model, outputs.alerts_only, tuple(warnings), pickle)


class _Original:
    """The model as it was given, as a detector."""

    cost = 1

    def __init__(self, predictor: Predictor, inputs: ModelInputs, outputs: Outputs) -> None:
        self.predictor = predictor
        self.inputs = inputs
        self.outputs = outputs

    def scores(self, rows: Inputs) -> Array:
        return self.outputs.scores(self.predictor.ask(self.inputs.frame(rows.raw)))

    def probabilities(self, rows: Inputs) -> Array:
        return self.outputs.probabilities(self.predictor.ask(self.inputs.frame(rows.raw)))


def _converted(
    original: _Original,
    threshold: float | None,
    verdicts: Array,
    dataset: Dataset,
    encoder: Encoder,
) -> OwnModel:
    """Raises `NotConvertibleError` unless some form of it agrees with the original."""
    test = encoder.rows(dataset.test)
    mixed = encoder.inputs(_mixed_rows(dataset))
    try:
        parts = original.predictor.parts()
        wanted = original.probabilities(mixed)
        forms = converted_forms(
            parts, original.inputs, original.outputs, dataset, encoder, threshold
        )
        for model in forms:
            missed = np.sum(model.detector().scores(test).argmax(1) != verdicts)
            gap = np.abs(model.detector().probabilities(mixed) - wanted).max()
            if not missed and gap <= _CLOSE:
                return model
    except NotConvertibleError:
        raise
    except Exception as error:  # another release of its library may hold its parts differently
        raise NotConvertibleError(f"converting it failed: {first_line(error)}") from error
    if missed:
        raise NotConvertibleError(
            f"converted, it gives another verdict on {missed:,} of {len(verdicts):,} test flows"
        )
    raise NotConvertibleError(f"converted, its probabilities are up to {gap:.2g} off")


def _mixed_rows(dataset: Dataset) -> Array:
    """Rows such as attacks make, which no flow need be: each value from another test row."""
    random = np.random.default_rng(0)
    test = dataset.test.raw
    raw = np.take_along_axis(test, random.integers(len(test), size=(_SAMPLE, test.shape[1])), 0)
    numeric = [feature.kind != "categorical" for feature in dataset.schema.features]
    raw[(random.random(raw.shape) < 0.02) & numeric] = EMPTY_CELL
    return raw


def _cost(original: _Original, raw: Array) -> int:
    """A power of two, so that the same model mostly gets the same effort from attacks."""
    rows = np.resize(raw, (_SAMPLE, raw.shape[1]))
    start = time.perf_counter()
    original.predictor.ask(original.inputs.frame(rows))
    work = (time.perf_counter() - start) / len(rows) * _MULTIPLICATIONS_A_SECOND
    return 2 ** round(np.log2(max(work, 1)))


def _score_warnings(verdicts: Array, dataset: Dataset) -> list[str]:
    alerts = verdicts != dataset.schema.benign_index
    attacks = dataset.test.y != dataset.schema.benign_index
    warnings = []
    if not dataset.about.test_is_given:
        warnings.append(
            "Hardsight chose the test flows, so the model may have been trained on them, and then "
            "looks better than it is. To be sure, import the dataset with a test file of its own."
        )
    if attacks.any() and not attacks.all() and alerts[attacks].mean() < alerts[~attacks].mean():
        warnings.append(
            "The model alerts more often on benign flows than on attacks. Its classes or its "
            "columns may be in another order than was assumed."
        )
    return warnings
