"""Commands about datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dashboard.cli.output import Decimal, Json, print_json, print_table, progress_bar, say

app = Typer(help="List, download and import datasets.", no_args_is_help=True)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the datasets, and whether each is on this machine."""
    from core.data.catalog import list_datasets

    found = list_datasets()
    if as_json:
        print_json(
            {
                name: {
                    "title": each.about.title,
                    "present": each.present,
                    "built_in": each.built_in,
                    "simulated": each.about.simulated,
                }
                for name, each in found.items()
            }
        )
        return
    rows = [
        (name, "ready" if e.present else "not downloaded", e.about.title)
        for name, e in found.items()
    ]
    print_table(("dataset", "state", "title"), rows, left=3)


@app.command()
def fetch(name: Annotated[str, Argument(help="A built-in dataset.")]) -> None:
    """Download a built-in dataset into the cache, and check it."""
    from core.data.builtin.table import BUILT_IN
    from core.errors import choose

    dataset = choose(BUILT_IN, name, "built-in dataset")
    with progress_bar() as update:
        dataset.fetch(lambda file, fraction: update(file, fraction, ""))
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
    from core.data.importing.drafting import Choices, make_draft
    from core.data.importing.gathering import gather
    from core.data.importing.stored import SCHEMA, free_folder, save_imported

    folder, tests = free_folder(name, replace), test or []
    choices = Choices(
        label, benign, tuple(drop or ()), tuple(keep or ()), split_time, split_by, len(tests)
    )
    dataset = save_imported(
        make_draft(name, gather([*files, *tests], decimal), choices), None, replace
    )
    about, schema, counts = dataset.about, dataset.schema, dataset.class_counts()
    if as_json:
        told = ("left_out", "dropped", "repairs", "notes", "warnings")
        print_json(
            {
                "name": name,
                "classes": schema.classes,
                "features": {feature.name: feature.kind for feature in schema.features},
                "rows": {split: len(flows) for split, flows in dataset.splits.items()},
                "class_counts": counts,
                **{key: getattr(about, key) for key in told},
            }
        )
        return
    print_table(
        ("class", *counts),
        [(c, *(f"{n[i]:,}" for n in counts.values())) for i, c in enumerate(schema.classes)],
    )
    say("")
    for kind in dict.fromkeys(feature.kind for feature in schema.features):
        say(f"{kind.capitalize()}: {', '.join(f.name for f in schema.features if f.kind == kind)}")
    for line in (
        *(f"Left out '{column}': {why}." for column, why in about.left_out.items()),
        *(f"Rows dropped: {count:,}. {why}." for why, count in about.dropped.items()),
        *(f"{what}: {count:,}." for what, count in about.repairs.items()),
        *about.notes,
        *(f"Warning: {warning}" for warning in about.warnings),
    ):
        say(line)
    say(f"\nEdit {folder / SCHEMA} to correct a kind or what an attacker may move.")
    say(f"Next: hardsight train {name}")
