"""A file or a Python object as a `Predictor`."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from core.errors import HardsightError
from core.models.own import boosters, pickles
from core.models.own.estimators import estimator_predictor
from core.models.own.keras_models import keras_predictor, read_keras
from core.models.own.onnx_files import read_onnx
from core.models.own.predictor import Predictor, as_answer, first_line

FORMATS = "XGBoost JSON or UBJ, LightGBM text, ONNX or .keras"
_READERS: dict[str, Callable[[bytes], Predictor]] = {
    "XGBoost": boosters.read_xgboost,
    "LightGBM": boosters.read_lightgbm,
    "ONNX": read_onnx,
    "Keras": read_keras,
}
_PICKLE_SUFFIXES = (".joblib", ".pkl", ".pickle")
_LARGEST = 1_000_000_000  # bytes


@dataclass(frozen=True)
class Given:
    """A model as the user gave it: the `content` of a file with no code, or else `code`."""

    predictor: Predictor
    source: str  # the file's name, or the object's type
    content: bytes | None = None
    code: Any = None


def read_model(model: Any, trust: bool = False) -> Given:
    """`model` is a path or an object. A pickle file is loaded only with `trust`."""
    if not isinstance(model, str | PathLike):
        source = getattr(model, "__name__", type(model).__name__)
        return Given(predictor_of(model), source, code=model)
    path = Path(model)
    if path.stat().st_size > _LARGEST:
        raise HardsightError(f"{path.name} has more than {_LARGEST:,} bytes, which is the limit.")
    content = path.read_bytes()
    if kind := _format_of(content):
        return Given(read_content(kind, content, path.name), path.name, content)
    if not (content.startswith(b"\x80") or {*path.suffixes} & {*_PICKLE_SUFFIXES}) or not content:
        raise HardsightError(
            f"{path.name} is not a model that Hardsight reads: {FORMATS}, or a pickle."
        )
    if not trust:
        raise HardsightError(
            f"{path.name} is a pickle, and loading one runs any code in it. It is loaded only "
            "from the command line or Python, once you say that you trust it.",
            options=("trust",),
        )
    code = pickles.read_trusted(path)
    return Given(predictor_of(code), path.name, code=code)


def read_content(kind: str, content: bytes, name: str) -> Predictor:
    """The model in a file with no code, whose `kind` is a `Predictor.library`."""
    try:
        return _READERS[kind](content)
    except HardsightError:
        raise
    except Exception as error:  # each library has errors of its own
        if "safe_mode" in str(error) or "unsafe_deserialization" in str(error):
            raise HardsightError(
                f"{name} holds code, such as a Lambda layer. Load it yourself in Python, and add "
                "the loaded model."
            ) from error
        raise HardsightError(
            f"{name} is damaged, or is not a model of {kind}: {first_line(error)}."
        ) from error


def predictor_of(model: Any) -> Predictor:
    if any(each.__module__.startswith("keras.") for each in type(model).__mro__):
        return keras_predictor(model)
    if type(model).__name__ == "Booster" and (booster := boosters.booster_of(model)):
        return booster.predictor()
    if hasattr(model, "predict_proba") or hasattr(model, "predict"):
        return estimator_predictor(model)
    if callable(model):
        return Predictor("Python", lambda frame: as_answer(model(frame)))
    raise HardsightError(
        f"A {type(model).__name__} is no model: it has no `predict`, and cannot be called."
    )


def _format_of(content: bytes) -> str | None:
    """By the first bytes, whatever the file is called."""
    if content[:100].lstrip().startswith(b"{"):
        return "XGBoost"
    if content.startswith((b"tree\n", b"tree\r\n")):
        return "LightGBM"
    if content.startswith(b"PK"):
        return "Keras"
    return "ONNX" if content.startswith(b"\x08") else None
