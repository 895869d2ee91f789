"""Commands that put a study to use: scoring a file, and writing a report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dashboard.cli.attacks import Epsilon
from dashboard.cli.output import Decimal, Json, Regime, StudyName, print_json, print_table, say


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
    from core.studies.screening import score_file
    from core.studies.store import open_study

    opened = open_study(study)
    found: dict[str, Any] = score_file(opened, regime, file, out, budget, decimal).summary(opened)
    if as_json:
        print_json(found)
        return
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
    from core.files import atomic
    from core.studies.store import open_study
    from dashboard.report import report_html

    html = report_html(open_study(study), epsilon)
    with atomic(out) as partial:
        partial.write_text(html, encoding="utf-8")
    say(str(out))
