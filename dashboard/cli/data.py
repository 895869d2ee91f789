"""Commands about datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import hardsight
from dashboard.cli.output import (
    Decimal,
    Json,
    print_json,
    print_result,
    print_table,
    progress_bar,
    say,
)

app = Typer(help="List, download and import datasets.", no_args_is_help=True)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the datasets, and whether each is on this machine."""
    found = hardsight.datasets()
    if as_json:
        print_json(found.to_dict("index"))
        return
    rows = [
        (each.Index, "ready" if each.present else "not downloaded", each.title)
        for each in found.itertuples()
    ]
    print_table(("dataset", "state", "title"), rows, left=3)


@app.command()
def fetch(name: Annotated[str, Argument(help="A built-in dataset.")]) -> None:
    """Download a built-in dataset into the cache, and check it."""
    with progress_bar() as update:
        hardsight.fetch_dataset(name, lambda file, fraction: update(file, fraction, ""))
    say(f"{name} is ready.")


@app.command()
def add(
    name: Annotated[str, Argument(help="What to call the dataset.")],
    files: Annotated[
        list[Path], Argument(help="CSV, TSV, gzip, zip, Parquet, Excel, ARFF or Zeek.")
    ],
    label: Annotated[str, Option(metavar="COLUMN", help="The column that holds the class.")],
    benign: Annotated[str, Option(metavar="VALUE", help="The class of harmless traffic.")],
    test: Annotated[list[Path] | None, Option(metavar="FILE", help="Test on this file.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave this out.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Use this, though it looks like an identifier or a label."),
    ] = None,
    split_time: Annotated[
        str | None, Option(metavar="COLUMN", help="Test on the latest rows.")
    ] = None,
    split_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each value on one side.")
    ] = None,
    decimal: Decimal = None,
    replace: Annotated[bool, Option("--replace", help="Replace a dataset of this name.")] = False,
    as_json: Json = False,
) -> None:
    """Import your own labelled flows."""
    found = hardsight.add_dataset(
        name,
        files,
        label=label,
        benign=benign,
        test=test or (),
        drop=drop or (),
        keep=keep or (),
        split_time=split_time,
        split_by=split_by,
        decimal=decimal,
        replace=replace,
    )
    (print_result if as_json else _print_import)(found)


def _print_import(found: hardsight.ImportResult) -> None:
    counts = found.class_counts
    print_table(
        ("class", *counts),
        [(c, *(f"{n[i]:,}" for n in counts.values())) for i, c in enumerate(found.classes)],
    )
    say("")
    for kind in dict.fromkeys(found.features.values()):
        names = [name for name, own in found.features.items() if own == kind]
        say(f"{kind.capitalize()}: {', '.join(names)}")
    for line in (
        *(f"Left out '{column}': {why}." for column, why in found.left_out.items()),
        *(f"Rows dropped: {count:,}. {why}." for why, count in found.dropped.items()),
        *(f"{what}: {count:,}." for what, count in found.repairs.items()),
        *found.notes,
        *(f"Warning: {warning}" for warning in found.warnings),
    ):
        say(line)
    say(f"\nEdit {found.schema_file} to correct a kind or what an attacker may move.")
    say(f"Next: hardsight train {found.name}")
