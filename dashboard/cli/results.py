"""Commands that put a study to use: scoring a file, and writing a report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dashboard.cli.attacks import Epsilon
from dashboard.cli.output import (
    Decimal,
    Json,
    Regime,
    StudyName,
    print_json,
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
    as_json: Json = False,
) -> None:
    """Score each row of a file."""
    from core.studies.live.score_file import score_file
    from core.studies.store import open_study

    opened = open_study(study)
    with printing_beside(out, as_json):
        found = score_file(opened, regime, file, out, budget, decimal).summary(opened)
        if as_json:
            print_json(found)
        else:
            _print_scored(found)


def _print_scored(found: dict[str, Any]) -> None:
    say(f"Scored {found['scored']:,} of {found['rows']:,} rows: {found['alerts']:,} alerts.\n")
    print_table(
        ("prediction", "rows"), [(name, f"{n:,}") for name, n in found["predictions"].items()]
    )
    if found["labelled_rows"]:
        say(
            f"\nAccuracy on the {found['labelled_rows']:,} rows with a known label: "
            f"{found['accuracy']:.3f}"
        )
    for title, key in (
        ("Unseen categories", "unseen_categories"),
        ("Outside the training range", "out_of_range"),
    ):
        if found[key]:
            say(
                f"{title}: {', '.join(f'{name} ({count:,})' for name, count in found[key].items())}"
            )
    if found["empty_cells"]:
        say(f"Empty or NaN cells set to 0: {found['empty_cells']:,}")
    for warning in found["warnings"]:
        say(f"Warning: {warning}")


def report(
    study: StudyName,
    out: Annotated[Path, Option(metavar="FILE.html", help="One file that opens offline.")],
    epsilon: Epsilon = None,
) -> None:
    """Write a study's report."""
    from core.destinations import FileKind, head_of, is_stream, open_destination
    from core.studies.store import open_study
    from dashboard.report import report_html

    html = report_html(open_study(study), epsilon)
    kind = FileKind("a report", lambda path: "<title>Hardsight report" in head_of(path))
    with open_destination(out, kind) as file:
        file.write(html.encode())
    if not is_stream(out):
        say(str(out))
