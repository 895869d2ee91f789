"""The options that say whom a detector must withstand."""

from typing import Annotated

from typer import Option

Epsilon = Annotated[float | None, Option(help="The attack radius. Default: the training radius.")]
ThreatName = Annotated[
    str | None,
    Option(help="unconstrained, numeric, realistic or shaping. Default: the recipe's."),
]
Attacker = Annotated[
    str | None, Option(help="The levers of shaping: light, standard (the default) or unlimited.")
]
Pad = Annotated[int | None, Option(metavar="BYTES", help="Shaping: the most padding a packet.")]
Slow = Annotated[float | None, Option(metavar="FACTOR", help="Shaping: the most slow-down.")]
Extra = Annotated[int | None, Option(metavar="PACKETS", help="Shaping: the most added packets.")]
Sets = Annotated[
    list[str] | None,
    Option(metavar="FEATURE", help="Shaping: a further feature that the sender sets. Repeatable."),
]
Budget = Annotated[
    float | None,
    Option(metavar="FALSE_ALARMS", help="Alert as 'score --budget' does, such as at 0.01."),
]
RowCount = Annotated[int | None, Option(help="Use a stratified sample of the flows.")]
