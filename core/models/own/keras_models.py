"""Keras models. A file is loaded in safe mode, which refuses any code in it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from core.compiled import tf
from core.errors import HardsightError
from core.models.own.parts import Dense, NotConvertibleError, Parts
from core.models.own.predictor import Answer, Predictor, Wants, from_logits
from core.records import Array

_IDLE = ("InputLayer", "Dropout", "GaussianNoise", "GaussianDropout", "AlphaDropout", "Flatten")
_SCALING = ("Normalization", "BatchNormalization", "Rescaling")
_HEADS = ("sigmoid", "softmax")
_BATCH = 4096


def read_keras(content: bytes) -> Predictor:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        path.write_bytes(content)
        return keras_predictor(tf.keras.models.load_model(path, compile=False, safe_mode=True))


def keras_predictor(model: Any) -> Predictor:
    inputs = getattr(model, "inputs", None) or []
    shapes = [tuple(each.shape[1:]) for each in inputs]
    is_matrix = len(inputs) <= 1
    if not is_matrix and any(shape not in ((), (1,)) for shape in shapes):
        raise HardsightError("The model must take one matrix, or one input a column.")
    if any(None in shape for shape in shapes):
        raise HardsightError("The model takes sequences of any length, and not flows.")
    gives_logits = _activation(_layers(model)[-1]) == "linear"

    def tensor(table: Any, place: int) -> Any:
        if not inputs:
            return table.to_numpy(np.float32)
        shape = (len(table), *shapes[place])
        if inputs[place].dtype == "string":
            return tf.constant(table.fillna("").astype(str).to_numpy(object).reshape(shape))
        return table.to_numpy(inputs[place].dtype).reshape(shape)

    def batch(frame: Any) -> Array:
        tables = [frame] if is_matrix else [frame.iloc[:, [i]] for i in range(len(inputs))]
        tensors = [tensor(table, place) for place, table in enumerate(tables)]
        given = tf.nest.pack_sequence_as(model.input, tensors) if len(inputs) > 1 else None
        return np.asarray(model(tensors[0] if given is None else given, training=False))

    def predict(frame: Any) -> Answer:
        starts = range(0, len(frame), _BATCH)
        values = np.concatenate([batch(frame.iloc[start : start + _BATCH]) for start in starts])
        return Answer(from_logits(values) if gives_logits else values)

    return Predictor(
        "Keras",
        predict,
        columns=() if is_matrix else tuple(each.name for each in inputs),
        width=int(np.prod(shapes[0])) if len(inputs) == 1 else None,
        wants={i: Wants("text") for i, each in enumerate(inputs) if each.dtype == "string"},
        usually_wants=Wants("number"),
        takes_empty=False,  # a ReLU can turn NaN into a confident verdict
        parts=lambda: _parts(model, shapes),
    )


def _layers(model: Any) -> list[Any]:
    """Its layers, those of inner models included, less those that do nothing when it scores."""
    found = []
    for layer in model.layers:
        found += _layers(layer) if hasattr(layer, "layers") else [layer]
    return [layer for layer in found if type(layer).__name__ not in _IDLE]


def _activation(layer: Any) -> str | None:
    kind = type(layer).__name__
    if kind == "ReLU":
        is_plain = layer.max_value is None and not layer.negative_slope and not layer.threshold
        return "relu" if is_plain else None
    if kind == "Softmax":
        return "softmax"
    return getattr(getattr(layer, "activation", None), "__name__", None)


def _parts(model: Any, shapes: list[tuple[int, ...]]) -> Parts:
    if [len(shape) for shape in shapes] != [1]:
        raise NotConvertibleError("it does not take one matrix")
    [(width,)] = shapes
    layers = _layers(model)
    # Leading scalers stay apart from the weights, which float32 could not hold folded with them.
    scale = np.ones(width)
    shift = np.zeros(width)
    while type(layers[0]).__name__ in _SCALING:
        factor, offset = _scaling(layers.pop(0), width)
        scale = scale * factor
        shift = shift * factor + offset
    return Parts(lambda frame: frame.to_numpy(float) * scale + shift, _dense(layers, width))


def _dense(layers: list[Any], width: int) -> Dense:
    done = []
    weights = np.eye(width)
    bias = np.zeros(width)
    for layer in layers:
        kind = type(layer).__name__
        if kind in _SCALING:
            factor, offset = _scaling(layer, len(bias))
            weights = weights * factor
            bias = bias * factor + offset
            continue
        if kind not in ("Dense", "Activation", "ReLU", "Softmax"):
            raise NotConvertibleError(f"it has a {kind} layer")
        if kind == "Dense":
            kernel = np.asarray(layer.kernel, float)
            weights = weights @ kernel
            bias = bias @ kernel + (np.asarray(layer.bias) if layer.use_bias else 0)
        activation = _activation(layer)
        if activation == "relu":
            done.append((weights, bias))
            weights = np.eye(len(bias))
            bias = np.zeros(len(bias))
        elif activation != "linear" and not (layer is layers[-1] and activation in _HEADS):
            raise NotConvertibleError(f"it has the activation {activation or kind}")
    return Dense([*done, (weights, bias)])


def _scaling(layer: Any, width: int) -> tuple[Array, Array]:
    """The factor and the offset that the layer applies to each column."""
    kind = type(layer).__name__
    ones = np.ones(width)
    if kind == "Rescaling":
        return ones * layer.scale, ones * layer.offset
    if kind == "Normalization":
        deviation = np.sqrt(np.asarray(layer.variance, float).ravel())
        factor = ones / np.maximum(deviation, tf.keras.config.epsilon())
        return factor, -np.asarray(layer.mean, float).ravel() * factor
    factor = ones / np.sqrt(np.asarray(layer.moving_variance, float) + layer.epsilon)
    if layer.scale:
        factor = factor * np.asarray(layer.gamma)
    shift = np.asarray(layer.beta) if layer.center else 0
    return factor, shift - np.asarray(layer.moving_mean) * factor
