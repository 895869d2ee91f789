"""Commands that put a study to use: scoring a file, and writing a report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hardsight
from dashboard.cli.attacks import Epsilon
from dashboard.cli.output import (
    Columns,
    Decimal,
    Json,
    ModelSeed,
    Regime,
    StudyName,
    print_result,
    print_table,
    printing_beside,
    say,
)


def score(
    study: StudyName,
    file: Annotated[Path, Argument(help="Flows, with or without labels.")],
    regime: Regime,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Each row, with its verdict.")],
    budget: Annotated[
        float | None, Option(help="The false-alarm rate to allow, up to 0.1.")
    ] = None,
    decimal: Decimal = None,
    columns: Columns = "",
    model_seed: ModelSeed = 0,
    as_json: Json = False,
) -> None:
    """Score each row of a file."""
    opened = hardsight.open_study(study)
    with printing_beside(out, as_json):
        found = opened.score_file(
            regime,
            file,
            out,
            budget=budget,
            decimal=decimal,
            columns=columns,
            model_seed=model_seed,
        )
        (print_result if as_json else _print_scored)(found)


def _print_scored(found: hardsight.ScoreResult) -> None:
    say(f"Scored {found.scored:,} of {found.rows:,} rows: {found.alerts:,} alerts.\n")
    print_table(("prediction", "rows"), [(name, f"{n:,}") for name, n in found.predictions.items()])
    if found.labelled_rows:
        say(
            f"\nAccuracy on the {found.labelled_rows:,} rows with a known label: "
            f"{found.accuracy:.3f}"
        )
    for title, cells in (
        ("Unseen categories", found.unseen_categories),
        ("Outside the training range", found.out_of_range),
    ):
        if cells:
            say(f"{title}: {', '.join(f'{name} ({count:,})' for name, count in cells.items())}")
    if found.empty_cells:
        say(f"Empty or NaN cells set to 0: {found.empty_cells:,}")
    for warning in found.warnings:
        say(f"Warning: {warning}")


def report(
    study: StudyName,
    out: Annotated[Path, Option(metavar="FILE.html", help="One file that opens offline.")],
    epsilon: Epsilon = None,
) -> None:
    """Write a study's report."""
    with printing_beside(out):
        hardsight.open_study(study).report(out, epsilon)
        say(str(out))
