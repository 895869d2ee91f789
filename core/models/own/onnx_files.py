"""ONNX files, which are run as they are deployed."""

from typing import Any

import numpy as np

from core.errors import HardsightError
from core.models.own.predictor import Answer, Predictor, Wants, from_logits, library
from core.records import Array

_TYPES = {"float": "float32", "double": "float64", "string": "object"}


def read_onnx(content: bytes) -> Predictor:
    runtime = library("onnxruntime", "ONNX Runtime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    widths = [each.shape[1] if len(each.shape) == 2 else 1 for each in inputs]
    is_matrix = len(inputs) == 1 and widths != [1]
    if any(len(each.shape) not in (1, 2) for each in inputs) or not (is_matrix or {*widths} == {1}):
        shapes = ", ".join(f"{each.name} {each.shape}" for each in inputs[:5])
        raise HardsightError(
            f"The model's inputs are {shapes}. It must take one matrix, or one input a column."
        )
    one_at_a_time = inputs[0].shape[0] == 1
    gives_logits = _gives_logits(session, content)

    def run(columns: list[Array]) -> list[Any]:
        return session.run(None, {each.name: c for each, c in zip(inputs, columns, strict=True)})

    def predict(frame: Any) -> Answer:
        tables = [frame] if is_matrix else [frame.iloc[:, [i]] for i in range(len(inputs))]
        columns = [_tensor(table, each) for table, each in zip(tables, inputs, strict=True)]
        if not one_at_a_time:
            return _answer(run(columns), gives_logits)
        rows = [run([each[row : row + 1] for each in columns]) for row in range(len(frame))]
        return _answer([np.concatenate(each) for each in zip(*rows, strict=True)], gives_logits)

    if is_matrix:
        width = widths[0] if isinstance(widths[0], int) else None
        return Predictor("ONNX", predict, width=width, usually_wants=_wants(inputs[0]))
    names = tuple(each.name for each in inputs)
    return Predictor("ONNX", predict, names, wants=dict(enumerate(map(_wants, inputs))))


def _gives_logits(session: Any, content: bytes) -> bool:
    """Whether its only output is numbers, and no operator in it makes probabilities."""
    outputs = session.get_outputs()
    makers = (b"Softmax", b"Sigmoid", b"Classifier", b"TreeEnsemble")
    return len(outputs) == 1 and not any(name in content for name in makers)


def _type(value: Any) -> np.dtype:
    name = value.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_TYPES.get(name, name))


def _wants(value: Any) -> Wants:
    return Wants("text" if _type(value).kind == "O" else "number")


def _tensor(table: Any, value: Any) -> Array:
    kind = _type(value)
    if kind.kind == "O":
        tensor = table.fillna("").astype(str).to_numpy(object)
    elif kind.kind == "f":
        tensor = table.to_numpy(kind)
    else:
        tensor = table.round().astype(kind).to_numpy()  # raises for NaN
    return tensor if len(value.shape) == 2 else tensor[:, 0]


def _answer(outputs: list[Any], gives_logits: bool) -> Answer:
    labels = None
    values = None
    classes: tuple[str, ...] = ()
    for output in outputs:
        if isinstance(output[0], dict):
            classes = tuple(map(str, output[0]))
            values = np.array([list(row.values()) for row in output])
        elif output.dtype.kind != "f":
            labels = output.ravel() if labels is None else labels
        elif values is None:
            values = from_logits(output) if gives_logits else output
    if labels is not None and values is not None and (values.min() < -1e-4 or values.max() > 1.001):
        return Answer(labels=labels)  # the values are margins, as an SVM's are
    return Answer(values, labels, classes)
