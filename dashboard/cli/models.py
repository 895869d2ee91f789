"""Commands for models that were trained elsewhere."""

import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hardsight
from dashboard.cli.output import Json, StudyName, print_result, progress_bar, say, tell

app = typer.Typer(help="Add your own model to a study, or remove it.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="NAME", help="What --regime will call it.")]


@app.command()
def add(
    study: StudyName,
    name: Name,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE", help="XGBoost JSON or UBJ, LightGBM text, ONNX, .keras, or a pickle."
        ),
    ],
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Alert above this probability. Default: the likeliest class."),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Load a pickle, which runs any code in it.")
    ] = False,
    columns: Annotated[
        str, Option(metavar="A,B,...", help="The features that it takes, in its order.")
    ] = "",
    classes: Annotated[
        str, Option(metavar="A,B,...", help="The study's names for its classes, in its order.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Attack, prove and explain your model beside ours. The same name replaces it."""
    opened = hardsight.open_study(study)
    with progress_bar() as update, warnings.catch_warnings():
        warnings.simplefilter("ignore", hardsight.HardsightWarning)
        added = opened.add_model(
            name,
            file,
            threshold=threshold,
            trust=trust,
            columns=columns,
            classes=classes,
            on_progress=lambda now: update(now.stage, now.fraction, now.detail),
        )
    if as_json:
        print_result(added)
        return
    judged = " It is judged as alert or no alert." if added.alerts_only else ""
    say(f"Added {name} to {study}, from {added.source}. Treated as: {added.family}.{judged}")
    for warning in added.warnings:
        tell(f"Warning: {warning}")
    say(f"Next: hardsight audit {study} --regime {name}")


@app.command()
def remove(study: StudyName, name: Name) -> None:
    """Remove one of your models, with its results."""
    hardsight.open_study(study).remove_model(name)
    say(f"Removed {name} from {study}.")
