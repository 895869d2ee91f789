"""A user's model in one form, whichever library made it."""

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from core.errors import HardsightError
from core.models.own.parts import NotConvertibleError, Parts
from core.records import Array

if TYPE_CHECKING:
    import pandas as pd

# "category" is pandas' dtype. "code" is a category's number in a list that the model does not hold.
Form = Literal["any", "number", "text", "category", "code"]
Value = str | bool | int | float | None


class Wants(NamedTuple):
    """How a model takes one of its columns."""

    form: Form = "any"
    categories: tuple[Value, ...] = ()  # those that it knows, as it spells them


class Answer(NamedTuple):
    """What a model says of some rows. It gives probabilities, labels or both."""

    probabilities: Array | None = None  # (rows, classes), or (rows,) for the second of two
    labels: Array | None = None  # (rows,); where it gives both, these are its verdict
    classes: tuple[str, ...] = ()  # what the probabilities are of, if it says


def _opaque() -> Parts:
    raise NotConvertibleError("Hardsight cannot look inside it")


@dataclass(frozen=True)
class Predictor:
    library: str
    predict: Callable[["pd.DataFrame"], Answer]
    columns: tuple[str, ...] = ()  # none for a model that takes a matrix, or any DataFrame
    width: int | None = None  # of that matrix
    wants: dict[int, Wants] = field(default_factory=dict)  # by position
    usually_wants: Wants = field(default_factory=Wants)
    takes_empty: bool = True  # False if it is known to give nonsense for NaN without failing
    parts: Callable[[], Parts] = _opaque

    def ask(self, frame: "pd.DataFrame") -> Answer:
        """The model's answer, checked. Whatever goes wrong in it is a `HardsightError`."""
        try:
            with np.errstate(all="ignore"):
                answer = self.predict(frame)
        except HardsightError:
            raise
        except (Exception, SystemExit) as error:  # the user's code can raise anything
            raise _failure(error) from error
        return _checked(answer, len(frame))


def library(module: str, title: str) -> Any:
    """Import one of the optional libraries."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HardsightError(
            f"This model needs {title}, which is not installed. Install Hardsight with its "
            "'models' extra."
        ) from error


def first_line(error: BaseException) -> str:
    """A library's message, without its time stamp, source line and stack."""
    line = next(iter(str(error).strip().splitlines()), "")
    return re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", line)[:300].rstrip(".: ") or type(error).__name__


def plain(values: Iterable[Any]) -> tuple[Value, ...]:
    """Categories as Python values, without the missing one."""
    items = (each.item() if isinstance(each, np.generic) else each for each in values)
    return tuple(each for each in items if isinstance(each, str | int | float) and each == each)


def from_logits(logits: Array) -> Array:
    """Probabilities. A lone logit is that of the second of two classes."""
    from scipy.special import expit, softmax

    logits = np.asarray(logits, float)
    return softmax(logits, 1) if logits.ndim > 1 and logits.shape[1] > 1 else expit(logits)


def as_answer(result: Any) -> Answer:
    """What a function returned: probabilities if they are fractions, and otherwise labels."""
    classes = tuple(map(str, getattr(result, "columns", ())))
    values = np.asarray(result)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
        classes = ()
    if values.ndim == 1 and values.dtype.kind != "f":
        return Answer(labels=values)
    return Answer(values, classes=classes)


def _failure(error: BaseException) -> HardsightError:
    if isinstance(error, KeyError):
        return HardsightError(
            f"The model asks for a column that it was not given: {first_line(error)}. Name the "
            "columns that it takes, as it spells them.",
            options=("columns",),
        )
    text = f"The model failed with {type(error).__name__}: {first_line(error)}."
    if "could not convert string to float" in text:
        text += " It takes a category as a number. Give it as a pipeline with its encoder."
    return HardsightError(text)


def _checked(answer: Answer, rows: int) -> Answer:
    values, labels, classes = answer
    for given, most in ((values, 2), (labels, 1)):
        if given is not None and not (0 < given.ndim <= most and len(given) == rows and given.size):
            raise HardsightError(
                f"The model returned the shape {given.shape} for {rows:,} rows. It must give a "
                "label, a probability, or a probability for each class, for every row."
            )
    if values is None:
        return answer
    if values.dtype.kind not in "fiub":
        raise HardsightError("The model returned a table of something other than probabilities.")
    values = values.astype(float).reshape(rows, -1)
    if not np.isfinite(values).all():
        raise HardsightError("The model returned NaN or infinity for some rows.")
    if values.min() < -1e-4 or values.max() > 1 + 1e-4:
        raise HardsightError(
            f"The model returned values from {values.min():.4g} to {values.max():.4g}, which are "
            "not probabilities. Labels must be whole numbers or text."
        )
    if values.shape[1] == 1:
        values = np.column_stack([1 - values, values])
    return Answer(values.clip(0, 1), labels, classes)
