"""The command that serves the dashboard."""

from typing import Annotated

from typer import Option

import hardsight


def dashboard(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
    host: Annotated[str, Option(help="Any but a loopback address needs --share.")] = "127.0.0.1",
    share: Annotated[
        list[str] | None,
        Option(metavar="STUDY", help="Serve only this study, read-only. May be repeated."),
    ] = None,
    headless: Annotated[bool, Option("--headless", help="Do not open a browser.")] = False,
) -> None:
    """Open the dashboard. This is also what plain 'hardsight' does."""
    hardsight.serve(host, port, share=share or (), headless=headless)
