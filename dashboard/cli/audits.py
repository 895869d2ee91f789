"""Commands that say whether a sender gets past a detector, and by doing what."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import hardsight
from dashboard.cli.output import (
    Decimal,
    Json,
    ModelSeed,
    Regime,
    StudyName,
    counted_rows,
    print_result,
    print_table,
    progress_bar,
    rate,
    say,
    tell,
)
from dashboard.cli.threats import (
    Attacker,
    Budget,
    Epsilon,
    Extra,
    Pad,
    RowCount,
    Sets,
    Slow,
    ThreatName,
)

PAST_A_LIMIT = 3  # the exit code
Limit = Annotated[float | None, Option(help=f"Exit with {PAST_A_LIMIT} above this fraction.")]


def audit(
    study: StudyName,
    regime: Regime,
    epsilon: Epsilon = None,
    threat: ThreatName = None,
    attacker: Attacker = None,
    pad: Pad = None,
    slow: Slow = None,
    extra: Extra = None,
    sets: Sets = None,
    budget: Budget = None,
    flows: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled flows, in place of the test rows.")
    ] = None,
    decimal: Decimal = None,
    max_evasion: Limit = None,
    max_false_alarms: Limit = None,
    rows: RowCount = None,
    model_seed: ModelSeed = 0,
    as_json: Json = False,
) -> None:
    """Bound a detector's robustness: the worst of many attacks, and a proof."""
    opened = hardsight.open_study(study)
    with progress_bar(in_logs=False) as update:
        found = opened.audit(
            regime,
            epsilon=epsilon,
            threat=threat,
            attacker=attacker,
            pad=pad,
            slow=slow,
            extra=extra,
            sets=sets or (),
            budget=budget,
            flows=flows,
            decimal=decimal,
            max_evasion=max_evasion,
            max_false_alarms=max_false_alarms,
            rows=rows,
            model_seed=model_seed,
            on_progress=lambda step, done: update(step, done, ""),
        )
    if as_json:
        print_result(found)
    else:
        _print_audit(found, opened.simulated and flows is None)
    for sentence in found.exceeded:
        tell(f"Failed: {sentence}")
    if found.exceeded:
        raise Exit(PAST_A_LIMIT)


def moves(
    study: StudyName,
    regime: Regime,
    attacker: Attacker = None,
    pad: Pad = None,
    slow: Slow = None,
    extra: Extra = None,
    sets: Sets = None,
    budget: Budget = None,
    model_seed: ModelSeed = 0,
    as_json: Json = False,
) -> None:
    """Rank what a sender can do to get attacks past a detector."""
    opened = hardsight.open_study(study)
    found = opened.moves(
        regime,
        attacker=attacker,
        pad=pad,
        slow=slow,
        extra=extra,
        sets=sets or (),
        budget=budget,
        model_seed=model_seed,
    )
    if as_json:
        print_result(found)
        return
    say(
        f"{regime}{_at_budget(found.budget)}: {found.clean_evasion_rate:.1%} of attacks pass with "
        f"no move ({counted_rows(found.rows, opened.simulated)}).\n"
        f"The sender may {found.levers}.\n"
    )
    if found.moves:
        _print_moves("move", found.moves)
    else:
        say("No single move or pair that was tried gets more of them past.")
    if found.outside:
        say("")
        _print_moves("outside the threat model", found.outside)
    for warning in found.warnings:
        say(f"Warning: {warning}")


def _print_audit(found: hardsight.AuditResult, simulated: bool) -> None:
    radius = "" if found.epsilon is None else f" at epsilon {found.epsilon:g}"
    say(
        f"{found.regime}{_at_budget(found.budget)}{radius} under {found.threat}: "
        f"{counted_rows(found.rows, simulated)} in {found.seconds:.1f} s"
    )
    say(f"The sender may {found.levers}.\n" if found.levers else "")
    accuracy = (found.clean_accuracy, found.robust_accuracy, found.certified_accuracy)
    evasion = (found.clean_evasion_rate, found.evasion_rate, found.certified_evasion_rate)
    by_class = [
        (f"  {name}", rate(found.clean_evasion_by_class[name]), rate(worst), "")
        for name, worst in found.evasion_by_class.items()
    ]
    print_table(
        ("", "clean", "worst found", "proven bound"),
        [
            ("accuracy", *map(rate, accuracy)),
            ("attacks passing as benign", *map(rate, evasion)),
            *by_class,
            ("false alarms", rate(found.false_alarm_rate), "", ""),
        ],
    )
    if 0 < found.certified_rows < found.rows:
        say(f"\nThe bounds are estimated from proofs on a sample of {found.certified_rows:,} rows.")
    if found.levers and found.certified_rows:
        say(f"\n{hardsight.PROOF_COVERS}")
    for warning in found.warnings:
        say(f"Warning: {warning}")


def _print_moves(heading: str, found: Sequence[hardsight.MoveResult]) -> None:
    def most(move: hardsight.MoveResult) -> str:
        leading = sorted(move.evasion_by_class.items(), key=lambda item: -item[1])[:3]
        return ", ".join(f"{name} {share:.0%}" for name, share in leading if share >= 0.005)

    rows = [(move.text, most(move), f"{move.evasion_rate:.1%}") for move in found]
    print_table((heading, "most of all", "attacks that pass"), rows, left=2)


def _at_budget(budget: float | None) -> str:
    return "" if budget is None else f" at a false-alarm budget of {100 * budget:g}%"
