"""Charts of how a study's networks were tuned and trained."""

import numpy as np
import pandas as pd

from core.models.tuning import Trial, best_trial
from core.studies.results import training
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import BLUE, GREY, Chart, Panels, axis, colour_of, figure, line


def training_chart(study: Study) -> Chart:
    panels = Panels(["Training loss", "Validation loss"], 2)
    rows = []
    for regime, history in training.histories(study).items():
        name = words.title(regime)
        epochs = np.arange(1, len(history.loss) + 1)
        for panel, losses in enumerate((history.loss, history.validation_loss)):
            panels.add(
                panel,
                line(
                    epochs, losses, name, colour_of(regime), showlegend=not panel, legendgroup=name
                ),
            )
        best = [history.best_epoch], [history.validation_loss[history.best_epoch - 1]]
        panels.add(
            1,
            line(
                *best,
                name,
                colour_of(regime),
                mode="markers",
                marker={"size": 9},
                showlegend=False,
                legendgroup=name,
            ),
        )
        rows += [
            (name, *row) for row in zip(epochs, history.loss, history.validation_loss, strict=True)
        ]
    table = pd.DataFrame(rows, columns=["Detector", "Epoch", "Training loss", "Validation loss"])
    losses = np.log10(np.maximum(table.iloc[:, 2:].to_numpy(), 1e-6))
    y = axis(
        "Cross-entropy",
        type="log",
        range=[losses.min() - 0.1, losses.max() + 0.1],
        dtick="D2",
        tickformat="~r",
    )
    caption = (
        "First seed. The dot marks the weights that were kept. The losses of Hardened and "
        "Certified include attacked flows, at an epsilon that grows over the first epochs."
    )
    return Chart("Training curves", caption, table, panels.figure(320, axis("Epoch"), y))


def tuning_chart(study: Study) -> Chart:
    trials = training.trials(study)
    table = pd.DataFrame(
        {
            "Trial": number,
            "Layers": "-".join(map(str, trial.training.hidden)),
            "Dropout": trial.training.dropout,
            "Batch": trial.training.batch_size,
            "Learning rate": trial.training.learning_rate,
            "Epochs": trial.epochs,
            "Validation loss": np.nan if trial.validation_loss is None else trial.validation_loss,
        }
        for number, trial in enumerate(trials, 1)
    )

    def told(trial: Trial) -> str:
        each = trial.training
        return (
            f"{'-'.join(map(str, each.hidden))} units, dropout {each.dropout:.2f}, batch "
            f"{each.batch_size}, learning rate {each.learning_rate:.1e}"
        )

    numbers = table["Trial"]
    losses = table["Validation loss"]
    traces = [
        line(
            numbers,
            losses,
            "Trial",
            GREY,
            mode="markers",
            marker={"size": 8},
            hovertext=[*map(told, trials)],
        ),
        line(numbers, losses.cummin(), "Best so far", BLUE, line_shape="hv", hoverinfo="skip"),
    ]
    limit = study.recipe.max_parameters
    cap = f" Networks were capped at {limit:,} parameters." if limit else ""
    caption = f"Hyperopt's TPE. Every network uses the best trial: {told(best_trial(trials))}.{cap}"
    drawn = figure(
        traces,
        320,
        xaxis=axis("Trial"),
        yaxis=axis("Validation loss", type="log", dtick="D2", tickformat="~r"),
    )
    return Chart("Tuning trials", caption, table, drawn)
