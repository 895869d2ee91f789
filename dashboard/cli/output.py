"""How commands print: results on stdout, progress on stderr, and users' text as text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from core.destinations import STDOUT, is_open_as
from core.errors import describe
from hardsight import HardsightError, MissingDataError

results = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="See 'hardsight show'.")]
Regime = Annotated[str, typer.Option(help="The regime whose detector to use.")]
ModelSeed = Annotated[int, typer.Option(help="Which seed's model to use, counted from 0.")]
Columns = Annotated[
    str,
    typer.Option(
        metavar="A,B,...",
        help="The columns' names, for files without a header.",
        show_default=False,
    ),
]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, if the file leaves it open.")]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=vars))


def print_result(result: Any) -> None:
    """One of `hardsight`'s typed results, as JSON."""
    print_json({name: value for name, value in vars(result).items() if not callable(value)})


def say(text: str) -> None:
    results.print(_plain(text), soft_wrap=True)


def tell(text: str) -> None:
    """On stderr."""
    errors.print(_plain(text), soft_wrap=True)


def tell_error(error: Exception) -> None:
    """The error, and how its remedy is spelt on the command line."""
    text = f"Error: {describe(error)}"
    if isinstance(error, MissingDataError):
        text += f" To fetch them, run 'hardsight data fetch {error.dataset}'."
    elif isinstance(error, HardsightError) and error.options:
        text += f" See {', '.join(f'--{name}' for name in error.options)}."
    tell(text)


def printing_beside(out: Path | None, as_json: bool = False) -> AbstractContextManager[object]:
    """A context in which what is printed goes to stderr, if the file `out` takes stdout."""
    if out is None or not is_open_as(out, STDOUT):
        return nullcontext()
    if as_json:
        raise HardsightError("--json and --out cannot both write to stdout.")
    return redirect_stdout(sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are text, the others figures."""
    table = Table(box=None, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(_plain(name), justify="left" if place < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_plain(str(cell)) for cell in row))
    (results if results.is_terminal else Console(markup=False, emoji=False, width=200)).print(table)


def counted_rows(count: int, simulated: bool) -> str:
    return f"{count:,} simulated rows" if simulated else f"{count:,} rows"


def rate(value: float | None, margin: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if margin is None else f"{value:.3f} ±{margin:.3f}"


@contextmanager
def progress_bar(in_logs: bool = True) -> Iterator[Callable[[str, float, str], None]]:
    """Yields `update(stage, fraction, detail)`. Outside a terminal it prints each stage once,
    or without `in_logs` nothing."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    def text(field: str) -> TextColumn:
        return TextColumn(f"{{task.fields[{field}]}}", markup=False)

    columns = (
        text("stage"),
        BarColumn(20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        text("detail"),
    )
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("", total=1.0, stage="", detail="")
        seen = set()

        def update(stage: str, fraction: float, detail: str) -> None:
            bar.update(task, completed=fraction, stage=stage, detail=detail)
            if in_logs and not errors.is_terminal and stage not in seen:
                seen.add(stage)
                errors.print(stage)

        yield update


def _plain(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
