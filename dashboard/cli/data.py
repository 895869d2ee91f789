"""Commands about datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import hardsight
from dashboard.cli.output import (
    Columns,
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
        list[Path] | None,
        Argument(help="CSV, TSV, gzip, zip, Parquet, Excel, ARFF, Zeek, Suricata or pcap."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that holds the labels.")
    ] = None,
    benign: Annotated[
        list[str] | None,
        Option(
            metavar="VALUE",
            help="A label of harmless traffic. Repeat it; * is any text, and '' the blank label.",
        ),
    ] = None,
    labelled: Annotated[
        list[str] | None,
        Option(metavar="LABEL=FILE", help="Give every flow of this file one label."),
    ] = None,
    attack_from: Annotated[
        list[str] | None,
        Option(
            metavar="ADDRESS",
            help="Flows from or to this address or network are attacks. LABEL=ADDRESS names them.",
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a label, or merge several; * is any text."),
    ] = None,
    role: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=ROLE", help="What a sender can do to it: fixed, up, down or free."),
    ] = None,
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
    columns: Columns = "",
    replace: Annotated[bool, Option("--replace", help="Replace a dataset of this name.")] = False,
    as_json: Json = False,
) -> None:
    """Import your own labelled flows."""
    found = hardsight.add_dataset(
        name,
        files or (),
        label=label,
        benign=benign or (),
        labelled=_files_by_label(labelled or []),
        attack_from=attack_from or (),
        rename=rename or (),
        roles=_roles(role or []),
        test=test or (),
        drop=drop or (),
        keep=keep or (),
        split_time=split_time,
        split_by=split_by,
        decimal=decimal,
        columns=columns,
        replace=replace,
    )
    (print_result if as_json else _print_import)(found)


def _files_by_label(entries: list[str]) -> dict[str, list[Path]]:
    """Both a label and a path may hold `=`, so an entry is cut where a file's name follows."""
    files: dict[str, list[Path]] = {}
    for entry in entries:
        cuts = [place for place, letter in enumerate(entry) if letter == "="]
        if not cuts:
            raise hardsight.HardsightError(f"Write '{entry}' as LABEL=FILE.", options=("labelled",))
        cut = next((cut for cut in cuts if _path(entry[cut + 1 :]).exists()), cuts[0])
        files.setdefault(entry[:cut], []).append(_path(entry[cut + 1 :]))
    return files


def _path(text: str) -> Path:
    """Shells leave `~` as it is after `=`."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def _roles(entries: list[str]) -> dict[str, str]:
    roles = {}
    for entry in entries:
        column, equals, role = entry.rpartition("=")
        if not equals:
            raise hardsight.HardsightError(f"Write '{entry}' as COLUMN=ROLE.", options=("role",))
        roles[column] = role.strip().lower()
    return roles


def _print_import(found: hardsight.ImportResult) -> None:
    say(f"Format: {found.format or 'not recognised'}.\n")
    counts = found.class_counts
    print_table(
        ("class", *counts),
        [(c, *(f"{n[i]:,}" for n in counts.values())) for i, c in enumerate(found.classes)],
    )
    say("")
    print_table(
        ("feature", "kind", "a realistic attacker"),
        [(name, kind, found.roles[name]) for name, kind in found.features.items()],
        left=3,
    )
    say("")
    for line in (
        *(f"Relation: {relation}." for relation in found.relations),
        *(f"Left out '{column}': {why}." for column, why in found.left_out.items()),
        *(f"Rows dropped: {count:,}. {why}." for why, count in found.dropped.items()),
        *(f"{what}: {count:,}." for what, count in found.repairs.items()),
        *found.notes,
        *(f"Warning: {warning}" for warning in found.warnings),
    ):
        say(line)
    say("\nTo correct a role or use a left-out column, add --role or --keep, and --replace.")
    say(f"Kinds and ranges are in {found.schema_file}.")
    say(f"Next: hardsight train {found.name}")
