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
    domain, history = hyperopt.Domain(lambda _: 0, space), hyperopt.Trials()
    # By default the first 20 trials would be plain random search.
    suggest = partial(hyperopt.tpe.suggest, n_startup_jobs=max(BATCH, min(20, count // 3)))
    random = np.random.default_rng(0)

    def draw() -> tuple[dict[str, Any], Training]:
        ids = history.new_trial_ids(1)
        for _ in range(_DRAWS):
            [entry] = suggest(ids, domain, history, int(random.integers(2**31)))
            chosen = {name: values[0] for name, values in entry["misc"]["vals"].items()}
            training = replace(base, **hyperopt.space_eval(space, chosen))
            if fits(training):
                return entry, training
        raise HardsightError("No network of the search space fits under the limit of parameters.")

    trials: list[Trial] = []
    while len(trials) < count:
        entries, settings = zip(
            *(draw() for _ in range(min(BATCH, count - len(trials)))), strict=True
        )
        for entry, trial in zip(entries, evaluate(len(trials), settings), strict=True):
            status = hyperopt.STATUS_FAIL if trial.validation_loss is None else hyperopt.STATUS_OK
            entry["state"] = hyperopt.JOB_STATE_DONE
            entry["result"] = {"status": status, "loss": trial.validation_loss}
            trials.append(trial)
        history.insert_trial_docs(entries)
        history.refresh()
    return best_trial(trials).training


def best_trial(trials: Sequence[Trial]) -> Trial:
    finished = [trial for trial in trials if trial.validation_loss is not None]
    if not finished:
        raise HardsightError("Training diverged in every tuning trial.")
    return min(finished, key=lambda trial: trial.validation_loss or 0.0)
