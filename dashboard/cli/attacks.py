"""Commands that attack a trained detector."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dashboard.cli.output import (
    Json,
    Regime,
    StudyName,
    print_json,
    print_table,
    printing_beside,
    rate,
    say,
)

if TYPE_CHECKING:
    from core.studies.live.attack import AttackOutcome

Epsilon = Annotated[float | None, Option(help="The attack radius. Default: the training radius.")]
ThreatName = Annotated[
    str | None, Option(help="unconstrained, numeric or realistic. Default: the recipe's.")
]
RowCount = Annotated[int | None, Option(help="Use a stratified sample of the test rows.")]


def attack(
    study: StudyName,
    regime: Regime,
    attack: Annotated[str, Option(help="fgsm, pgd, deepfool, cw, jsma, search or shaping.")],
    epsilon: Epsilon = None,
    threat: ThreatName = None,
    goal: Annotated[str, Option(help="mistake, or benign: attack flows must pass.")] = "mistake",
    source: Annotated[str | None, Option(metavar="REGIME", help="Transfer from this one.")] = None,
    engine: Annotated[str | None, Option(help="hardsight or art.")] = None,
    steps: Annotated[
        int | None, Option(help="Steps of PGD or DeepFool; queries of search.")
    ] = None,
    loss: Annotated[str, Option(help="cross-entropy or margin.")] = "cross-entropy",
    labels: Annotated[
        str | None, Option(help="Attack true labels, or predicted ones. Default: the recipe's.")
    ] = None,
    pad: Annotated[int, Option(metavar="BYTES", help="Shaping: the most padding.")] = 256,
    slow: Annotated[float, Option(metavar="FACTOR", help="Shaping: the most slow-down.")] = 4.0,
    packets: Annotated[str, Option(help="Shaping: pad all forward packets, or data.")] = "all",
    rows: RowCount = None,
    seed: Annotated[int, Option(min=0, max=2**31, help="For attacks that draw at random.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Save the changed flows.")] = None,
    as_json: Json = False,
) -> None:
    """Run one attack on the test rows."""
    from core.destinations import FileKind, check_destination, open_destination
    from core.spreadsheets import to_csv
    from core.studies.live import attack as attacking
    from core.studies.live.lab import open_lab
    from core.studies.store import open_study

    request = attacking.AttackRequest(
        regime,
        attack.lower(),
        epsilon,
        threat,
        source,
        engine,
        steps,
        goal,
        loss,
        rows,
        seed,
        pad,
        slow,
        packets,
        labels,
    )
    kind = FileKind("a file of attacked flows", _holds_attacked_flows)
    with printing_beside(out, as_json):
        if out:
            check_destination(out, kind)  # before the attack, which may take minutes
        lab = open_lab(open_study(study))
        outcome = attacking.attack(lab, request)
        if out:
            with open_destination(out, kind) as file:
                file.write(to_csv(outcome.flows()))
        if as_json:
            print_json(outcome.summary())
        else:
            _print_outcome(outcome, regime, lab.dataset.about.simulated)


def _holds_attacked_flows(path: Path) -> bool:
    from core.destinations import columns_of
    from core.studies.live.score_file import SCORED_FLOWS

    ours = {"test_row", "clean_prediction"} <= set(columns_of(path))
    return ours and not SCORED_FLOWS.matches(path)


def _print_outcome(outcome: "Outcome", regime: str, simulated: bool) -> None:
    say(
        f"{regime} under {outcome.setting}: {_rows(len(outcome.clean), simulated)} in "
        f"{outcome.seconds:.2f} s\n"
    )
    names = {
        "accuracy": "accuracy",
        "evasion_rate": "attacks passing as benign",
        "mix_up_rate": "attacks taken for another",
        "false_alarm_rate": "false alarms",
    }
    both = (outcome.before, outcome.after)
    print_table(
        ("", "clean", "attacked"),
        [(title, *(rate(getattr(scores, key)) for scores in both)) for key, title in names.items()],
    )
    if outcome.request.epsilon is None and not outcome.shaped:
        say(f"\nMedian L2 distance of the changed rows: {outcome.median_distance:.4f}")
    for warning in outcome.warnings:
        say(f"Warning: {warning}")


def audit(
    study: StudyName,
    regime: Regime,
    epsilon: Epsilon = None,
    threat: ThreatName = None,
    rows: RowCount = None,
    as_json: Json = False,
) -> None:
    """Bound a detector's robustness: the worst of many attacks, and a proof."""
    from core.studies.live import audit as auditing
    from core.studies.live.lab import open_lab
    from core.studies.store import open_study

    lab = open_lab(open_study(study))
    found = auditing.audit(lab, regime, epsilon, threat, rows)
    if as_json:
        print_json(asdict(found))
        return
    say(
        f"{regime} at epsilon {found.epsilon:g} under {found.threat}: "
        f"{_rows(found.rows, lab.dataset.about.simulated)} in {found.seconds:.1f} s\n"
    )
    accuracy = (found.clean_accuracy, found.robust_accuracy, found.certified_accuracy)
    evasion = (found.clean_evasion_rate, found.evasion_rate, found.certified_evasion_rate)
    print_table(
        ("", "clean", "worst found", "proven bound"),
        [
            ("accuracy", *map(rate, accuracy)),
            ("attacks passing as benign", *map(rate, evasion)),
            ("false alarms", rate(found.false_alarm_rate), "", ""),
        ],
    )
    if 0 < found.certified_rows < found.rows:
        say(f"\nThe bounds are estimated from proofs on a sample of {found.certified_rows:,} rows.")
    for warning in found.warnings:
        say(f"Warning: {warning}")


def _rows(count: int, simulated: bool) -> str:
    return f"{count:,} simulated rows" if simulated else f"{count:,} rows"
