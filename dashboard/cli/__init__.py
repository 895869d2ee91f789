"""The `hardsight` command. It reads options, calls the `hardsight` module, and prints."""

import io
import os
import sys
from typing import Annotated

import typer

import hardsight
from dashboard.cli import attacks, audits, data, models, results, serve, studies
from dashboard.cli.output import say, tell_error

app = typer.Typer(
    help="Attack, harden, certify and explain network intrusion detectors.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"hardsight {hardsight.version()}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _default(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    if context.invoked_subcommand is None:
        serve.dashboard()


app.add_typer(data.app, name="data")
app.add_typer(models.app, name="model")
for command in (
    serve.dashboard,
    studies.train,
    studies.show,
    attacks.attack,
    audits.audit,
    audits.moves,
    results.score,
    results.report,
    studies.export,
):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may be more than it can encode
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (hardsight.HardsightError, OSError) as error:
        tell_error(error)
        _leave(1)
    except SystemExit as ending:
        _leave(ending.code if isinstance(ending.code, int) else int(ending.code is not None))


def _leave(code: int) -> None:
    """After a failure or Ctrl-C, threads may still be deep in TensorFlow: do not wait for them."""
    if code == 0 or "tensorflow" not in sys.modules:
        sys.exit(code)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
