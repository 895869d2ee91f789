"""Hyperopt's TPE over the search space of Al-Essa et al., Table 3."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from core.errors import HardsightError
from core.models.settings import Training
from core.records import Record

BATCH = 2  # trials suggested together, whatever the number of workers, so results never vary
_DRAWS = 1000
_HOPELESS = 1e9  # the loss that TPE is told for a network that diverged, or is too large


@dataclass(frozen=True)
class Trial(Record):
    training: Training
    validation_loss: float | None  # None if training diverged
    epochs: int


def tune(
    base: Training,
    count: int,
    evaluate: Callable[[int, Sequence[Training]], Sequence[Trial]],
    fits: Callable[[Training], bool],
) -> Training:
    """The settings of the lowest validation loss among `count` trials.

    `evaluate(first, settings)` runs the trials numbered from `first`. The suggestions depend only
    on the losses so far, so an `evaluate` that remembers its results resumes a search.
    """
    import hyperopt
    from hyperopt import hp

    space = {
        "batch_size": hp.choice("batch_size", [2**n for n in range(5, 10)]),
        "learning_rate": hp.loguniform("learning_rate", math.log(1e-4), math.log(1e-3)),
        "dropout": hp.uniform("dropout", 0, 0.99),
        "hidden": tuple(hp.choice(f"hidden{i}", [2**n for n in range(5, 11)]) for i in range(3)),
    }
    domain = hyperopt.Domain(lambda _: 0, space)
    history = hyperopt.Trials()
    random = np.random.default_rng(0)
    trials: list[Trial] = []

    def tell(entry: dict[str, Any], loss: float | None) -> None:
        entry["state"] = hyperopt.JOB_STATE_DONE
        entry["result"] = {
            "status": hyperopt.STATUS_OK,
            "loss": _HOPELESS if loss is None else loss,
        }
        history.insert_trial_docs([entry])
        history.refresh()

    def draw() -> tuple[dict[str, Any], Training]:
        # TPE's own rule, 20 random trials first, would leave it little of a small budget.
        exploring = len(trials) < max(BATCH, min(20, count // 3))
        suggest = (
            hyperopt.rand.suggest if exploring else partial(hyperopt.tpe.suggest, n_startup_jobs=0)
        )
        for _ in range(_DRAWS):
            [entry] = suggest(
                history.new_trial_ids(1), domain, history, int(random.integers(2**31))
            )
            chosen = {name: values[0] for name, values in entry["misc"]["vals"].items()}
            training = replace(base, **hyperopt.space_eval(space, chosen))
            if fits(training):
                return entry, training
            if not exploring:  # or TPE would keep asking for the sizes that it has never seen
                tell(entry, None)
        raise HardsightError("No network of the search space fits under the limit of parameters.")

    while len(trials) < count:
        entries, settings = zip(
            *(draw() for _ in range(min(BATCH, count - len(trials)))), strict=True
        )
        for entry, trial in zip(entries, evaluate(len(trials), settings), strict=True):
            tell(entry, trial.validation_loss)
            trials.append(trial)
    return best_trial(trials).training


def best_trial(trials: Sequence[Trial]) -> Trial:
    finished = [trial for trial in trials if trial.validation_loss is not None]
    if not finished:
        raise HardsightError("Training diverged in every tuning trial.")
    return min(finished, key=lambda trial: trial.validation_loss or 0.0)
